"""The samples in tests/formats, which released versions stored, open whole and go on.

Their names begin with the format's version, which for a run is its journal's.
"""

import os
import shutil
import sys

import h5py
import pandas
import pytest

from harness import BIN, SOURCE, needs_python


def bring(farm, sample, to="run"):
    shutil.copytree(SOURCE / "tests/formats" / sample, farm.folder / to, dirs_exist_ok=True)


def assert_record_is_rebuilt(farm):
    """The journal gives all that the stored run.h5 holds. It may give more."""
    with h5py.File(farm.folder / "run/run.h5") as record:
        stored = {name: pandas.DataFrame(farm.table(name)) for name in record}
    assert {"tasks", "attempts", "energy"} < set(stored)
    (farm.folder / "run/run.h5").unlink()
    assert farm.call("gruppetto", "report", "run").err == ""
    for name, table in stored.items():
        rebuilt = pandas.DataFrame(farm.table(name))
        pandas.testing.assert_frame_equal(rebuilt[table.columns], table)


def test_a_run_of_format_1_opens_whole(farm):
    bring(farm, "v1")
    assert_record_is_rebuilt(farm)
    report = farm.report()
    assert (report["tasks"], report["succeeded"], report["failed"]) == (6, 5, 1)
    assert report["copies_won"] == 1
    assert farm.output() == "one\ntwo\nthree\ncopy\nsix\n"
    assert "no such mesh" in farm.call("gruppetto", "report", "run", "--failed").out

    again = farm.run("--resume", "--workdir", "/", "echo", ":::", "two", "seven")
    assert again.out == "seven\n"
    assert (farm.folder / "run/journal").read_bytes().startswith(b"GRUPPJNL\x02")
    output = farm.call("gruppetto", "output", "run")
    assert (output.out, output.err) == ("one\ntwo\nthree\ncopy\nsix\nseven\n", "")


def test_a_stopped_run_of_format_1_goes_on_from_its_checkpoint(farm):
    bring(farm, "v1-stopped")
    tasks = farm.tasks(farm.table("tasks")[0]["command"])
    assert farm.run("-n", 1, "--resume", "--workdir", "/", tasks).out == "before\nstep 7\n"
    assert farm.lines("run/results/1/f") == ["kept"]


def test_a_run_of_format_1_whose_project_has_moved_resumes(farm):
    bring(farm, "v1")
    for new in ("seven", "eight"):
        assert farm.run("--resume", "echo", ":::", "two", new).out == f"{new}\n"


def test_a_run_with_a_journal_of_format_2_opens_and_resumes(farm):
    bring(farm, "v2")
    assert farm.call("gruppetto", "output", "run").out == "one\ntwo\n"
    again = farm.run("--resume", "--workdir", "/", "echo", ":::", "two", "three")
    assert again.out == "three\n" and "damaged" not in again.err and "newer" not in again.err


def test_a_stopped_project_of_format_2_opens_whole(farm):
    bring(farm, "v2-project", ".")
    assert_record_is_rebuilt(farm)
    done = [row["name"] for row in farm.table("tasks") if row["status"] == "succeeded"]
    assert done == ["mesh", "plot"] and farm.output() == "meshed\n"


def test_a_stopped_project_of_format_2_goes_on_from_all_that_it_holds(farm):
    """Restart files, a checkpoint, a note of what it published, and requests to redo and close."""
    bring(farm, "v2-project", ".")
    os.utime(farm.folder / "site/f", (1e9, 1e9))  # the note has the time, which git does not keep
    farm.write("title", "second\n")
    farm.call("gruppetto", "run", "run", "--workdir", farm.folder)
    assert farm.output() == "meshed\nmesh\nstep 3\nstep 7\nmerged\n"
    assert farm.lines("site/f") == ["second"]
    assert [name.rsplit(".")[-1] for name in farm.names("run/requests")] == ["answer"] * 2
    assert farm.names("run/refused") == []


def test_a_python_run_of_format_2_opens_whole(farm):
    bring(farm, "v2-python", ".")
    assert_record_is_rebuilt(farm)
    assert [row["status"] for row in farm.table("tasks")] == ["succeeded"] * 5 + ["failed"]


@needs_python()
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="another Python runs the tasks again")
def test_a_python_run_of_format_2_gives_its_results_to_a_resume(farm):
    bring(farm, "v2-python", ".")
    assert farm.call(sys.executable, "script.py").out == "computing exception\n"
    assert len(farm.table("tasks")) == 6


def test_a_request_of_version_1_is_served(farm, helm):
    helm.add("true", "--name=unwanted")
    bring(farm, "v1-requests", "run/requests")
    farm.call("gruppetto", "run", "run", code=1)
    tasks = [(row["name"], row["status"]) for row in farm.table("tasks")]
    assert tasks == [("unwanted", "cancelled"), ("stored", "succeeded")]
    assert farm.output("stored") == "from a stored request\n"


def test_a_queued_job_of_version_1_has_its_tasks_and_options(farm, helm):
    bring(farm, "v1-job")
    (farm.folder / "run/job.id").unlink()  # or Slurm would be asked about it
    assert helm.add("echo three", "--after=two").out == "3\n"
    script = helm.ask("submit", "--dry-run").out
    assert "#SBATCH --nodes=2\n#SBATCH --time=10\n" in script and "/3\n" in script
    farm.call("gruppetto", "run", "run")
    assert farm.output() == "one\ntwo\nthree\n"


def test_the_script_of_a_queued_job_of_version_1_runs(farm):
    bring(farm, "v1-job")
    script = (farm.folder / "run/job.sh").read_text()
    script = script.replace("/tmp/sample/bin", str(BIN))
    script = script.replace("/tmp/sample/job", str(farm.folder))
    assert farm.call("bash", "-c", script).out == "one\ntwo\n"
