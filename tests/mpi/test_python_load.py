"""gruppetto.load."""

import json
import shutil

import h5py

from harness import SOURCE, needs_python, until_file

pytestmark = needs_python("pandas")


def load(farm, run="run"):
    script = """
        import json, sys, gruppetto
        assert not {"h5py", "pandas", "numpy", "joblib"} & sys.modules.keys()
        record = gruppetto.load(sys.argv[1])
        tables = {name: table.to_dict("list") for name, table in record.items()}
        print(json.dumps({**tables, "units": record["attempts"].attrs["units"]}))
    """
    return json.loads(farm.python(script, run).out)


def refusals(farm, *runs):
    script = """
        import sys, gruppetto
        for run in sys.argv[1:]:
            try:
                gruppetto.load(run)
            except (FileNotFoundError, ValueError) as error:
                print(error)
    """
    return farm.python(script, *runs).out.splitlines()


def test_a_run_of_commands_has_every_table_with_text_and_truths(farm):
    farm.write("tasks.txt", "echo größe\nfalse\n".encode() + b"echo \xff\n")
    farm.run("-n", 2, "tasks.txt", code=1)
    record = load(farm)
    assert record["tasks"]["command"] == ["echo größe", "false", "echo \\xff"]
    assert record["tasks"]["status"] == ["succeeded", "failed", "succeeded"]
    assert [lost is False for lost in record["workers"]["lost"]] == [True, True]
    assert record.pop("units")["start"] == "s"
    with h5py.File(farm.folder / "run/run.h5") as stored:
        assert {name: tuple(table) for name, table in record.items()} == {
            name: table.dtype.names for name, table in stored.items()
        }
        assert record["attempts"]["end"] == stored["attempts"]["end"].tolist()


def test_a_table_of_parameters(farm):
    farm.write("sheet.csv", "sample,größe\nA,1.5\nB,2\n")
    farm.run("--colsep", ",", "--header", "echo {sample}", "::::", "sheet.csv")
    assert load(farm)["parameters"] == {"task": [1, 2], "sample": ["A", "B"], "größe": ["1.5", "2"]}


def test_a_run_of_kernels_with_values_by_its_file(farm):
    farm.call("values", "squares", 5, env={"GRUPPETTO_OPTIONS": "-n 2 --out run --keep-values"})
    tasks = load(farm, "run/run.h5")["tasks"]
    assert tasks["task"] == [1, 2, 3, 4, 5] and set(tasks["kernel"]) == {"square"}


def test_a_run_of_release_0_1(farm):
    record = load(farm, SOURCE / "tests/formats/v1")
    assert record["tasks"]["command"][0] == "echo one" and len(record["tasks"]["task"]) == 6
    assert record["decisions"]["reason"][0] == "its progress stands still"
    assert record["attempts"]["copy"][0] is False and True in record["attempts"]["copy"]


def test_a_live_or_killed_run_says_what_to_do_and_that_works(farm):
    farm.launch("-n", 1, farm.tasks("true", f"echo >> started; {until_file('never')}"))
    farm.until_lines("started", 1)
    [live] = refusals(farm, "run")
    assert "run has no run.h5" in live and "`gruppetto report run`" in live
    farm.kill_all()
    assert refusals(farm, "run", "run/run.h5") == [live, live]
    farm.report()
    assert load(farm)["tasks"]["status"][1] == "unfinished"


def test_what_is_no_record_is_named(farm):
    sample = SOURCE / "tests/formats/v1/run.h5"
    farm.write("cut.h5", sample.read_bytes()[:5000])
    (farm.folder / "empty").mkdir()
    h5py.File(farm.folder / "other.h5", "w").close()
    with h5py.File(shutil.copy(sample, farm.folder / "later.h5"), "r+") as later:
        later.attrs["format_version"] = 2
    wanted = {
        "missing": "missing does not exist",
        "empty": "empty holds no run",
        "cut.h5": "cut.h5 is not a run's record, or is damaged",
        "script.py": "script.py is not a run's record",
        "other.h5": "other.h5 is an HDF5 file, but not a run's record",
        "later.h5": "later.h5 has format 2",
    }
    said = refusals(farm, *wanted)
    assert [line[: len(start)] for line, start in zip(said, wanted.values())] == [*wanted.values()]
