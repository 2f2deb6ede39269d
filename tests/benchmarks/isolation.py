"""Measurements that need an interpreter of their own, in which nothing has imported disproof yet."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor


def isolated(measure, *arguments):
    """Call one of this module's measurements in a new process."""
    # A spawned process would inherit this one's peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(measure, *arguments).result()


def packages_loaded():
    """The top-level packages in memory after `import disproof`."""
    import disproof  # noqa: F401

    return {name.partition(".")[0] for name in sys.modules}


def time_and_memory(name, nodes, rows, repeats):
    """Timings of the default test on a shared family, the process's peak bytes, and the table's bytes."""
    from benchmarks.figures import FIRST_SEED, timings
    from benchmarks.trials import family

    import disproof

    make = family(name, nodes)
    disproof.test_graph(*make(FIRST_SEED)[:2], progress=False)
    graph, data, _ = make(FIRST_SEED, rows=rows)
    times = timings(lambda: disproof.test_graph(graph, data, progress=False), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return times, peak, int(data.memory_usage().sum())
