site_name: disproof
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warnings: false
            show_root_heading: true
            show_source: false
            heading_level: 3
nav:
  - index.md
  - Getting started:
      - dowhy.md
      - causal-learn.md
      - graphs.md
      - data.md
  - Questions:
      - graph-test.md
      - pairs.md
      - holdout.md
      - knowledge.md
      - interventions.md
      - invariance.md
      - traces.md
      - repair.md
      - effects.md
      - sensitivity.md
      - blanket.md
      - audit.md
  - Reading results:
      - a-pass.md
      - choosing-a-test.md
      - plots.md
      - limits.md
  - Reference:
      - api.md
      - datasets.md
      - scoreboard.md
      - architecture.md
exclude_docs: images/make.py
