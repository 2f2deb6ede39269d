"""Measurements that need an interpreter of their own, in which nothing has imported disproof yet."""

import ast
import builtins
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.machinery import SourceFileLoader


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


class _TimedProducts(ast.NodeTransformer):
    """Turns `a @ b` into `timed_product(a, b)`."""

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.copy_location(ast.Call(ast.Name("timed_product", ast.Load()), [node.left, node.right], []), node)


def time_in_products(graph, data, repeats):
    """For each of `repeats` runs of the default test, the seconds spent inside disproof's `@` operators."""
    spent, plain_code = [0.0], SourceFileLoader.get_code

    def timed_product(left, right):
        start = time.perf_counter()
        product = left @ right
        spent[-1] += time.perf_counter() - start
        return product

    def get_code(loader, name):
        if not name.startswith("disproof."):
            return plain_code(loader, name)
        tree = _TimedProducts().visit(ast.parse(loader.get_source(name)))
        return compile(ast.fix_missing_locations(tree), loader.path, "exec")

    builtins.timed_product, SourceFileLoader.get_code = timed_product, get_code
    import disproof

    for _ in range(repeats + 1):
        spent.append(0.0)
        disproof.test_graph(graph, data, progress=False)
    return spent[-repeats:]
