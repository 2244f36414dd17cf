"""`gruppetto run`: where commands come from, what they see, and what becomes of their output."""

import os
import pty
import subprocess

import pytest

from harness import MPICH, mpirun, steps, until_file


@pytest.mark.sanitized
@pytest.mark.parametrize("launcher", [[], mpirun(1), mpirun(4)], ids=["bare", "one", "four"])
def test_a_task_file_runs_under_each_launcher(farm, launcher):
    tasks = farm.tasks(*(f"echo {n}" for n in range(20)))
    job = farm.call(*launcher, "gruppetto", "run", "--out", "run", tasks)
    assert sorted(map(int, job.out.split())) == list(range(20))
    assert job.err.count("20 of 20 tasks succeeded") == 1
    assert farm.output().split() == [str(n) for n in range(20)]
    assert not farm.processes()


def test_last_line_crlf_bom_and_blank_line(farm):
    farm.write("tasks.txt", b"\xef\xbb\xbftouch a\r\n\r\n# note\r\nexit 3\r\ntouch b")
    err = farm.run("tasks.txt", code=1).err
    assert {"a", "b"} <= set(farm.names("."))
    assert "tasks.txt, line 4: exit 3" in err
    assert farm.report()["tasks"] == 3


def test_arguments_stay_text_in_every_combination(farm):
    words = ["a b", "$(touch x)", "it's", "*", "{out}", "-n", "line\nbreak", ""]
    farm.write("list", "1\n2\n")
    farm.run("printf '[%s|%s]' {}", ":::", *words, "::::", "list")
    assert farm.output() == "".join(f"[{word}|{n}]" for word in words for n in "12")
    assert "x" not in farm.names(".")


def test_stdin_thief_and_piped_list(farm):
    lines = ["cat", *(f"echo {n} # {'x' * 500}" for n in range(200))]
    job = farm.run("-", stdin="\n".join(lines))
    assert "read 201 tasks" in job.err
    assert farm.output().split() == [str(n) for n in range(200)]
    if MPICH:
        return  # Hydra gives up on more than a pipe holds
    piped = farm.call(*mpirun(3), "gruppetto", "run", "-", stdin="\n".join(lines))
    assert "read 201 tasks" in piped.err and len(piped.out.split()) == 200


def test_a_command_that_needs_no_shell_cannot_tell(farm):
    farm.write("no-shebang", "echo script $1")
    (farm.folder / "no-shebang").chmod(0o755)
    commands = [
        "./no-shebang 1",
        "A=2 printenv A",
        "type cd",
        "basename",
        "printenv _ PWD",
        "umask",
    ]
    env = {"BASH_FUNC_basename%%": "() { echo function; }"}
    err = farm.run(farm.tasks(*commands, "no-such-program"), env=env, code=1).err
    expected = [farm.call("bash", "-c", command, env=env).out for command in commands]
    assert farm.output() == "".join(expected)
    assert "exit status 127" in err and "no-such-program: command not found" in err


def test_a_task_sees_the_shell_that_started_the_run(farm):
    (farm.folder / "elsewhere").mkdir()
    farm.write("startup", "echo start-up file")
    env = {"MINE": "a b", "OMPI_MCA_btl_base_verbose": "0", "BASH_ENV": f"{farm.folder}/startup"}
    farm.run("--workdir", "elsewhere", farm.tasks("env -0", "pwd; [[ -n $BASH ]]"), env=env)
    seen = dict(entry.split("=", 1) for entry in farm.output(1).split("\0") if entry)
    added = {name for name in seen if name not in {**farm.env, **env}} - {"_", "SHLVL", "PWD"}
    ours = ("TASK", "SEED", "ATTEMPT", "WORKER", "PROGRESS", "CHECKPOINT", "RUN", "ADDITIONS")
    assert added == {f"GRUPPETTO_{name}" for name in ours}
    assert all(seen[name] == value for name, value in env.items())
    assert farm.output(2) == f"{farm.folder}/elsewhere\n"


@pytest.mark.parametrize("launcher", [[], mpirun(2)], ids=["bare", "mpirun"])
def test_nested_mpi(farm, launcher):
    inner = " ".join(mpirun(2))
    tasks = farm.tasks("mpi_hello", f"{inner} mpi_hello | sort", "gruppetto run echo ::: inner")
    settings = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated"}
    farm.call(*launcher, "gruppetto", "run", "--out", "run", tasks, env=settings)
    assert farm.output() == "rank 0 of 1\nrank 0 of 2\nrank 1 of 2\ninner\n"


@pytest.mark.sanitized
def test_a_failed_command_is_named_and_the_rest_go_on(farm):
    bad = "echo partial | tee {out}/f; echo 'no such mesh' >&2; exit 7"
    job = farm.run(farm.tasks("echo a", bad, "echo c > {out}/f"), code=1)
    assert job.out == "a\n"
    assert all(part in job.err for part in ("line 2", "exit status 7", "no such mesh"))
    assert farm.lines("run/failed/2/f") == ["partial"] and farm.lines("run/results/3/f") == ["c"]
    listed = farm.call("gruppetto", "report", "run", "--failed").out.splitlines()
    assert [line for line in listed if not line.startswith("#")] == [bad]


def test_a_retry_has_the_same_seed_and_only_its_output_shows(farm):
    command = "echo $GRUPPETTO_SEED >> seeds; echo $GRUPPETTO_ATTEMPT; ((GRUPPETTO_ATTEMPT == 3))"
    assert farm.run("--retries", 2, farm.tasks(command)).out == "3\n"
    assert len(farm.lines("seeds")) == 3 and len(set(farm.lines("seeds"))) == 1
    farm.run("--overwrite", "--retries", 1, "tasks.txt", code=1)


def test_the_output_of_tasks_is_never_mixed(farm):
    job = farm.run("-n", 4, "yes {} | head -c 3000000", ":::", *"abcd")
    blocks = [job.out[start : start + 3000000] for start in range(0, len(job.out), 3000000)]
    assert sorted(blocks) == [f"{letter}\n" * 1500000 for letter in "abcd"]


def test_many_files(farm):
    farm.write("numbers", "\n".join(map(str, range(3000))))
    farm.run("echo", "::::", "numbers")
    assert farm.names("run") == ["index", "journal", "output", "run.h5"]
    assert farm.output(2501) == "2500\n"


def test_huge_stdout_passes_through_ranks_that_could_not_hold_it(farm):
    # The limit is on private memory, and a quarter of the output.
    farm.tasks("yes | head -c 1G", "echo small")
    script = "set -o pipefail; ulimit -d 262144; gruppetto run -n 2 --out run tasks.txt | wc -c"
    assert int(farm.call("bash", "-c", script).out) == 2**30 + 6
    (farm.folder / "run/output").unlink()


def test_no_tasks_is_a_success_that_says_so(farm):
    assert "no tasks" in farm.run(farm.tasks("# nothing")).err
    assert farm.report()["tasks"] == 0


BAD_INPUT = [
    (["missing.txt"], "missing.txt: No such file"),
    (["/bin/true"], "is binary"),
    (["--wrokers", "2", "tasks.txt"], "unknown option --wrokers"),
    (["--policy", "fast", "tasks.txt"], "unknown policy 'fast'"),
    (["--policy", "iqr:kay=2", "tasks.txt"], "no parameter 'kay'"),
    (["--timeout", "soon", "tasks.txt"], "--timeout takes a time"),
    (["--inject", "slow:9:2", "-n", "2", "tasks.txt"], "worker 9"),
    (["--workdir", "nowhere", "tasks.txt"], "--workdir nowhere"),
    (["--out", "tasks.txt/run", "tasks.txt"], "cannot write the run to tasks.txt/run"),
    (["--out", ".", "--overwrite", "tasks.txt"], "is not empty and holds no run"),
    (["--cpus-per-task", "9999", "tasks.txt"], "--cpus-per-task 9999 is more than there is"),
    (["--gpus-per-task", "999", "tasks.txt"], "--gpus-per-task 999 is more than there is"),
]


@pytest.mark.parametrize("launcher", [[], mpirun(3)], ids=["bare", "mpirun"])
@pytest.mark.parametrize("arguments, cause", BAD_INPUT, ids=[cause for _, cause in BAD_INPUT])
def test_bad_input_gets_one_message_before_any_task(farm, launcher, arguments, cause):
    farm.tasks("touch ran")
    err = farm.call(*launcher, "gruppetto", "run", *arguments, code=2).err
    assert err.count("gruppetto: ") == 1 and cause in err
    assert farm.names(".") == [n for n in farm.names(".") if n[0] == "." or n == "tasks.txt"]


def test_an_occupied_folder_is_kept_unless_overwritten(farm):
    farm.run("echo old > {out}/f; echo", ":::", "old")
    assert "--resume" in farm.run("echo", ":::", "new", code=2).err
    assert farm.output() == "old\n"
    farm.run("--overwrite", "echo", ":::", "new")
    assert farm.output() == "new\n" and farm.names("run/results") == []


def test_workers_get_cpus_and_gpus_of_their_own(farm):
    both = f"touch $GRUPPETTO_WORKER; {until_file(1)}; {until_file(2)}"
    tell = "echo $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES $(taskset -cp $$ | cut -d: -f2)"
    tasks = farm.tasks(*[f"{both}; {tell}"] * 2)
    flags = ["-n", 2, "--cpus-per-task", 1, "--gpus-per-task", 2]
    out = farm.run(*flags, tasks, env={"CUDA_VISIBLE_DEVICES": "4,5,6,7"}).out
    threads, gpus, cpus = zip(*sorted(map(str.split, out.splitlines())))
    assert threads == ("1", "1") and gpus == ("4,5", "6,7")
    assert list(cpus) == [worker["cpu_set"] for worker in farm.table("workers")]
    assert len(set(map(int, cpus))) == min(2, len(os.sched_getaffinity(0)))


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1")
def test_ranks_on_one_host_get_cpus_by_its_topology(farm):
    # hwloc is told of CPU 1 but not of CPU 0, so CPU 1 is given out first.
    host = "HWLOC_SYNTHETIC=pack:2 [numa] core:1 pu:1(indexes=1,2)"
    synthetic = ["env", host, "taskset", "-c", "0,1"]
    both = f"touch $GRUPPETTO_WORKER; {until_file(1)}; {until_file(2)}"
    tell = "echo $GRUPPETTO_WORKER $(taskset -cp $$ | cut -d: -f2) ${HWLOC_PLUGINS_PATH-unset}"
    words = ["gruppetto", "run", "--cpus-per-task", 1, farm.tasks(*[f"{both}; {tell}"] * 2)]
    out = farm.call(*mpirun(3, "--bind-to", "none"), *synthetic, *words).out
    assert sorted(out.splitlines()) == ["1 1 unset", "2 0 unset"]
    out = farm.call(*synthetic, "gruppetto", "doctor").out
    assert "NUMA domain 0: 1 core (CPUs 1)" in out and "domain unknown: 1 core (CPUs 0)" in out


def test_a_terminal_gets_a_bar(farm):
    ours, theirs = pty.openpty()
    words = ["gruppetto", "run", "-n", "1", farm.tasks(steps(5), until_file("go"))]
    env = {**farm.env, "TERM": "xterm"}
    process = subprocess.Popen(words, cwd=farm.folder, env=env, stderr=theirs)
    os.close(theirs)
    screen = b""
    while b"] 1/2 tasks" not in screen or b" left\x1b[K" not in screen:
        screen += os.read(ours, 4096)
    farm.write("go", "")
    assert process.wait() == 0 and b"\r[##########----------] 1/2" in screen
    os.close(ours)


def test_cold_start_a_log_gets_plain_lines_that_admit_to_no_baseline(farm):
    job = farm.launch("-n", 4, "--idempotent", farm.tasks(until_file("go")))
    job.until_said("gruppetto: 0/1 tasks, no baseline yet\n")
    farm.write("go", "")
    assert "\r" not in job.wait().err and farm.report()["copies"] == 0


def test_doctor_names_each_problem_with_its_remedy(farm):
    out = farm.call("gruppetto", "doctor").out
    assert all(
        word in out
        for word in ("MPICH" if MPICH else "Open MPI", "launcher", "allocation", "binding", "rapl")
    )
    out = farm.call("gruppetto", "doctor", "--cpus-per-task", 9999, code=1).out
    assert "PROBLEM: --cpus-per-task 9999" in out and "remedy: ask for less" in out
