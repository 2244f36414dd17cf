"""Tasks with names, that come after each other and publish their results."""

import csv
import io
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import mpirun, until_file, wait_until

SHEET = "id,word\nliver,one\nlung,two\nskin,three\n"


def log_name(name):
    return f"echo {name} >> log"


def campaign(**words):
    """Two steps for each sample, and a merge. The second step fails on the word 'bad'."""
    lines = []
    for sample, word in words.items():
        lines += [
            f"{log_name(f'split-{sample}')}; echo {word} > {{out}}/word #: name=split-{sample}",
            f"{log_name(f'fit-{sample}')}; grep -v bad {{in}}/word > {{out}}/fit"
            f" #: name=fit-{sample} after=split-{sample}",
        ]
    merge = "for each in {in}; do cat $each/fit; done > {out}/all"
    return [*lines, f"{log_name('merge')}; {merge} #: name=merge after=fit-* publish=merged"]


def ran(farm):
    """The tasks that have started since the last call."""
    names = farm.lines("log")
    farm.write("log", "")
    return sorted(names)


def state(farm, task):
    return farm.call("gruppetto", "status", "run", task, code=None).out.strip()


def statuses(farm):
    return {row["name"]: row["status"] for row in farm.table("tasks") if row["status"] != "dropped"}


@pytest.mark.sanitized
@pytest.mark.parametrize("start", ["bare", "mpirun", "serial", "tcp"])
def test_children_get_their_parents_folders_in_order(farm, start):
    tasks = farm.tasks(*reversed(campaign(liver="one", lung="two", skin="three")))
    flags = {"bare": ["-n", 3], "serial": ["--serial"], "tcp": ["-n", 3, "--transport", "tcp"]}
    launcher = mpirun(4) if start == "mpirun" else []
    farm.call(*launcher, "gruppetto", "run", "--out", "run", *flags.get(start, []), tasks)
    assert farm.lines("merged/all") == ["three", "two", "one"]
    assert farm.lines("run/results/fit-lung/fit") == ["two"]
    assert len(ran(farm)) == 7


@pytest.mark.sanitized
def test_a_bad_sample_skips_what_follows_it_and_runs_again_alone_once_mended(farm):
    job = farm.run("-n", 2, farm.tasks(*campaign(liver="one", lung="bad")), code=1)
    assert "fit-lung" in job.err
    assert statuses(farm) == {
        **dict.fromkeys(["split-liver", "fit-liver", "split-lung"], "succeeded"),
        "fit-lung": "failed",
        "merge": "skipped",
    }
    assert state(farm, "merge") == "skipped"
    assert "fit-lung, which has failed" in farm.call("gruppetto", "explain", "run", "merge").out
    assert farm.report()["skipped"] == 1
    assert "merge" not in ran(farm)

    tasks = farm.tasks(*campaign(brain="new", liver="one", lung="two"))
    journal = (farm.folder / "run/journal").read_bytes()
    plan = farm.run("--resume", "--dry-run", tasks).out
    assert (farm.folder / "run/journal").read_bytes() == journal
    assert "split-lung" in plan and "changed" in plan and "liver" not in plan

    farm.run("-n", 2, "--resume", tasks)
    assert ran(farm) == ["fit-brain", "fit-lung", "merge", "split-brain", "split-lung"]
    assert farm.lines("merged/all") == ["new", "one", "two"]
    farm.run("-n", 2, "--resume", tasks)
    assert ran(farm) == []


def test_a_merge_runs_again_when_a_sample_leaves_but_not_for_other_resources(farm):
    farm.run("-n", 2, farm.tasks(*campaign(liver="one", lung="two")))
    ran(farm)
    lines = [f"{line} mem=1G priority=2 time=5" for line in campaign(liver="one", lung="two")]
    farm.run("-n", 2, "--resume", farm.tasks(*lines))
    assert ran(farm) == []
    farm.run("-n", 2, "--resume", farm.tasks(*campaign(lung="two")))
    assert ran(farm) == ["merge"]
    assert farm.lines("merged/all") == ["two"]


def test_a_change_that_is_taken_back_gives_the_first_result_again(farm):
    for word in ["one", "two", "one"]:
        farm.run("-n", 1, "--resume", farm.tasks(*campaign(liver=word)))
        assert farm.lines("merged/all") == farm.lines("run/results/fit-liver/fit") == [word]


def test_redo_forgets_a_task_and_all_after_it(farm):
    farm.run("-n", 3, farm.tasks(*campaign(liver="one", lung="two")))
    ran(farm)
    farm.call("gruppetto", "redo", "run", "fit-lung")
    assert [state(farm, task) for task in ["fit-liver", "fit-lung", "merge"]] == [
        "succeeded",
        "queued",
        "waiting",
    ]
    assert "fit-lnug" in farm.call("gruppetto", "redo", "run", "fit-lnug", code=2).err
    farm.call("gruppetto", "run", "run")
    assert ran(farm) == ["fit-lung", "merge"]
    assert len(farm.table("workers")) == 3  # as it last had
    assert farm.lines("merged/all") == ["one", "two"]


def test_a_renamed_project_goes_on_and_warns_of_commands_with_its_old_path(farm):
    (farm.folder / "old").mkdir()
    farm.write("old/data", "")
    start = "cd old; gruppetto run -n 1 --out run --joblog jobs true {abs} ::: data"
    farm.call("sh", "-c", start)
    (farm.folder / "old").rename(farm.folder / "new")
    farm.call("gruppetto", "redo", "new/run", 1)
    assert farm.call("gruppetto", "run", "new/run").err.count("/old/, where the run worked") == 1
    assert len(farm.lines("new/jobs")) == 3


def test_steps_are_added_from_a_sheet_whose_columns_stay_in_the_record(farm):
    add = ["gruppetto", "add", "run"]
    table = ["--colsep", ",", "--header", "--name", "say-{id}"]
    say = ["echo {word} > {out}/word; echo {id}", "::::", farm.write("sheet.csv", SHEET)]
    assert farm.call(*add, *table, *say).out.split() == ["1", "2", "3"]
    (farm.folder / "elsewhere").mkdir()
    merge = "cd elsewhere && gruppetto add ../run --name all --after 'say-*' -- ls {in} here"
    farm.write("elsewhere/here", "")
    assert farm.call("sh", "-c", merge).out.split() == ["4"]
    assert "say-liver" in farm.call(*add, *table, *say, code=2).err

    farm.call("gruppetto", "run", "run", "-n", 2)
    assert farm.output("say-lung") == "lung\n"
    assert farm.output("all").count("word") == 3
    assert farm.table("parameters")[1] == {"task": 2, "id": "lung", "word": "two"}
    assert {row["name"] for row in farm.table("attempts")} == set(statuses(farm))

    farm.write("sheet.csv", SHEET.replace("two", "mended"))
    farm.call(*add, "--replace", *table, *say)
    assert [state(farm, task) for task in ["say-liver", "say-lung", "all"]] == [
        "succeeded",
        "queued",
        "waiting",
    ]
    farm.call("gruppetto", "run", "run")
    assert farm.lines("run/results/say-lung/word") == ["mended"]


def test_a_cell_that_becomes_an_attribute_stays_text(farm):
    cells = ["a b", "x mem=1", "$(touch owned)", "it's", "=1+1", "<b>bold", "..up"]
    farm.write("cells", "".join(f"{cell}\n" for cell in cells))
    farm.run("--step", "{}", "--publish", "to/{}", "touch {out}/made; : {}", "::::", "cells")
    assert farm.names("to") == sorted(cells)
    assert [row["step"] for row in farm.table("tasks")] == cells
    assert not (farm.folder / "owned").exists()
    table = farm.call("gruppetto", "report", "run", "--csv", "tasks").out
    assert "'=1+1" in [row["step"] for row in csv.DictReader(io.StringIO(table))]
    farm.call("gruppetto", "report", "run", "--html", "page.html")
    assert "<b>bold" not in (farm.folder / "page.html").read_text()


@pytest.mark.parametrize(
    "attributes, said",
    [
        (["name=a", "name=b cpsu=2"], ["tasks.txt, line 3", "cpsu"]),
        (["name=a", "name=a"], ["tasks.txt, line 3", "tasks.txt, line 2"]),
        (["name=12"], ["tasks.txt, line 2", "number"]),
        (["name=a", "after=b*"], ["tasks.txt, line 3", "b*"]),
        (
            ["name=a after=c", "name=b after=a", "name=c after=b"],
            ["line 2", "a after c after b after a"],
        ),
        (["publish=x/y", "publish=./x//y/"], ["tasks.txt, line 3", "tasks.txt, line 2"]),
        (["publish=x", "publish=x/y"], ["tasks.txt, line 3", "tasks.txt, line 2"]),
        (["name=a", "cpus=3"], ["tasks.txt, line 3", "3 CPUs"]),
        (["ranks=2 cpus=2"], ["tasks.txt, line 2", "2 ranks"]),
        (["gpus=64"], ["tasks.txt, line 2", "64 GPUs"]),
        (["mem=5G"], ["tasks.txt, line 2", "5 GiB"]),
        (["publish=run/attempts/x"], ["line 2", "own folder"]),
        (["publish=~/x"], ["line 2", "~"]),
        (["mem=lots"], ["tasks.txt, line 2", "lots"]),
    ],
)
def test_bad_attributes_are_refused_with_their_line_before_any_task_starts(farm, attributes, said):
    lines = ["touch started", *(f"touch {{out}}/f; : {{mpirun}} #: {each}" for each in attributes)]
    job = farm.run("-n", 2, "--node-mem", "4G", farm.tasks(*lines), code=2)
    assert all(text in job.err for text in said), job.err
    assert not (farm.folder / "started").exists()
    farm.run("-n", 1, farm.tasks("true"))


def test_a_run_without_out_publishes_anywhere_but_over_its_own_folder(farm):
    words = ["gruppetto", "run", "-n", 1, "tasks.txt"]
    farm.tasks("touch {out}/f #: publish=gruppetto-runs")
    assert "own folder" in farm.call(*words, code=2).err
    farm.tasks("touch {out}/f #: publish=final")
    farm.call(*words)
    assert farm.names("final") == ["f"]


def test_a_name_cannot_lead_out_of_the_results(farm):
    farm.run("-n", 1, farm.tasks("touch {out}/f #: name=../up", "ls {in} #: after=../up"))
    assert len(farm.names("run/results")) == 1 and "up" not in farm.names("run")
    assert farm.output() == "f\n"


def test_a_comment_without_a_known_key_stays_a_comment(farm):
    job = farm.run("-n", 1, farm.tasks("echo a #: just a note", "echo '#: name=b'"))
    assert "tasks.txt, line 1" in job.err
    assert farm.output() == "a\n#: name=b\n"


def test_the_longest_path_and_the_highest_priority_go_first(farm):
    tasks = farm.tasks(
        f"{log_name('alone')} #: name=alone time=30",
        f"{log_name('head')} #: name=head time=1",
        f"{log_name('tail')} #: name=tail time=60 after=head",
        f"{log_name('urgent')} #: name=urgent time=1 priority=1",
    )
    farm.run("-n", 1, tasks)
    assert farm.lines("log") == ["urgent", "head", "tail", "alone"]


def test_a_child_waits_until_its_host_sees_its_parents_files(farm):
    tasks = farm.tasks(
        "echo seen > {out}/file #: name=parent",
        f"{until_file('go')} #: name=gate",
        "touch started; cat run/results/parent/file #: name=child after=parent,gate",
    )
    job = farm.launch("-n", 2, tasks)
    folder = farm.folder / "run/results/parent"
    wait_until(lambda: state(farm, "parent") == "succeeded" and folder.exists())
    told = json.loads(farm.call("gruppetto", "status", "run", "child", "--json").out)
    assert (told["state"], told["reason"]) == ("waiting", "it waits for gate")
    folder.rename(farm.folder / "out-of-sight")
    farm.write("go", "")
    wait_until(lambda: state(farm, "child") == "running")
    assert not (farm.folder / "started").exists()
    (farm.folder / "out-of-sight").rename(folder)
    assert job.wait().out == "seen\n"


def test_a_killed_run_goes_on_in_the_middle_of_its_graph(farm):
    lines = campaign(liver="one", lung="two")
    lines[-1] = f"touch merging; {until_file('go')}; {lines[-1]}"
    farm.launch("-n", 2, farm.tasks(*lines))
    wait_until((farm.folder / "merging").exists)
    farm.kill_all()
    ran(farm)
    farm.write("go", "")
    farm.call("gruppetto", "run", "run")
    assert ran(farm) == ["merge"]
    assert farm.lines("merged/all") == ["one", "two"]


def test_a_merge_gets_more_folders_than_a_command_line_holds(farm):
    name = "sample-" + "x" * 200
    lines = [f"echo {n} > {{out}}/n #: name={name}{n}" for n in range(700)]
    merge = "for each in {in}; do read n < $each/n; echo $n; done #: after=sample-*"
    assert farm.run("-n", 2, farm.tasks(*lines, merge)).out.split() == list(map(str, range(700)))


@pytest.fixture
def other_file_system(farm):
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    assert os.stat(folder).st_dev != os.stat(farm.folder).st_dev
    yield folder
    shutil.rmtree(folder)


def test_results_are_published_across_file_systems_once(farm, other_file_system):
    target = other_file_system / "deep/er"
    make = "mkdir -m 700 {out}/sub; echo 1 > {out}/sub/file; ln -s sub/file {out}/link"
    tasks = farm.tasks(f"{make} #: name=make publish={target}", f"cat {target}/link #: after=make")
    assert farm.run("-n", 2, tasks).out == "1\n"
    assert os.listdir(target.parent) == ["er"] and (target / "link").is_symlink()
    assert os.stat(target / "sub").st_mode & 0o777 == 0o700
    first = os.stat(target).st_ino
    farm.run("-n", 2, "--resume", tasks)
    assert os.stat(target).st_ino == first

    farm.run("-n", 2, "--resume", farm.tasks(f"touch {{out}}/new #: name=make publish={target}"))
    assert os.listdir(target) == ["new"] and os.listdir(target.parent) == ["er"]


def test_what_the_run_did_not_publish_is_never_replaced(farm):
    (farm.folder / "mine").mkdir()
    farm.write("mine/thesis", "years of work")
    assert "tasks.txt, line 1" in farm.run(farm.tasks("touch {out}/x #: publish=mine"), code=2).err

    late = "mkdir late; echo mine > late/file; echo result > {out}/file #: name=make publish=late"
    tasks = farm.tasks(late, f"{log_name('child')} #: after=make")
    job = farm.run("-n", 1, tasks, code=None)
    assert job.code != 0 and "late" in job.err
    assert farm.lines("late/file") == ["mine"] and ran(farm) == []
    farm.run("-n", 1, "--resume", tasks, code=70)
    assert ran(farm) == [] and state(farm, 2) == "skipped"
    (farm.folder / "late").rename(farm.folder / "moved")
    farm.run("-n", 1, "--resume", tasks)
    assert farm.lines("late/file") == ["result"] and ran(farm) == ["child"]
    assert farm.lines("mine/thesis") == ["years of work"]


def test_simulate_takes_a_task_file_and_a_run(farm):
    tasks = farm.tasks(
        "true #: name=a time=10",
        "true #: name=b time=20 after=a cpus=4",
        "true #: name=c time=5 cpus=2",
    )
    simulate = ["gruppetto", "simulate", "--policy", "none", "--json"]
    told = json.loads(farm.call(*simulate, "-n", "4:per-host=4", tasks).out)
    assert told[0]["makespan_seconds"] == pytest.approx(30, abs=0.5)
    farm.run("-n", 4, tasks)
    assert json.loads(farm.call(*simulate, "run").out)[0]["makespan_seconds"] > 0
