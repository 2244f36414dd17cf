"""What version 0.1.0 stored for commands and policies, in tests/formats, is still used."""

import json
import shutil

import pytest

from harness import SOURCE

FORMATS = SOURCE / "tests/formats"
CLASSIFIERS = "adaboost ann bayes forest svm tree".split()


def test_a_finished_run_opens_and_a_resume_skips_its_results(farm):
    shutil.copytree(FORMATS / "v1", farm.folder / "run")
    report = farm.report()
    assert (report["tasks"], report["succeeded"], report["failed"]) == (6, 5, 1)
    assert farm.output() == "one\ntwo\nthree\ncopy\nsix\n"
    assert json.loads(farm.call("gruppetto", "status", "run", "--json").out)["state"] == "finished"
    assert "echo two" in farm.call("gruppetto", "explain", "run", 2).out
    assert json.loads(farm.call("gruppetto", "simulate", "--trace", "run", "--json").out)
    assert farm.run("--resume", "--workdir", "/", "echo", ":::", "two", "seven").out == "seven\n"


def test_a_stopped_run_goes_on_from_its_checkpoint_and_folder(farm):
    shutil.copytree(FORMATS / "v1-stopped", farm.folder / "run")
    tasks = farm.tasks(farm.table("tasks")[0]["command"])
    assert farm.run("-n", 1, "--resume", "--workdir", "/", tasks).out == "before\nstep 7\n"
    assert farm.lines("run/results/1/f") == ["kept"]


@pytest.mark.parametrize("model", [*CLASSIFIERS, "hml", "priority", "wrangler"])
def test_a_model_is_read(farm, model):
    policy = f"{'classifier' if model in CLASSIFIERS else model}:model={FORMATS}/v1-models/{model}"
    job = farm.call("gruppetto", "simulate", "--tasks", 20, "-n", 4, "--policy", policy, "--json")
    assert json.loads(job.out)[0]["succeeded"] == 20


def test_phase_weights_are_read_and_kept(farm):
    shutil.copy(FORMATS / "v1-phase-weights", farm.folder / "history")
    assert farm.run("--policy", "samr:history=history", "echo", ":::", "a").out == "a\n"
    assert any(line.split()[::2] == ["n1", "0.25"] for line in farm.lines("history"))
