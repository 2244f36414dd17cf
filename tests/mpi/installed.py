"""What the tests of the ways to install have in common."""

import shutil
import subprocess
from pathlib import Path

from harness import SOURCE

SQUARES = """import gruppetto
with gruppetto.Executor(2) as farm:
    print(gruppetto.__file__, *farm.map(lambda x: x * x, [1, 2, 3]), sep="\\n")"""


def commit_copy_of_source(folder):
    """A repository of the files as they are now, committed or not."""
    shutil.copytree(SOURCE, folder, ignore=shutil.ignore_patterns("build*", ".*", "__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *words], check=True, capture_output=True)


def assert_python_runs_tasks(farm, python, prefix, packages=""):
    """With the typed package under `prefix`. `packages` is the PYTHONPATH."""
    job = farm.call(python, "-c", SQUARES, env={"PYTHONPATH": str(packages)})
    module, *squares = job.out.splitlines()
    package = Path(module).parent
    assert squares == ["1", "4", "9"] and package.is_relative_to(prefix)
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
