"""The command lines that version 0.1.0 documented keep their meaning."""

import gzip
import json
import os
import signal
import socket
from pathlib import Path

import pytest

import interface
from harness import mpirun, until_file


def test_every_flag_policy_json_key_and_column_is_still_there(farm):
    released = json.loads(Path(__file__).with_name("interface.json").read_text())
    today = interface.of_installation(farm)
    assert {part: sorted(set(released[part]) - set(today[part])) for part in released} == {
        part: [] for part in released
    }


def test_the_readmes_command_and_the_verbs_that_read_its_run(farm):
    files = [farm.write(f"{name}.dat", name) for name in "ab"]
    farm.call("gruppetto", "run", "--idempotent", "gzip -c {} > {out}/data.gz", ":::", *files)
    (run,) = farm.folder.glob("gruppetto-runs/*")
    assert gzip.decompress((run / "results/2/data.gz").read_bytes()) == b"b"
    assert "2 of 2 tasks succeeded" in farm.call("gruppetto", "report", run).out
    status = json.loads(farm.call("gruppetto", "status", run, "--watch", "--json").out)
    assert (status["state"], status["master_alive"], status["succeeded"]) == ("finished", False, 2)
    assert "a.dat" in farm.call("gruppetto", "explain", run, 1).out
    assert "orker 1" in farm.call("gruppetto", "explain", run, "--worker", 1).out
    farm.call("gruppetto", "report", run, "--html", "page.html")
    assert "<svg" in (farm.folder / "page.html").read_text()
    farm.call("gruppetto", "report", run, "--perfetto", "trace.json")
    assert json.loads((farm.folder / "trace.json").read_text())["traceEvents"]


@pytest.mark.parametrize(
    "arguments, printed",
    [
        (
            ["echo {} {.} {/} {//} {/.} {#} {%}", ":::", "d/a.t.gz"],
            "d/a.t.gz d/a.t a.t.gz d a.t 1 1",
        ),
        (["echo", "{2}{1}{-1}", ":::", "a", "b", ":::", "c", "d"], "cac dad cbc dbd"),
        (["echo", ":::", "a", "b", ":::+", "c", "d", "::::+", "list"], "a c x b d y"),
        (["echo", "::::", "-"], "echo piped"),
        (["--colsep", ",", "--header", "echo {mesh/.} {temp}", "::::", "table"], "m 280 n,o 300"),
        (["--workdir", "/", "[ {abs} = $OLD/list ] && pwd", ":::", "list"], "/"),
        (["tasks"], "one two"),
        (["-"], "piped"),
        (["--serial", "tasks"], "one two"),
        (["--dry-run", "echo", ":::", "a"], "echo a"),
    ],
)
def test_sources_and_replacement_strings(farm, arguments, printed):
    farm.write("list", "x\ny\n")
    farm.write("table", 'temp,mesh\r\n280,d/m.msh\r\n300,"n,o"\r\n')
    farm.write("tasks", "# a comment\necho one # size=2\n\necho two # size=1")
    job = farm.run("-n", 1, "-k", *arguments, stdin="echo piped\n", env={"OLD": str(farm.folder)})
    assert job.out.split() == printed.split()


def test_a_tasks_environment(farm):
    task = (
        "echo 40/100 >> $GRUPPETTO_PROGRESS && [ ! -e ${GRUPPETTO_CHECKPOINT:?} ] && echo $MINE "
        "$GRUPPETTO_TASK $GRUPPETTO_SEED $GRUPPETTO_ATTEMPT $GRUPPETTO_WORKER $OMP_NUM_THREADS "
        "$CUDA_VISIBLE_DEVICES && ((GRUPPETTO_ATTEMPT == 2))"
    )
    options = "-n 1 --retries 1 --cpus-per-task 1 --gpus-per-task 1"
    env = {"GRUPPETTO_OPTIONS": options, "MINE": "mine", "CUDA_VISIBLE_DEVICES": "3,4"}
    assert farm.run(farm.tasks(task), env=env).out.split() == "mine 1 1172030555 2 1 1 3".split()


def test_the_remaining_options_are_taken_in_their_documented_forms(farm):
    options = """--workers 2 --overwrite --policy spark:version=3,blacklist=2 --idempotent
        --timeout 1:30:00 --walltime 1d --requeue --keep-order --joblog jobs --exclude far,away
        --progress-regex (\\d+)/(\\d+) --journal-limit 64K --lost-after 30s --idle-watts 10
        --peak-watts 20 --inject slow:1:2@250ms --inject freeze:2@2h --inject kill:2@10m"""
    assert farm.run(*options.split(), "echo", ":::", "a", "b").out == "a\nb\n"
    assert farm.report()["policy"] == "spark:version=3,blacklist=2"
    header, *rows = farm.lines("jobs")
    assert header.split()[:3] == ["Seq", "Host", "Starttime"] and len(rows) == 2


def test_under_plain_mpirun(farm):
    job = farm.call(*mpirun(3), "gruppetto", "run", "--out", "run", "--resume", "echo", ":::", "a")
    assert job.out == "a\n" and farm.report()["workers"] == 2


def test_a_failure_gives_1_and_is_listed_as_a_task_file(farm):
    tasks = farm.tasks("echo fine; echo aside >&2", "touch {out}/f; exit 3", "sleep 999")
    farm.run("-n", 1, "--timeout", "2s", tasks, code=1)
    listed = farm.call("gruppetto", "report", "run", "--failed").out.splitlines()
    assert len([line for line in listed if not line.startswith("#")]) == 2
    assert farm.names("run/failed/2") == ["f"]
    assert (farm.output(1), farm.output("--stderr")) == ("fine\n", "aside\n")
    farm.run(tasks, code=2)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["run", "--no-such-flag", "echo", ":::", 1],
        ["run", "missing.txt"],
        ["run", "--exclude", socket.gethostname(), "echo", ":::", 1],
        ["report", "nowhere"],
    ],
)
def test_bad_usage_gives_2(farm, arguments):
    assert farm.call("gruppetto", *arguments, code=2).err.startswith("gruppetto: ")


def test_fail_fast_gives_75(farm):
    farm.run("-n", 1, "--fail-fast", farm.tasks("false", *["sleep 999"] * 3), code=75)


@pytest.mark.parametrize(
    "number, code", [(signal.SIGTERM, 75), (signal.SIGINT, 75), (signal.SIGKILL, 70)]
)
def test_a_stop_gives_75_and_the_masters_death_70_and_both_resume(farm, number, code):
    tasks = farm.tasks("echo first", f"echo >> log; {until_file('go')}; echo second")
    job = farm.launch("-n", 1, tasks)
    farm.until_lines("log", 1)
    os.kill(farm.rank(0) if code == 70 else job.process.pid, number)
    job.wait(code)
    farm.write("go", "")
    farm.run("--resume", tasks)
    assert farm.output() == "first\nsecond\n"


def test_submit_writes_a_batch_script(farm):
    sizes = ["--sbatch=--nodes=4", "--sbatch", "--exclusive"]
    script = farm.call("gruppetto", "submit", "--dry-run", *sizes, farm.tasks("true")).out
    assert {"#SBATCH --nodes=4", "#SBATCH --exclusive"} <= set(script.splitlines())
    script = farm.call("gruppetto", "submit", "--dry-run", "--", "/bin/true", "--steps", 9).out
    assert "true --steps 9" in script


def test_simulate_and_train(farm):
    def simulate(flags, **settings):
        job = farm.call("gruppetto", "simulate", *flags.split(), "--json", **settings)
        return json.loads(job.out)

    drawn = "--tasks 40 --durations lognormal:30:0.3 -n 8:per-host=4,spread=0.05 -n 2:speed=2"
    more = "--inject slow:10%:5 --seed 2 --progress noisy --delay 1ms --report-period 1s"
    results = simulate(f"{drawn} {more} --slowness attempt --policy iqr --policy late")
    assert [(r["policy"], r["succeeded"]) for r in results] == [("iqr", 40), ("late", 40)]
    trace = interface.write_trace(farm)
    assert {r["job"] for r in simulate(f"--trace {trace} --job j1")} == {"j1"}
    sacct = "JobID|State|Elapsed\n7_1|COMPLETED|00:01:00\n7_2|COMPLETED|00:02:00\n"
    assert simulate("--trace - -n 2", stdin=sacct)[0]["succeeded"] == 2

    train = ["classifier:kind=tree", "--trace", trace, "--slowest", 0.1, "--model", "model"]
    farm.call("gruppetto", "train", *train)
    assert simulate("--tasks 9 -n 3 --policy classifier:model=model")[0]["succeeded"] == 9


def test_doctor_and_version(farm):
    assert "MPI" in farm.call("gruppetto", "doctor", "-n", 2).out
    assert farm.call("gruppetto", "--version").out.startswith("gruppetto ")
