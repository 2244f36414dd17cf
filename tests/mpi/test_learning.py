"""`gruppetto train`, and the learning policies under real MPI."""

import json
import shutil

import pytest

from harness import SOURCE, steps

MODELS = SOURCE / "tests/formats/v1-models"
STUCK = "echo 1/50 > $GRUPPETTO_PROGRESS; ((GRUPPETTO_ATTEMPT > 1)) || sleep 999; echo done"


def actions(farm):
    return [(row["action"], row["task"]) for row in farm.table("decisions")]


def write_trace(farm, jobs=3):
    """In each job one of four hosts takes three times as long."""
    rows = ["job,task,host,start,end,status"]
    for job in range(jobs):
        free = [0] * 4
        for task in range(30):
            host = free.index(min(free))
            end = free[host] + (3 if host == job else 1) * (10 + task % 3)
            rows.append(f"j{job},{task},h{host},{free[host]},{end},ok")
            free[host] = end
    return farm.write("trace.csv", "\n".join(rows))


def train(farm, *words, **settings):
    return farm.call("gruppetto", "train", *words, **settings)


def skip_without(library, job):
    if f"needs {library}" in job.err:
        assert job.code == 2
        pytest.skip(f"built without {library}")
    assert job.code == 0, job.err


def tasks_slow_on(farm, worker, usual, slow, later=None):
    """That worker takes `slow` seconds for its first task, and `later` for each of the others."""
    first, others = steps(5, slow / 5), steps(5, (later or slow) / 5)
    its_own = f"if mkdir met{worker} 2>&-; then {first}; else {others}; fi"
    task = f"if ((GRUPPETTO_WORKER == {worker})); then {its_own}; else {steps(5, usual / 5)}; fi"
    return farm.tasks(*[task] * 24)


@pytest.mark.alone
def test_a_classifier_and_wrangler_learn_from_real_runs_and_act_in_the_next(farm):
    usual, slow = 0.25, 0.75
    for worker in 1, 2:
        farm.run("-n", 4, "--policy", "none", tasks_slow_on(farm, worker, usual, slow))
        shutil.move(farm.folder / "run", farm.folder / f"past{worker}")
        # The same jobs twice over make enough stragglers.
        shutil.copytree(farm.folder / f"past{worker}", farm.folder / f"again{worker}")
    # By their share, so that a task which a busy machine has delayed is not taught as a straggler.
    past = ["past1", "past2", "again1", "again2", "--slowest", 0.1]

    job = train(farm, "classifier:kind=tree", *past, "--model", "tree", "--json")
    result = json.loads(job.out)
    assert result["attempts"] == 96 and result["scores"][0]["f1"] > 0.5
    assert "wrote tree, which uses" in job.err
    # These runs teach mostly that a worker which was slow stays slow. So worker 3 first shows its
    # pace, and only then has the task that is still running when others fall idle.
    tasks = tasks_slow_on(farm, 3, usual, slow, later=20)
    farm.run("-n", 4, "--idempotent", "--policy", "classifier:model=tree", tasks)
    assert 3 in [row["worker"] for row in farm.table("decisions") if row["action"] == "copy"]

    skip_without("libsvm", train(farm, "wrangler", *past, "--model", "hosts", code=None))
    tasks = tasks_slow_on(farm, 4, usual, slow)
    job = farm.run("-n", 4, "--overwrite", "--policy", "wrangler:model=hosts", tasks)
    assert "a task would straggle there" in job.err
    assert 4 in [row["worker"] for row in farm.table("decisions") if row["action"] == "exclude"]


def test_a_classifier_copies_a_task_that_would_never_end(farm):
    flags = ["-n", 4, "--idempotent", "--policy", f"classifier:model={MODELS}/tree"]
    assert farm.run(*flags, farm.tasks(STUCK, *[steps(6)] * 8)).out == "done\n"
    assert ("copy", 1) in actions(farm)


@pytest.mark.alone
def test_wrangler_keeps_tasks_from_a_slow_worker(farm):
    skip_without(
        "libsvm", train(farm, "wrangler", write_trace(farm), "--model", "hosts", code=None)
    )
    job = farm.run("-n", 4, "--policy", "wrangler:model=hosts", tasks_slow_on(farm, 4, 0.4, 1.6))
    assert "a task would straggle there" in job.err
    assert 4 in [row["worker"] for row in farm.table("decisions") if row["action"] == "exclude"]


@pytest.mark.parametrize(
    "policy, action", [("hml", "rerun"), (f"hml:deadline=yes,model={MODELS}/hml", "copy")]
)
def test_hml_alerts_and_ends_a_task_that_would_never_end(farm, policy, action):
    others = [f"sleep {0.1 * (1 - task / 40) ** -0.4:.3f}" for task in range(40)]
    job = farm.run("-n", 8, "--idempotent", "--policy", policy, farm.tasks(STUCK, *others))
    assert job.out == "done\n" and "alert: the job still waits for" in job.err
    assert (action, 1) in actions(farm)


@pytest.mark.sanitized
def test_nurd_fits_beside_the_master_and_ends_a_task_that_would_never_end(farm):
    tasks = farm.tasks(STUCK, *[steps(6)] * 8)
    flags = ["-n", 4, "--idempotent", "--policy", "nurd:cap=1,gamma=1,trees=10"]
    job = farm.run(*flags, tasks, code=None)
    skip_without("XGBoost", job)
    assert job.out == "done\n" and ("rerun", 1) in actions(farm)


def test_priority_is_trained_and_orders_a_real_run(farm):
    job = train(farm, "priority", "--trace", write_trace(farm), "--model", "order")
    assert "largest first" in job.out
    for policy in "priority", "priority:model=order":
        farm.run("-n", 1, "--overwrite", "--policy", policy, "echo {} # size={}", ":::", 2, 9, 5)
        assert [attempt["task"] for attempt in farm.table("attempts")] == [2, 3, 1]


def test_training_repeats_itself_and_scores_a_given_model(farm):
    trace = write_trace(farm)
    for name in "a", "b":
        job = train(farm, "classifier:kind=forest", "--trace", trace, "--model", name)
    assert (farm.folder / "a").read_bytes() == (farm.folder / "b").read_bytes()
    assert "in 3 jobs, each scored by a model that has not seen it" in job.out
    rows = json.loads(train(farm, "classifier:model=a", trace, "--json").out)["scores"]
    assert rows[0]["f1"] > 0.9 and rows[0]["detection_latency"] <= 1
    assert (rows[-1]["name"], rows[-1]["f1"]) == ("flag nothing", 0)


def test_a_bad_model_stops_the_run_before_any_task(farm):
    farm.write("cut", (MODELS / "tree").read_bytes()[:-1])
    for policy, complaint in {
        "wrangler": "needs model=FILE",
        "hml:model=absent": "cannot read model absent: No such file",
        "hml:model=.": "cannot read model .: Is a directory",
        "priority:model=tasks.txt": "tasks.txt is no model",
        "classifier:model=cut": "model cut is damaged",
        f"hml:model={MODELS}/tree": "was trained for classifier, not for hml",
        f"classifier:kind=svm,model={MODELS}/tree": "was trained for kind=tree, not for kind=svm",
    }.items():
        assert complaint in farm.run("--policy", policy, farm.tasks("touch ran"), code=2).err
    assert not (farm.folder / "ran").exists() and not (farm.folder / "run").exists()


def test_bad_training_is_refused(farm):
    trace = write_trace(farm)
    farm.write("bad.csv", "job,task,start,end,status\na,1,0,soon,ok\n")
    for words, complaint in {
        "hml": "usage: gruppetto train",
        f"late {trace}": "learns nothing",
        f"classifier {trace}": "kind takes svm or adaboost",
        f"hml {trace} {trace}": "is given twice",
        f"hml {trace} --slowest 10": "--slowest takes a share",
        f"classifier:kind=tree {trace} --model no/m": "cannot write model no/m",
        "hml bad.csv": "bad.csv, line 2, column 4 (end)",
        "hml .": "holds neither a run nor",
    }.items():
        assert complaint in train(farm, *words.split(), code=2).err
    assert "too little data" in train(farm, "hml", write_trace(farm, 1), "--model", "m", code=2).err
    assert not (farm.folder / "m").exists()
