"""What users bring from GNU parallel, checked against the real one."""

import re
import shlex

import pytest

from harness import mpirun, needs, steps, until_file

AWKWARD = [
    *["d/a.tar.gz", "/abs/x.y/z", "./.hidden", "a.", "dir/", "/", "//a//b//", "..", "-n", ""],
    *["two  words.txt", "it's", '"quoted"', "$HOME `id` $(id)", "*", "a\\b", "a;b|c&", "~", "{}"],
    *["tab\there", "ünï/çode.é", "#x", "!1", "{out}"],
]
SHOW = "printf '[%s]'"


def both(farm, *arguments):
    """The output of ours and of GNU parallel's."""
    theirs = farm.call("parallel", "--will-cite", "-k", *arguments, env={"HOME": str(farm.folder)})
    return farm.run("-n", 2, "-k", *arguments).out, theirs.out


@needs("parallel")
@pytest.mark.parametrize(
    "arguments",
    [
        [SHOW + " {} {.} {/} {//} {/.} x{#}y; echo", ":::", *AWKWARD],
        [SHOW, ":::", "a b", "c'", ":::", "1", "$2", "::::", "list"],
        [SHOW + " {2} {1/.} {-1.} {2//} {.}", ":::", "a/b.c", "d e", ":::", "x/y.z", "*"],
        [SHOW + " {1}-{2}-{3}", ":::", "a", "b", ":::+", "1", "2", ":::", "x", "y"],
        ["--colsep", r"\t|;", SHOW + " {3} {1} {2.} {}", "::::", "table"],
        [
            "--header",
            ":",
            "--colsep",
            r"\t|;",
            SHOW + " {mesh/} {t} {1} {run_name}",
            "::::",
            "table",
        ],
        [
            "--header",
            ":",
            SHOW + " {size} {kind}",
            ":::",
            "kind",
            "a",
            "b",
            ":::",
            "size",
            "1",
            "2",
        ],
        ["--header", ":", SHOW + " {t} {2 .} {x}", "::::", "tabs", ":::", "x", "x", "y"],
        ["-0", SHOW + " {} {/}", "::::", "names"],
    ],
)
def test_commands_get_what_gnu_parallel_gives_them(farm, arguments):
    farm.write("list", "one\n two \n$three\n")
    farm.write("table", "t\tmesh;run_name\n 1.5\ta/b.msh ;it's\n2\t;$x y\n")
    farm.write("tabs", "t\tmesh\n1\ta b.msh\n")
    farm.write("names", "d/a b\0#c\nd \0\0")
    ours, theirs = both(farm, *arguments)
    assert ours == theirs and ours.count("[") > 3


def test_a_columns_name_may_have_a_space(farm):
    """GNU parallel allowed that in 2022, and no longer does in 2026."""
    farm.write("table", "t\trun name\n1\tit's\n")
    assert farm.run("--header", ":", SHOW + " {run name}", "::::", "table").out == "[it's]"


@pytest.mark.parametrize(
    "theirs, advice, ours",
    [
        ("-j2 echo ::: a b", "write -n 2", "-n 2 echo ::: a b"),
        ("--jobs=50% echo ::: a", "leave it out", "echo ::: a"),
        ("-kP 2 echo ::: a", "write -n 2", "-k -n 2 echo ::: a"),
        ("-C ';' echo {2} ::: 'a;b'", "write --colsep ';'", "--colsep ';' echo {2} ::: 'a;b'"),
        ("-a list echo", "write :::: list after the command", "echo :::: list"),
        ("--link echo ::: a b ::: 1 2", "write :::+", "echo ::: a b :::+ 1 2"),
        ("--skip-first-line echo :::: list", "write --header", "--header echo :::: list"),
        ("-I @ echo @.x ::: a", "write {}", "echo {}.x ::: a"),
        ("--halt now,fail=1 echo ::: a", "write --fail-fast", "--fail-fast echo ::: a"),
        ("::: 'echo a' 'cd /; pwd'", "write eval :::", "eval ::: 'echo a' 'cd /; pwd'"),
        ("{1} {2} ::: 'echo -n' ::: a", "with eval", "eval {1} {2} ::: 'echo -n' ::: a"),
        ("echo", "COMMAND :::: -", "echo :::: -"),
        ("'echo {}'", "COMMAND :::: -", "'echo {}' :::: -"),
        ("basename -a", "with :::: -", "basename -a :::: -"),
        ("'echo $PARALLEL_SEQ' ::: a", "write $GRUPPETTO_TASK", "'echo $GRUPPETTO_TASK' ::: a"),
        ("-N0 echo x ::: 1 2", "write ': {}; COMMAND'", "': {}; echo x' ::: 1 2"),
        ("--workdir {//} pwd -P '#' ::: /x", "'cd {//} && COMMAND'", "'cd {//} && pwd' ::: /x"),
        ("--tag echo x ::: 'a b'", "as in 'COMMAND", None),
    ],
)
@needs("parallel")
def test_what_to_type_instead_does_what_gnu_parallel_does(farm, theirs, advice, ours):
    settings = {"stdin": "p\nq\n", "env": {"HOME": str(farm.folder)}}
    farm.write("list", "one\ntwo\n")
    err = farm.run(*shlex.split(theirs), code=2, **settings).err
    assert advice in err and not farm.names("run")
    ours = ours or re.search("as in (.*)", err)[1].replace("COMMAND", "echo x") + " ::: 'a b'"
    expected = farm.call("parallel", "--will-cite", "-k", *shlex.split(theirs), **settings).out
    assert farm.run("--serial", *shlex.split(ours), **settings).out == expected != ""


@pytest.mark.parametrize(
    "words, warning",
    [
        (["echo", ":::", "a\nb"], "is one value"),
        (["echo", ":::", "a", "--resume"], "options go before the command"),
        (["echo", ":::", "a", "::::", "/dev/null"], "/dev/null has no value"),
    ],
)
def test_values_that_may_be_a_slip_are_warned_about(farm, words, warning):
    assert warning in farm.run("--dry-run", *words).err


@needs("parallel")
def test_the_joblog_is_gnu_parallels(farm):
    tasks = ["{}", ":::", "true", "false"]
    farm.call(
        "parallel", "-j1", "--joblog", "theirs", *tasks, env={"HOME": str(farm.folder)}, code=1
    )
    farm.run("-n", 1, "--joblog", "ours", *tasks, code=1)
    ours, theirs = ([line.split("\t") for line in farm.lines(name)] for name in ("ours", "theirs"))
    assert ours[0] == theirs[0]
    assert [row[:1] + row[6:] for row in ours] == [row[:1] + row[6:] for row in theirs]
    assert float(ours[1][2]) >= float(theirs[1][2])


def test_the_joblog_tells_endings_apart_and_is_never_lost(farm):
    tasks = farm.tasks("exit 7", "kill -9 $$", "sleep 999", "echo\ta")
    # One worker: of two, one that got all three failures would have a task rechecked by the other.
    flags = ["-n", 1, "--timeout", 3, "--joblog", "log"]
    farm.run(*flags, tasks, code=1)
    rows = sorted(line.split("\t") for line in farm.lines("log")[1:])
    assert [row[6:8] for row in rows] == [["7", "0"], ["0", "9"], ["-1", "15"], ["0", "0"]]
    assert {len(row) for row in rows} == {9}
    farm.run(*flags, tasks, code=2)
    farm.run(*flags, "--resume", farm.tasks("true"))
    assert len(farm.lines("log")) == 6
    assert "would be lost" in farm.run("--overwrite", "--joblog", tasks, tasks, code=2).err
    assert farm.lines(tasks) == ["true"]


@pytest.mark.sanitized
def test_keep_order_holds_output_until_earlier_tasks_have_ended(farm):
    first = f"{until_file('go')}; echo 1"
    tasks = farm.tasks(first, "echo 2; [ -e again ]", "echo 3", "touch go; echo 4")
    assert farm.run("-n", 2, "--keep-order", tasks, code=1).out == "1\n3\n4\n"
    farm.write("again", "")
    reordered = farm.tasks(
        until_file("late") + "; echo 5", "echo 3", "echo 2; [ -e again ]", "touch late"
    )
    assert farm.run("-n", 2, "-k", "--resume", reordered).out == "5\n2\n"


def test_fail_fast_starts_nothing_more_and_can_be_resumed(farm):
    tasks = farm.tasks(*["true"] * 30, "[ -e mended ]", *["echo x >> later"] * 30)
    job = farm.run("-n", 1, "--fail-fast", tasks, code=75)
    assert "stopping at the first failure" in job.err and not farm.lines("later")
    assert (farm.report()["failed"], farm.report()["unfinished"]) == (1, 30)
    farm.write("mended", "")
    farm.run("-n", 1, "--fail-fast", "--resume", tasks)
    assert len(farm.lines("later")) == 30
    farm.run("-n", 2, "--fail-fast", "--overwrite", farm.tasks("sleep 999", "false"), code=75)
    farm.run("-n", 1, "--fail-fast", "--overwrite", farm.tasks("true", "false"), code=1)


def test_a_dry_run_prints_a_task_file_and_makes_no_run(farm):
    words = ["gruppetto", "run", "--out", "run", "--dry-run", "cp {abs} {out}/{%}", ":::", "./a b"]
    expected = f"cp '{farm.folder}/a b' {{out}}/\"${{GRUPPETTO_WORKER}}\"\n"
    assert farm.call(*words).out == farm.call(*mpirun(2), *words).out == expected
    assert not farm.names("run")
    farm.write("a b", "content")
    farm.run("-n", 1, farm.write("tasks", expected))
    assert farm.lines("run/results/1/1") == ["content"]


@pytest.mark.alone
def test_progress_is_found_in_an_unchanged_programs_output(farm):
    command = steps(20).replace("echo $i/20 >> $GRUPPETTO_PROGRESS", r"printf 'step %d of 20\r' $i")
    regex = ["--policy", "iqr", "--progress-regex", r"step (\d+) of (\d+)"]
    farm.run("-n", 6, "--idempotent", "--inject", "slow:3:10", *regex, farm.tasks(*[command] * 6))
    assert farm.report()["flagged_workers"] == [3] and farm.report()["copies_won"] == 1
    assert {s["total"] for s in farm.table("progress") if s["done"] > 0} == {20}


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["--progress-regex", "(", "x", ":::", "a"], "--progress-regex takes a regular expression"),
        (["--progress-regex", "step", "x", ":::", "a"], "needs a group"),
        (["--colsep", "[", "x", ":::", "a"], "--colsep takes a regular expression"),
        (["--header", "tasks.txt"], "not with a task file"),
        (["--colsep", "|", "x", ":::", "a|b"], r"write --colsep '\|'"),
        (["--header", "2", "x", ":::", "a"], "--header 2 is GNU parallel's"),
        (["--joblog", "+log", "x", ":::", "a"], "--joblog +log is GNU parallel's"),
        (["x", "::::", "/proc/self/cmdline"], "add -0"),
        (["--joblog", "no/log", "x", ":::", "a"], "--joblog no/log: No such file"),
    ],
)
def test_bad_habits_are_named(farm, arguments, complaint):
    assert complaint in farm.run("-n", 1, *arguments, code=2).err
    assert not farm.names("run")
