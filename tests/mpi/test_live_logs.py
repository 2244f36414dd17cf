"""What running, failed and interrupted attempts have printed, and the screen of a live run."""

import signal

import pytest

from harness import AGENT_EACH, needs, until_file, wait_until
from helm import KEEP_SAVING


def until_stored(farm, text):
    """Without asking the master for it."""
    wait_until(lambda: text in (farm.folder / "run/output").read_text(), f"{text} to be stored")


@pytest.mark.sanitized
def test_a_running_task_shows_all_that_it_has_printed(farm, helm):
    work = f"echo one; echo oops >&2; printf tw; touch up; {until_file('go')}; echo o"
    job = helm.launch("-n", 1, farm.tasks(work))
    wait_until(lambda: (farm.folder / "up").exists() and (farm.folder / "run/status").exists())
    shown = helm.ask("output", 1, code=1)
    assert shown.out == "one\ntw" and "this is attempt 1" in shown.err
    assert helm.ask("output", 1, "--stderr", "--attempt", 1).out == "oops\n"
    helm.until(1, "running")
    assert "It is running, in attempt 1" in helm.ask("explain", 1).out
    follower = farm.start("gruppetto", "output", "run", 1, "--follow")
    wait_until(lambda: follower.out == "one\ntw")
    farm.write("go", "")
    assert follower.wait().out == job.wait().out == farm.output() == "one\ntwo\n"


def test_following_goes_on_across_a_move_and_a_retry(farm, helm):
    count = (
        "i=$(cat $GRUPPETTO_CHECKPOINT 2> /dev/null || echo 0); echo $GRUPPETTO_WORKER >> workers\n"
        "[ $GRUPPETTO_ATTEMPT != 3 ] || exec echo again\n"
        f"if [ $i = 0 ]; then echo 1; {until_file('go')}; {KEEP_SAVING}; fi\n"
        f"echo 2; {until_file('fail')}; exit 1\n"
    )
    gate = f"{until_file('fail')} #: name=gate"
    job = helm.launch("-n", 1, farm.tasks(gate))
    helm.until("gate", "running")
    guest = farm.start("gruppetto", "join", "run", "-n", 1)
    helm.add(f"bash {farm.write('count.sh', count)}", "--name=count", "--retries=1")
    follower = farm.start("gruppetto", "output", "run", "count", "--follow")
    wait_until(lambda: follower.out == "1\n")
    second = farm.start("gruppetto", "join", "run", "-n", 1)
    wait_until(lambda: job.err.count("joins") == 2)
    farm.write("go", "")
    wait_until((farm.folder / "saved").exists)
    guest.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: follower.out == "1\n2\n")
    farm.write("fail", "")
    assert follower.wait().out == "1\n2\nagain\n" and "attempt 3 follows" in follower.err
    job.wait()
    second.wait()
    assert farm.lines("workers")[:2] == ["2", "3"]


def test_following_misses_no_short_attempt(farm, helm):
    job = helm.launch(
        "--retries", 5, farm.tasks(f"echo $GRUPPETTO_ATTEMPT; {until_file('go')}; false")
    )
    follower = farm.start("gruppetto", "output", "run", 1, "--follow")
    wait_until(lambda: follower.out == "1\n")
    farm.write("go", "")
    assert follower.wait(1).out.split() == list("123456")
    job.wait(1)


def test_the_logs_of_failed_interrupted_and_lost_attempts_are_kept(farm, helm):
    work = (
        "echo try$GRUPPETTO_ATTEMPT; echo x >> begun; "
        "case $GRUPPETTO_ATTEMPT in 1) exit 1;; [234]) sleep 1000;; esac"
    )
    words = ["--resume", "-n", 2, "--retries", 1, "--lost-after", 2, farm.tasks(work)]
    job = farm.launch(*words)
    farm.until_lines("begun", 2)
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    assert helm.ask("output", 1, code=1).out == "try2\n"

    farm.launch(*words)
    until_stored(farm, "try3")
    wait_until(lambda: helm.ask("output", 1, code=1).out == "try3\n")
    farm.kill_all()

    job = farm.launch(*words, env=AGENT_EACH)
    until_stored(farm, "try4")
    (worker,) = {
        v["GRUPPETTO_WORKER"] for v in farm.processes().values() if "GRUPPETTO_WORKER" in v
    }
    farm.call("kill", "-9", farm.rank(int(worker)))
    job.wait()
    assert [farm.output(1, "--attempt", n) for n in range(1, 6)] == [
        f"try{n}\n" for n in range(1, 6)
    ]
    assert farm.output() == job.out == "try5\n"
    assert farm.names("run") == ["journal", "output", "run.h5"]


def test_of_a_long_log_that_is_cut_off_the_end_is_kept(farm, helm):
    job = helm.launch(farm.tasks("seq 3000000; touch up; sleep 1000"))
    wait_until((farm.folder / "up").exists)
    helm.ask("cancel", 1)
    job.wait(1)
    kept = helm.ask("output", 1, "--attempt", 1)
    whole = "".join(f"{line}\n" for line in range(1, 3_000_001))
    assert whole.endswith(kept.out) and 2**20 <= len(kept.out) < 3 * 2**20
    assert f"the first {len(whole) - len(kept.out)} bytes" in kept.err


def test_quiet_keeps_output_in_the_run_alone(farm):
    job = farm.run(
        "--quiet", "echo $((6*{})); echo $((7*{})) >&2; [ {} = 111 ]", ":::", 111, 1111, code=1
    )
    assert job.out == "" and "777" not in job.err and "task 2 " in job.err
    assert farm.output() == "666\n" and farm.output(1, "--stderr") == "777\n"


@needs("tmux")
def test_the_screen_fits_a_terminal_and_shows_every_part(farm, helm):
    job = helm.open("-n", 3, "--inject", "freeze:3@0.5", "--lost-after", 1)
    job.until_said("is lost")
    helm.add("exit 3", "--name=" + 60 * "é\x7e", "--step=check")
    helm.add(f"echo 40/100 > $GRUPPETTO_PROGRESS; : $'\x1b[2J'; {until_file('go')}", "--step=fit")
    tmux = ["tmux", "-u", "-S", "tmux.socket"]
    watch = "gruppetto status run --watch; sleep 1000"
    farm.call(*tmux, "new-session", "-d", "-x", 80, "-y", 24, watch, env={"LANG": "C.UTF-8"})

    def screen_with(*texts):
        def look():
            screen = farm.call(*tmux, "capture-pane", "-p", "-J").out
            return all(text in screen for text in texts) and screen

        return wait_until(look, f"a screen with {texts}")

    screen = screen_with("40%", "LATEST FAILURES", "1 lost")
    assert screen.startswith("running") and max(map(len, screen.splitlines())) <= 80
    for text in ("fit ", "check ", "NODES: 1", "2 echo 40/100", "worker 3 on"):
        assert text in screen, screen
    farm.write("go", "")
    helm.close(job, 1)
    assert screen_with("finished", "1 of 2 tasks succeeded, 1 failed").count("STEP") == 1
