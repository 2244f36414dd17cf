"""CPython's own tests of its executors, run from where they are installed against ours.

Each runs in an interpreter of its own. They mostly sleep, for about a minute in all.
"""

import importlib
import sys
import unittest
from importlib.util import find_spec

import pytest

from harness import BUILD, needs_python

CPYTHON = "test.test_concurrent_futures"
pytestmark = [needs_python(CPYTHON), pytest.mark.heavy]

# CPython makes each from a mixin, for each way to start processes. A runner is nearest to "spawn".
# Where its tests are a package, the suites are in these modules.
PREFIX = "ProcessPoolSpawn"
SUITES = {
    "ProcessPoolExecutorTest": "test_process_pool",  # with ExecutorTest
    "ProcessPoolShutdownTest": "test_shutdown",  # with ExecutorShutdownTest
    "WaitTest": "test_wait",
    "AsCompletedTest": "test_as_completed",
    "InitializerTest": "test_init",
    "FailingInitializerTest": "test_init",
    "ExecutorDeadlockTest": "test_deadlock",
}

EXCLUDED = {
    "ProcessPoolExecutorTest.test_killed_child": "reads _processes",
    "ProcessPoolExecutorTest.test_saturation": "reads _processes and _max_workers",
    "ProcessPoolExecutorTest.test_idle_process_reuse_one": "reads _processes and _max_workers",
    "ProcessPoolExecutorTest.test_idle_process_reuse_multiple": "reads _processes and _max_workers",
    "ProcessPoolExecutorTest.test_traceback": "wants the private class _RemoteTraceback",
    "ProcessPoolExecutorTest.test_max_tasks_per_child": "takes max_tasks_per_child",
    "ProcessPoolExecutorTest.test_max_tasks_per_child_defaults_to_spawn_context": (
        "takes max_tasks_per_child"
    ),
    "ProcessPoolExecutorTest.test_max_tasks_early_shutdown": "takes max_tasks_per_child",
    "ProcessPoolExecutorTest.test_max_workers_too_large": "only for Windows",
    "ProcessPoolShutdownTest.test_processes_terminate": "reads _processes",
    "ProcessPoolShutdownTest.test_context_manager_shutdown": "reads _processes",
    "ProcessPoolShutdownTest.test_del_shutdown": "reads _processes and _call_queue",
    "ProcessPoolShutdownTest.test_shutdown_no_wait": "reads _processes and _call_queue",
    "FailingInitializerTest.test_initializer": "reads _broken",
    "ExecutorDeadlockTest.test_shutdown_deadlock_pickle": "reads _executor_manager_thread",
}

# Some tests import the class by name in a subprocess, after their own atexit.register. So gruppetto
# is imported only then, as ProcessPoolExecutor's module is.
SITECUSTOMIZE = """
import concurrent.futures

def find(name, find_standard=concurrent.futures.__getattr__):
    if name != "GruppettoExecutor":
        return find_standard(name)
    import gruppetto

    class GruppettoExecutor(gruppetto.Executor):
        def __init__(self, max_workers=None, mp_context=None, **keywords):
            super().__init__(max_workers, **keywords)

    return GruppettoExecutor

concurrent.futures.__getattr__ = find
"""

RUN_ONE = """
import concurrent.futures, importlib, sys, unittest

if __name__ == "__main__":  # a Manager's process imports this file
    module, suite, name = sys.argv[1:]
    suite = getattr(importlib.import_module(module), suite)
    suite.executor_type = concurrent.futures.GruppettoExecutor
    if name == "test_hang_gh83386":
        suite.ctx = None  # CPython skips it for processes, and its script fails with a context
    result = unittest.TextTestRunner().run(suite(name))
    sys.exit(not result.wasSuccessful() or bool(result.skipped))
"""


def installed_tests():
    spec = find_spec(CPYTHON)
    for suite, part in SUITES.items() if spec else ():
        module = f"{CPYTHON}.{part}" if spec.submodule_search_locations else CPYTHON
        found = getattr(importlib.import_module(module), PREFIX + suite)
        for name in unittest.defaultTestLoader.getTestCaseNames(found):
            yield f"{suite}.{name}", module


TESTS = dict(installed_tests())


def test_every_suite_is_found_and_every_exclusion_names_a_test():
    assert {test.partition(".")[0] for test in TESTS} == SUITES.keys()
    assert EXCLUDED.keys() <= TESTS.keys()


@pytest.mark.parametrize("test", [test for test in TESTS if test not in EXCLUDED])
def test_cpython(farm, test):
    farm.write("sitecustomize.py", SITECUSTOMIZE)
    # Without PYTHONHOME, CPython's helper starts subprocesses that ignore PYTHONPATH.
    env = {"PYTHONPATH": f"{farm.folder}:{BUILD / 'python'}", "PYTHONHOME": sys.base_prefix}
    farm.python(RUN_ONE, TESTS[test], *(PREFIX + test).split("."), env=env)
    assert farm.names("gruppetto-runs")
    farm.until_no_process()
