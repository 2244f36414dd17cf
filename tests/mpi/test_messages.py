"""Our own words: hints work when followed, users' text cannot steer a terminal, and input that
never ends is refused."""

import os
import re
import shlex
import signal

import pytest

from harness import BIN, needs, until_file, wait_until

# C0, DEL and C1, with what would set a terminal's title or clear it.
CONTROLS = "\x1b]0;x\x07\r\x7f\u009b2J"
ODD_FOLDERS = ['a b\'s "$x" \\ {out}', "-r", f"r{CONTROLS}\n\t"]


def controls_in(text):
    return re.findall("[\0-\x09\x0b-\x1f\x7f-\x9f]", text)


def shell(farm, line, **settings):
    return farm.call("bash", "-c", line, **settings)


@pytest.mark.parametrize("folder", ODD_FOLDERS, ids=["quotes", "dash", "controls"])
def test_a_commands_hints_work_for_any_folder(farm, folder):
    words = "--fail-fast '[ -e mended -o {} != 2 ] && echo {} >> ran' ::: 1 2 3"
    first = f"gruppetto run --serial --out {shlex.quote(folder)} --overwrite {words}"
    err = shell(farm, first, code=75).err
    report = farm.call("gruppetto", "report", "--", folder).out
    assert not controls_in(err + report)
    assert "# task 2" in shell(farm, re.search("`(gruppetto report .*)`", report)[1]).out

    farm.write("mended", "")
    flags = re.search("to go on, run it again without --overwrite, .* with (--out .*)", err)[1]
    shell(farm, f"gruppetto run {flags} --serial {words}")
    assert farm.lines("ran") == ["1", "2", "3"]


@pytest.mark.parametrize("folder", ODD_FOLDERS[::2], ids=["quotes", "controls"])
def test_a_linked_programs_hints_name_the_variable(farm, folder):
    flags = f"--retries 0 --out {shlex.quote(folder)}"
    err = farm.kernels("uncaught", "exit", flags=flags + " --overwrite", code=1).err
    setting = re.search("to go on, run it again with (GRUPPETTO_OPTIONS=.*)", err)[1]
    assert "--retries 0" in setting and not controls_in(err)
    assert "skipped 9 tasks" in shell(farm, f"{setting} kernels uncaught exit", code=1).err
    err = farm.kernels("uncaught", "exit", flags=flags, code=2).err
    assert "add --resume in GRUPPETTO_OPTIONS" in err


def test_the_hint_after_a_masters_death_names_the_dated_folder(farm):
    tasks = farm.tasks("echo >> ran", f"echo > held; {until_file('go')}")
    job = farm.start("gruppetto", "run", "-n", 1, tasks)
    farm.until_lines("held", 1)
    (run,) = farm.names("gruppetto-runs")
    wait_until(lambda: farm.report(f"gruppetto-runs/{run}")["succeeded"] == 1)
    os.kill(farm.rank(0), signal.SIGKILL)
    flags = re.search("the master died; to go on, .* with (--out .*)", job.wait(70).err)[1]
    farm.write("go", "")
    shell(farm, f"gruppetto run {flags} --serial {tasks}")
    assert farm.lines("ran") == [""] and farm.names("gruppetto-runs") == [run]


def test_the_hint_to_train_a_missing_model_is_a_command(farm):
    for policy in "classifier", "wrangler":
        err = farm.run("--policy", policy, "true", ":::", 1, code=2).err
        words = re.search("`(.*)`", err)[1].replace("RUN...", "absent").split()
        assert "cannot read absent" in farm.call(*words, code=2).err


@needs("script", "unshare", root=True)
def test_no_control_character_of_a_users_reaches_the_terminal(farm):
    name = farm.write(f"tasks{CONTROLS}", "echo \x1b[2J\u009b\x7f >&2; false\n")
    rename = f"import os, socket, sys; socket.sethostname('h{CONTROLS[:6]}'); "
    rename += "os.execvp('gruppetto', sys.argv[1:])"
    run = ["gruppetto", "run", "--serial", "--out", "run", "--joblog", "log", name]
    farm.call("unshare", "--uts", "python3", "-c", rename, *run, code=1)
    said = farm.run("-n", 1, "--resume", "--exclude", CONTROLS, name, code=1).err
    said += farm.run("--dry-run", name).out + (farm.folder / "log").read_text().replace("\t", " ")
    for words in (
        "report run; report run --failed; report run --json; report run --csv tasks; "
        "report run --csv workers; report run --html -; report run --perfetto -; status run; "
        "submit --dry-run --out 'r\x1bc' -- true; "
        "status run --json; explain run 1; explain run --worker 1"
    ).split("; "):
        shown = farm.call("script", "-qec", f"{BIN}/gruppetto {words}", os.devnull).out
        said += shown.replace("\r\n", "\n")
    assert not controls_in(said) and "\\x1b[2J\\xc2\\x9b\\x7f" in said


def test_no_control_character_in_an_option_reaches_the_terminal(farm):
    farm.tasks("true")
    for verb in "run", "submit", "simulate", "train", "report", "explain":
        options = re.findall(r"(--[a-z-]+) [A-Z]", farm.call("gruppetto", verb, "--help").out)
        for words in [[CONTROLS], ["--" + CONTROLS], *[[o, CONTROLS, "x", "y"] for o in options]]:
            assert not controls_in(farm.call("gruppetto", verb, *words, code=2).err), words


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("yes | gruppetto run -", "more than 50000000 lines"),
        ("yes | gruppetto run echo :::: -", "more than 50000000 lines"),
        ("yes | gruppetto simulate --trace -", "more than 50000000 lines"),
        ("gruppetto run -0 echo :::: /dev/zero", "more than 50000000 entries"),
        ("(seq 5000; cat /dev/zero) | gruppetto run -", "line 5001 holds the byte 0x00"),
        ("yes $(seq 999) | gruppetto submit -", "is endless, or too large"),
        ("gruppetto train hml --trace /dev/zero", "is binary"),
        ("gruppetto simulate --tasks 9 -n 2:replay=/dev/zero", "is binary"),
        ("gruppetto run --policy samr:history=/dev/zero true ::: 1", "is binary"),
        ("gruppetto run echo ::: {1..7000} ::: {1..7000}", "split them over several runs"),
    ],
)
def test_endless_input_is_refused_in_bounded_memory(farm, line, complaint):
    assert complaint in shell(farm, f"ulimit -v 600000; {line}", code=2).err
    assert not farm.names("gruppetto-runs")


def test_a_costly_progress_pattern_costs_no_worker(farm):
    farm.write("line", "1234/5678 " * 200 + "x%\n")
    flags = ["-n", 2, "-k", "--progress-regex", r"(\d+).*/.*(\d+)%"]
    job = farm.run(*flags, "cat line >&2; echo {}", ":::", 1, 2, 3)
    assert job.out == "1\n2\n3\n" and farm.report()["workers_lost"] == 0
    assert job.err.count("--progress-regex takes too long") == 1
