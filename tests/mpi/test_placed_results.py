"""A task has ended for `wait` and `status` only once its files are in their place."""

import pytest

from harness import odd_file_system, wait_until

MAKE = "echo 1 > {out}/f"


def until_renaming(farm):
    wait_until((farm.folder / "renaming").exists, "the held rename")


def wait_then_read(farm, path):
    return farm.start("sh", "-c", f"gruppetto wait run a; echo $?; cat {path}/f")


def assert_held_back(helm, reader):
    assert helm.state("a") == "running"
    assert '"state": "running"' in helm.ask("status", "a", "--json").out
    assert not reader.has_ended()


@pytest.mark.parametrize(
    "path, command, code",
    [("run/results/a", MAKE, 0), ("final", MAKE, 0), ("run/failed/a", MAKE + "; exit 3", 3)],
    ids=["result", "published", "failed"],
)
def test_wait_returns_only_when_the_folder_is_there(farm, helm, path, command, code):
    job = helm.open(env=odd_file_system(HOLD_RENAME_TO="/" + path))
    helm.add(command, "--name=a", "--publish=final")
    until_renaming(farm)
    reader = wait_then_read(farm, path)
    assert_held_back(helm, reader)
    farm.write("go", "")
    assert reader.wait().out.split() == [str(code), "1"]
    assert helm.state("a") == ("failed" if code else "succeeded")
    helm.close(job, min(code, 1))


def test_a_standing_result_is_awaited_at_its_new_path(farm, helm):
    job = helm.open(env=odd_file_system(HOLD_RENAME_TO="/second"))
    helm.add(MAKE, "--name=a", "--publish=first")
    helm.ask("wait", "a")
    helm.add(MAKE, "--name=a", "--publish=second", "--replace")
    until_renaming(farm)
    reader = wait_then_read(farm, "second")
    assert_held_back(helm, reader)
    farm.write("go", "")
    assert reader.wait().out.split() == ["0", "1"]
    helm.close(job)
    assert len(farm.table("attempts")) == 1


@pytest.mark.parametrize("path", ["run/results/a", "final"])
def test_what_a_killed_master_has_not_placed_takes_a_resume(farm, helm, path):
    helm.open(env=odd_file_system(HOLD_RENAME_TO="/" + path))
    helm.add(MAKE, "--name=a", "--publish=final")
    until_renaming(farm)
    farm.kill_all()
    helm.ask("wait", "a", code=75)
    helm.ask("close")
    farm.call("gruppetto", "run", "run")
    assert wait_then_read(farm, "final").wait().out.split() == ["0", "1"]
    assert len(farm.table("attempts")) == 1


def test_wait_tells_of_a_result_that_could_not_be_published(farm, helm):
    job = helm.open()
    helm.add(f"mkdir final; touch final/mine; {MAKE}", "--name=a", "--publish=final")
    assert "task a is not published" in helm.ask("wait", "a", code=70).err
    helm.close(job, 70)
    helm.ask("wait", "a", code=70)
    (farm.folder / "final/mine").unlink()
    farm.call("gruppetto", "run", "run")
    assert wait_then_read(farm, "final").wait().out.split() == ["0", "1"]
