"""Programs written against version 0.1.0 build, run, and resume the runs that it stored.

runs/LANGUAGE is the run of that program, linked with 0.1.0, which was sent SIGTERM while the file
`hold` kept its last task at a checkpoint. PROGRAM.out is what it printed there without `hold`.
"""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
languages = pytest.mark.parametrize("language", ["cpp", "c", "fortran"])
# Failed tasks run again, and the task that was stopped goes on after step 3.
CALLS_IN_A_RESUME = {
    "cpp": ["check_init", "check_init", "step 4", "step 5"],
    "c": ["scale -1", "step 4", "step 5"],
    "fortran": ["scale -1", "step 4", "step 5"],
}


def released_output(language):
    return (HERE / f"programs/{language}_program.out").read_text()


@languages
def test_a_program_prints_what_it_did(farm, programs, language):
    assert farm.call(programs / f"{language}_program").out == released_output(language)


def test_the_exit_code_is_that_of_main_and_the_variable_overrides_options(farm, programs):
    farm.call(programs / "cpp_program", 5, env={"GRUPPETTO_OPTIONS": "--out other"}, code=5)
    assert farm.report("other")["failed"] == 2


@pytest.mark.parametrize(
    "language, command",
    [
        ("c", "cc {} $(pkg-config --cflags --libs gruppetto)"),
        ("c", "cc -finstrument-functions {} $(pkg-config --cflags --libs gruppetto-instrument)"),
        ("cpp", "c++ -std=c++20 {} $(pkg-config --cflags --libs gruppetto)"),
        ("fortran", "gfortran {} $(pkg-config --cflags --libs gruppetto-fortran)"),
        ("fortran", "gfortran $MODULE {} $(pkg-config --libs gruppetto)"),
    ],
    ids=["c", "instrumented", "cpp", "fortran", "fortran-from-source"],
)
def test_a_program_builds_with_pkg_config(farm, prefix, language, command):
    (source,) = HERE.glob(f"programs/{language}_program.[cf]*")
    (folder,) = prefix.glob("**/pkgconfig")
    env = {"PKG_CONFIG_PATH": str(folder), "MODULE": f"{prefix}/include/gruppetto/gruppetto.f90"}
    farm.call("bash", "-c", command.format('"$0"'), source, env=env)
    assert farm.call("./a.out").out == released_output(language)


@languages
def test_a_stored_run_opens_and_resumes_without_repeating_work(farm, programs, language):
    shutil.copytree(HERE / "runs" / language, farm.folder / "run")
    assert farm.report()["unfinished"] == 1
    program = programs / f"{language}_program"
    assert "has changed" in farm.call(program, env={"GRUPPETTO_OPTIONS": "--resume"}, code=2).err

    job = farm.call(program, env={"GRUPPETTO_OPTIONS": "--resume=force"})
    assert job.out == released_output(language)
    assert farm.lines("log") == CALLS_IN_A_RESUME[language]
    (kept,) = farm.folder.glob("run/results/*/first")
    assert kept.read_text().startswith("kept")
