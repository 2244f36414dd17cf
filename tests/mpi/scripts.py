"""The start of the Python scripts that tests run, whose own assertions are the test's."""

import textwrap

PRELUDE = """\
import concurrent.futures as cf, os, signal, sys, time
from pathlib import Path
import gruppetto
from gruppetto import Executor, RunStopped, TaskError

def until(condition):
    while not condition():
        time.sleep(0.01)

def until_file(name):
    until(Path(name).exists)

def note(name, text=""):
    with open(name, "a") as file:
        print(text, file=file)

def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []

def hold(name):
    note(f"{name}.started", os.getpid())
    until_file(f"{name}.go")
    return name

def raised(kind, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except kind as error:
        return error
    raise AssertionError(f"no {kind}")

"""


def script(source):
    return PRELUDE + textwrap.dedent(source)
