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
      - logs.md
      - worked-study.md
  - Is the graph wrong?:
      - graph-test.md
      - pairs.md
      - constraints.md
      - directions.md
      - mechanisms.md
      - holdout.md
      - knowledge.md
      - interventions.md
      - invariance.md
      - traces.md
  - What then?:
      - repair.md
      - compare.md
      - effects.md
      - sensitivity.md
      - step-response.md
      - blanket.md
      - audit.md
  - Reading results:
      - a-pass.md
      - terms.md
      - choosing-a-test.md
      - plots.md
      - saving.md
      - limits.md
  - Methods:
      - methods/index.md
      - methods/fit.md
      - methods/default-test.md
      - methods/rows.md
      - methods/logs.md
      - methods/groups.md
      - methods/effects.md
      - methods/step-response.md
      - methods/constraints.md
      - methods/directions.md
      - methods/mechanisms.md
      - methods/compare.md
      - methods/repair.md
      - methods/falsifier.md
      - methods/audit.md
  - Reference:
      - api.md
      - datasets.md
      - scoreboard.md
      - architecture.md
validation:
  links:
    anchors: warn
exclude_docs: images/make.py
