"""Tasks that go on from a checkpoint: after a move, a lost worker, a stop and a time limit."""

import os
import signal

import pytest

from harness import AGENT_EACH, BIN, mpirun, wait_until

# Each step is done once the checkpoint says so; `files` holds one for each.
RESTARTABLE = """set -e; c=$GRUPPETTO_CHECKPOINT; exec 9<> <(:)
step=0; [ ! -e $c ] || read step < $c
echo $GRUPPETTO_WORKER $step >> starts
while ((step++ < $1)); do
    read -t 0.05 -u 9 || :
    : > $2/$step; echo $step/$1 >> $GRUPPETTO_PROGRESS
    if ((step % 4 == 0)); then echo $step > $c.new; mv $c.new $c; fi
done; echo done"""


def counted(steps):
    total = 0
    for step in range(1, steps + 1):
        total = total * 31 % 1_000_003 + step
    return total


def check_counting(farm, out, tasks, steps):
    assert out.split()[-tasks:] == [str(counted(steps))] * tasks
    assert farm.output().split() == [str(step) for step in range(1, steps + 1)] * tasks
    assert not {"attempts", "checkpoints"} & set(farm.names("run"))


def restartable(farm, tasks, steps):
    return farm.tasks(*[f"bash {farm.write('task.sh', RESTARTABLE)} {steps} {{out}}"] * tasks)


def check_restartable(farm, tasks, steps):
    assert farm.output() == "done\n" * tasks
    for task in range(1, tasks + 1):
        assert sorted(map(int, farm.names(f"run/results/{task}"))) == list(range(1, steps + 1))
    assert not {"attempts", "checkpoints"} & set(farm.names("run"))


def starts(farm):
    return [int(line.split()[1]) for line in farm.lines("starts")]


def until_saved(farm):
    wait_until(lambda: farm.names("run/checkpoints"), "a checkpoint")


@pytest.mark.alone
def test_a_moved_kernel_does_no_step_twice_and_keeps_its_output_and_folder(farm):
    # A task for each worker: with fewer, the slow one gets none if it is the last to be ready.
    out = farm.kernels(
        "counting", 6, 60, "folder", flags="-n 6 --policy iqr --inject slow:3:10"
    ).out
    check_counting(farm, out, 6, 60)
    assert len(farm.lines("log")) == 6 * 60
    assert all(farm.lines(f"run/results/{n}/steps") == farm.output(n).split() for n in range(1, 7))
    report = farm.report()
    assert (report["moves"], report["copies"], report["wasted_seconds"]) == (1, 0, 0)


@pytest.mark.alone
def test_tasks_take_turns_on_a_slow_worker_and_do_no_step_twice(farm):
    check_counting(
        farm, farm.kernels("counting", 4, 150, flags="-n 4 --inject slow:3:5").out, 4, 150
    )
    assert len(farm.lines("log")) == 4 * 150
    assert len({a["task"] for a in farm.table("attempts") if a["worker"] == 3}) > 1


@pytest.mark.alone
def test_a_moved_command_keeps_its_folder(farm):
    farm.run("-n", 5, "--policy", "iqr", "--inject", "slow:3:4", restartable(farm, 5, 30))
    check_restartable(farm, 5, 30)
    assert farm.report()["moves"] == 1 and starts(farm)[-1] > 0


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "flags", ["--lost-after 2", "--idempotent --lost-after 1h"], ids=["retry", "copy"]
)
def test_a_dead_workers_kernel_goes_on_from_its_checkpoint(farm, flags):
    job = farm.start("kernels", "counting", 1, 100, env={**AGENT_EACH, "GRUPPETTO_OPTIONS": flags})
    until_saved(farm)
    (busy,) = [int(row.split()[0]) for row in farm.lines("who")]
    os.kill(farm.rank(busy), signal.SIGKILL)
    check_counting(farm, job.wait().out, 1, 100)
    assert farm.lines("log").count("1") == 1 and len(farm.table("attempts")) == 2


@pytest.mark.parametrize("ending", ["term", "drain", "kill", "worker"])
def test_a_command_goes_on_in_its_folder(farm, ending):
    flags = ["-n", 2, "--idempotent", "--lost-after", 2, "--resume", restartable(farm, 1, 60)]
    job = farm.launch(*flags, env=AGENT_EACH if ending == "worker" else {})
    until_saved(farm)
    if ending == "kill":
        farm.kill_all()
    elif ending == "worker":
        os.kill(farm.rank(int(farm.lines("starts")[0].split()[0])), signal.SIGKILL)
        job.wait()
    else:
        job.process.send_signal(signal.SIGTERM if ending == "term" else signal.SIGUSR1)
        job.wait(75)
    farm.run(*flags)
    check_restartable(farm, 1, 60)
    assert starts(farm)[0] == 0 < starts(farm)[1] and len(starts(farm)) == 2


@pytest.mark.sanitized
def test_a_kernel_longer_than_the_time_limit_finishes(farm):
    for _ in range(30):
        job = farm.kernels("counting", 2, 150, flags="--resume --walltime 2", code=None)
        if job.code != 75:
            break
    check_counting(farm, job.out, 2, 150)
    assert len(farm.table("sessions")) >= 2 and farm.lines("log").count("1") == 2


def test_a_damaged_checkpoint_and_one_that_fails_are_not_used_again(farm):
    tasks = restartable(farm, 1, 30)
    farm.write("task.sh", f"{RESTARTABLE}; sleep 999")  # so that it cannot end before the signal
    for spoil in (lambda old: old[:-2] + b"x\n", None):
        job = farm.launch("--resume", tasks)
        until_saved(farm)
        job.process.terminate()
        job.wait(75)
        if spoil:
            path = farm.folder / "run/checkpoints/1"
            path.write_bytes(spoil(path.read_bytes()))
            assert (
                "task 1 is damaged" in farm.run("--resume", "--walltime", "1ms", tasks, code=75).err
            )
    farm.write("task.sh", f"[ ! -e $GRUPPETTO_CHECKPOINT ] || exit 3; {RESTARTABLE}")
    farm.run("--resume", "--retries", 1, tasks)
    check_restartable(farm, 1, 30)
    assert starts(farm) == [0, 0, 0]


def files_after_a_fault(farm, fault, *words):
    """The folder of a kernel that was ended one step after its checkpoint, and went on."""
    env = {**AGENT_EACH, "GRUPPETTO_OPTIONS": "-n 2 --out run --resume --lost-after 2"}
    job = farm.start(*words, env=env)
    until_saved(farm)
    farm.write("saved", "")
    (worker,) = farm.until_lines("ahead", 1)
    if fault == "worker":
        os.kill(farm.rank(int(worker)), signal.SIGKILL)
        job.wait()
    else:
        job.process.send_signal(signal.SIGTERM)
        job.wait(75)
        farm.call(*words, env=env)
    folder = farm.folder / "run/results/1"
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


@pytest.mark.sanitized
@pytest.mark.parametrize("fault", ["worker", "stop"])
def test_a_kernels_files_hold_no_line_twice_after_a_fault(farm, fault):
    assert files_after_a_fault(farm, fault, "resources", "files", "-") == {
        "trace": "1\n2\n",
        "buffered": "1\n2\n",
        "part1/trace": "1\n",
        "part2/trace": "2\n",
        "latest": "part1.",
        "log": "early\n",
    }


@pytest.mark.parametrize("how, latest", [("rewrite", "part2.."), ("relink", "part1.")])
def test_new_files_stay_if_a_rewritten_one_may_refer_to_them(farm, how, latest):
    files = files_after_a_fault(farm, "stop", "resources", "files", how)
    assert (files["latest"], files["part2/trace"], files["trace"]) == (latest, "2\n2\n", "1\n2\n")


@pytest.mark.parametrize("how", ["rename", "rotate"])
def test_a_file_that_was_renamed_after_the_checkpoint_is_not_lost(farm, how):
    files = files_after_a_fault(farm, "stop", "resources", "files", how)
    assert (files["log.old"], files["trace"]) == ("early\n", "1\n2\n")


@pytest.mark.skipif(not (BIN / "fortran_faults").exists(), reason="needs Fortran")
@pytest.mark.parametrize("mode", ["trace", "statement"])
def test_fortrans_units_are_flushed_at_a_checkpoint(farm, mode):
    assert files_after_a_fault(farm, "stop", "fortran_faults", mode) == {"trace": "1\n2\n"}


@pytest.mark.skipif(not (BIN / "fortran_faults").exists(), reason="needs Fortran")
def test_a_fortran_kernel_that_stops_does_not_repeat_what_was_written_before_the_start(farm):
    err = farm.call(*mpirun(1), "fortran_faults", "stop", code=1).err
    assert [log.read_text() for log in farm.folder.glob("log-*")] == ["header\nmaster\n"]
    assert "exit status 3" in err and "IEEE" not in err
