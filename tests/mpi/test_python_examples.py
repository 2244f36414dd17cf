"""The examples in apps/examples/python/."""

import json
import signal
import sys

import pytest

from harness import SOURCE, needs_python

EXAMPLES = SOURCE / "apps/examples/python"
NOTEBOOK = EXAMPLES / "plot_run.ipynb"
OPTIONS = {"GRUPPETTO_OPTIONS": "-n 2 --out run"}


@needs_python()
def test_hello_counts_primes_and_a_second_start_runs_only_what_is_new(farm):
    known = "1229 primes below 10000\n9592 primes below 100000\n"
    hello = [sys.executable, EXAMPLES / "hello.py", 10_000, 100_000]
    assert farm.call(*hello).out == known
    assert farm.call(*hello, 100).out == known + "25 primes below 100\n"
    later = [row for row in farm.table("attempts", "primes") if row["session"] == 2]
    assert {(row["task"], row["count"]) for row in later} == {(3, 1)}


@needs_python()
def test_hello_goes_on_from_its_checkpoint_after_ctrl_c(farm):
    # Here the first start cannot end, and each notes the numbers at which it begins a stride.
    script = f"""
        import os, runpy, time, gruppetto
        count_primes = runpy.run_path({str(EXAMPLES / "hello.py")!r})["count_primes"]
        is_prime = count_primes.__globals__["is_prime"]

        def watched(number):
            if number % 10_000 == 0:
                with open("strides", "a") as strides:
                    print(number, file=strides)
                if number >= 20_000 and not os.path.exists("resumed"):
                    time.sleep(0.2)
            return number < 30_000 and is_prime(number)

        count_primes.__globals__["is_prime"] = watched
        with gruppetto.Executor(1, out="run", resume=True) as farm:
            print(farm.submit(count_primes, 5_000_000).result())
    """
    first = farm.start_python(script)
    farm.until_lines("strides", 4)
    first.process.send_signal(signal.SIGINT)
    first.wait(-signal.SIGINT)
    farm.write("resumed", "")
    farm.write("strides", "")
    assert farm.python(script).out == "3245\n"
    assert int(farm.lines("strides")[0]) >= 30_000


@pytest.mark.parametrize(
    "example, serial_call, numbers",
    [
        pytest.param("scipy_workers", "minimise(1)", {1: -6}, marks=needs_python("scipy")),
        pytest.param("emcee_pool", "sample(None)", {1: 2, 3: 1}, marks=needs_python("emcee")),
        pytest.param("sklearn_n_jobs", "tune(1)", {4: 0.001}, marks=needs_python("sklearn")),
    ],
    ids=["scipy", "emcee", "sklearn"],
)
def test_a_library_gives_exactly_its_serial_result(farm, example, serial_call, numbers):
    path = EXAMPLES / f"{example}.py"
    serial = farm.python(
        f"import runpy; print(eval({serial_call!r}, runpy.run_path({str(path)!r})))"
    ).out
    assert farm.call(sys.executable, path, env=OPTIONS).out == serial
    for place, wanted in numbers.items():
        assert float(serial.split()[place].rstrip("}")) == pytest.approx(wanted, rel=0.05)
    report = farm.report()
    assert report["succeeded"] == report["tasks"] >= 12


def outputs_in_a_kernel(farm, notebook):
    """Of each cell of code."""
    script = """
        import os, sys, nbclient, nbformat
        from traitlets.config import Config

        del os.environ["PYTEST_CURRENT_TEST"]  # with it, ipykernel does not watch its descriptors
        notebook = nbformat.read(sys.argv[1], as_version=4)
        loopback = Config(KernelManager={"ip": "127.0.0.1"})
        nbclient.execute(notebook, allow_errors=True, config=loopback)
        nbformat.write(notebook, "done.ipynb")
    """
    folders = dict.fromkeys(["IPYTHONDIR", "JUPYTER_RUNTIME_DIR"], str(farm.folder))
    farm.python(script, notebook, env=folders)
    farm.until_no_process()
    cells = json.loads((farm.folder / "done.ipynb").read_text())["cells"]
    return [cell["outputs"] for cell in cells if "outputs" in cell]


def printed(outputs):
    return "".join("".join(each["text"]) for each in outputs if each.get("name") == "stdout")


@needs_python("nbclient", "ipykernel", "matplotlib", "pandas")
def test_the_notebook_runs_and_shows_what_its_tasks_print(farm):
    stored = json.loads(NOTEBOOK.read_text())
    assert not any(cell.get("outputs") for cell in stored["cells"])
    run, table, plot = outputs_in_a_kernel(farm, NOTEBOOK)
    assert not [each for each in run + table + plot if each["output_type"] == "error"]
    [total] = (each["data"]["text/plain"] for each in run if "data" in each)
    assert total == [str(sum(steps**2 for steps in range(6, 18)))]
    # A thread of ipykernel's passes the lines on, so the last ones may reach a later cell.
    lines = printed(run + table + plot).splitlines()
    assert printed(run) and sorted(lines) == sorted(f"{n} steps are done" for n in range(6, 18))
    [rows] = (each["data"]["text/plain"] for each in table if "data" in each)
    assert "".join(rows).count(" succeeded") == 12
    assert any("image/png" in each.get("data", ()) for each in plot)


@needs_python("nbclient", "ipykernel")
def test_a_tasks_traceback_quotes_its_cell(farm):
    notebook = json.loads(NOTEBOOK.read_text())
    first, second = [cell for cell in notebook["cells"] if "outputs" in cell][:2]
    first["source"] = "def invert(number):\n    return 1 / number"
    second["source"] = "import gruppetto\ngruppetto.Executor(1).submit(invert, 0).result()"
    notebook["cells"] = [first, second]
    _, [error] = outputs_in_a_kernel(farm, farm.write("failing.ipynb", json.dumps(notebook)))
    assert error["ename"] == "ZeroDivisionError"
    [remote] = (part for part in error["traceback"] if "task 1 raised" in part)
    assert "return 1 / number" in remote
