"""run.h5 and the report."""

import h5py
import pandas
import pytest

from harness import needs, steps

TABLES = {"tasks", "workers", "attempts", "progress", "decisions", "sessions", "energy", "hosts"}
TABLES |= {"probes", "parameters"}


@pytest.mark.sanitized
def test_h5py_and_pandas_read_the_record_and_energy_adds_up(farm):
    busy = "for ((i = 0; i < 100000; ++i)); do :; done # größe"
    tasks = farm.tasks(busy, steps(12), "false")
    farm.run("-n", 3, "--idle-watts", 10, "--peak-watts", 50, tasks, code=1)
    with h5py.File(farm.folder / "run/run.h5") as record:
        assert set(record) == TABLES and record.attrs["format_version"] == 1
        assert all(record[name].compression == "gzip" for name in TABLES)
        assert record["attempts"].attrs["energy_joules_units"] == "J"
        attempts, energy = (pandas.DataFrame(record[name][:]) for name in ("attempts", "energy"))

    assert list(farm.table("tasks")[0].values())[:3] == [1, busy, "succeeded"]
    assert sorted(attempts.outcome) == [b"failed", b"succeeded", b"succeeded"]
    assert attempts.set_index("task").cpu_seconds.idxmax() == 1
    done = [sample["done"] for sample in farm.table("progress") if sample["total"] == 12]
    assert done == sorted(done) and 0 < done[-1] <= 12

    assert energy.host.nunique() == 1 and set(energy.source) == {b"model"}
    idle = 10 * (energy.end - energy.start).sum()
    report = farm.report()
    assert report["energy_source"] == "model"
    assert report["energy_joules"] == pytest.approx(energy.energy_joules.sum())
    assert report["energy_joules"] == pytest.approx(idle + attempts.energy_joules.sum())
    assert report["makespan_seconds"] == pytest.approx(
        attempts.end.max() - attempts.dispatched.min()
    )
    assert "modelled, not measured" in farm.call("gruppetto", "report", "run").out


@needs("unshare", root=True)
@pytest.mark.parametrize("free", [0, 4096, 20_000, 200_000])
def test_a_record_that_does_not_fit_is_absent_and_can_be_built_later(farm, free):
    farm.kernels("squares", 3_000_000)
    (farm.folder / "run/run.h5").unlink()
    script = f"""set -e; mkdir disk; mount -t tmpfs -o size=60m disk disk; cp -r run disk
        cat /dev/zero > disk/filler 2> /dev/null || truncate -s -{free} disk/filler
        gruppetto report disk/run > /dev/null; ls disk/run
        rm disk/filler; gruppetto report disk/run > /dev/null; ls disk/run"""
    job = farm.call("unshare", "--mount", "bash", "-c", script)
    assert job.out.split() == ["journal", "output", "journal", "output", "run.h5"]
    assert job.err.count("\n") == 1 and "No space left on device" in job.err


@pytest.mark.parametrize("verb", ["report", "output"])
def test_a_folder_without_a_run_is_bad_input(farm, verb):
    assert "nowhere is not a run" in farm.call("gruppetto", verb, "nowhere", code=2).err
