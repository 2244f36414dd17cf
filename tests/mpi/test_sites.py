"""`submit`, `status` and `doctor` against stand-ins that answer as Slurm's commands do."""

import json
import os
import re

import pytest

from harness import MPIRUN, needs, until_file

STAND_INS = {
    "sbatch": """
[ "$1" = --help ] && { cat sbatch.help 2> /dev/null; exit; }
printf '%s\\n' "$@" > sbatch.words; env > sbatch.env
[ -e refuse ] && { echo 'sbatch: error: invalid partition' >&2; exit 1; }
echo 'JobState=PENDING Reason=Priority' > job
[ -e ending ] && { SLURM_JOB_ID=7 SLURM_JOB_CPUS_PER_NODE=1 SLURMD_NODENAME=$HOSTNAME \\
    SLURM_JOB_NODELIST=$HOSTNAME bash "${@: -1}" >&2; cp ending job; }
cat sbatch.answer 2> /dev/null || echo 7""",
    "scontrol": """
echo "$@" >> scontrol.words
[ "$2" = config ] && exec cat slurm.config
[ -s job ] || { echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1; }
echo 'JobId=7 JobName=gruppetto'; cat job""",
    "squeue": '[ -n "$SQUEUE_PARTITION" ] || echo 7 1:00:00',
    "srun": "echo 'srun: error: Unable to create step' >&2; exit 1",
}
IN_A_JOB = {
    "SLURM_JOB_ID": "7",
    "SLURM_JOB_NODELIST": "n1",
    "SLURM_JOB_CPUS_PER_NODE": "2",
    "SLURMD_NODENAME": "n1",
}


@pytest.fixture(autouse=True)
def stand_ins(farm):
    (farm.folder / "bin").mkdir()
    for name, script in STAND_INS.items():
        farm.write(f"bin/{name}", f"#!/bin/bash\ncd '{farm.folder}'\n{script}\n")
        (farm.folder / "bin" / name).chmod(0o755)
    farm.env["PATH"] = f"{farm.folder}/bin:{farm.env['PATH']}"


def submit(farm, *arguments, **settings):
    return farm.call("gruppetto", "submit", "--out", "run", *arguments, **settings)


def status(farm):
    return json.loads(farm.call("gruppetto", "status", "run", "--json").out)["state"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "given, meant",
    [
        ("-N 3", "--nodes=3"),
        ("-t10", "--time=10"),
        ("--partition=long", "--partition=long"),
        ("--exclusive", "--exclusive"),
    ],
)
def test_an_option_of_sbatch_gets_a_hint_that_works(farm, given, meant):
    for work in [farm.tasks("true")], ["--", "true"]:
        hint = submit(farm, *given.split(), *work, code=2).err.split("is sbatch's; write ")[1]
        assert hint.strip() == f"--sbatch={meant}"
    submit(farm, hint.strip(), "tasks.txt")
    assert meant in farm.lines("sbatch.words")


def test_the_job_runs_the_task_file_as_it_was_when_submitted(farm):
    submit(farm, "-n", 1, farm.tasks("# two tasks", "echo old", "", "false"))
    farm.tasks("echo new")
    job = farm.call("bash", "run/job.sh", code=1)
    assert job.out == "old\n" and "line 4" in job.err


def test_the_job_needs_neither_the_table_nor_the_environment_that_was_submitted(farm):
    farm.write("table.csv", 'a,b\n1,"x\ny"\n2,z\n')
    words = ["--colsep", ",", "--header", "echo {a} {b}", "::::", "table.csv"]
    submit(farm, *words, env={"GRUPPETTO_OPTIONS": "-n 1 --joblog log"})
    (farm.folder / "table.csv").unlink()
    assert farm.call("bash", "run/job.sh").out == "1 x\ny\n2 z\n"
    assert len(farm.lines("log")) == 3


def test_a_second_submit_changes_nothing_until_the_first_job_has_ended(farm):
    submit(farm, farm.tasks("echo first"))
    before = contents(farm.folder / "run")
    farm.tasks("echo second")
    for flags in ([], ["--resume"], ["--overwrite"]):
        err = submit(farm, *flags, "tasks.txt", code=2).err
        assert "in use by job 7, which is PENDING" in err and "`scancel 7`" in err
    farm.write("job", "JobState=CANCELLED")
    farm.write("refuse", "")
    assert "invalid partition" in submit(farm, "--resume", "tasks.txt", code=2).err
    assert contents(farm.folder / "run") == before
    (farm.folder / "refuse").unlink()
    submit(farm, "--resume", "tasks.txt")
    assert farm.lines("run/tasks.txt") == ["echo second"]


def test_a_run_with_a_live_master_takes_no_job_and_doctor_knows(farm):
    job = farm.launch("-n", 1, farm.tasks(f"echo > up; {until_file('go')}"))
    farm.until_lines("up", 1)
    assert "in use by another master" in submit(farm, "--resume", "tasks.txt", code=2).err
    out = farm.call("gruppetto", "doctor", "--out", "run", "--resume", code=1).out
    assert "PROBLEM: --out run is in use" in out and "job.sh" not in farm.names("run")
    farm.write("go", "")
    job.wait()


def test_status_follows_the_job_while_no_master_runs(farm):
    submit(farm, "-n", 1, farm.tasks("true"))
    assert farm.call("gruppetto", "status", "run").out == "queued: job 7 is PENDING (Priority)\n"
    for end in ("JobState=CANCELLED", ""):
        farm.write("job", end)
        assert "before the run began" in farm.call("gruppetto", "status", "run", "--watch").out
        assert status(farm) == "stopped"
    farm.call("bash", "run/job.sh")
    assert status(farm) == "finished"
    submit(farm, "--overwrite", "tasks.txt")
    assert status(farm) == "queued"


@pytest.mark.parametrize(
    "ending, task, code",
    [
        ("JobState=OUT_OF_MEMORY ExitCode=0:125", "true", 0),
        ("", "false", 1),  # Slurm has forgotten the job
    ],
)
def test_wait_takes_the_exit_code_from_the_run_where_slurm_has_none(farm, ending, task, code):
    farm.write("ending", ending)
    submit(farm, "--wait", farm.tasks(task), code=code)


def test_wait_finds_the_id_among_banners_and_asks_its_cluster(farm):
    farm.write("sbatch.answer", "-- Welcome; checking quota --\n7;moon\nHave a nice day\n")
    farm.write("ending", "JobState=FAILED ExitCode=5:0")
    assert submit(farm, "--wait", "--", "true", code=5).out.startswith("job 7\n")
    assert all("--clusters=moon" in line for line in farm.until_lines("scontrol.words", 1))


def test_variables_of_the_shell_or_of_another_job_do_not_spoil_the_job(farm):
    stale = {"SLURM_RESTART_COUNT": "2", "SLURM_TRES_PER_TASK": "cpu=2", "SBATCH_ERROR": "e"}
    kept = {"SBATCH_ACCOUNT": "a", "SBATCH_NO_REQUEUE": "1", "SBATCH_OUTPUT": "o"}
    farm.write("sbatch.help", "      --oom-kill-step[=0|1]   set the OOMKillStep behaviour")
    submit(farm, "true", ":::", "a", env={**IN_A_JOB, **stale, **kept})
    own = {"--requeue", "--open-mode=append", f"--output={farm.folder}/run/slurm.out"}
    assert {*own, "--oom-kill-step=0"} <= set(farm.lines("sbatch.words"))
    names = {line.split("=")[0] for line in farm.lines("sbatch.env")}
    assert names >= set(kept) and not names & set(stale)


@pytest.mark.parametrize(
    "flags, sizes",
    [
        ("-n 32 --sbatch=--gres=tmp:10G", "--ntasks=32"),
        ("-n 32 --sbatch=--nodes=2 --cpus-per-task 2", "--ntasks=32 --cpus-per-task=2"),
        ("-n 4 --gpus-per-task 1 --sbatch=--gres=tmp:1G", "--ntasks=4 --gpus-per-task=1"),
        ("-n 4 --gpus-per-task 1 --sbatch=--gres --sbatch=gpu:4", "--ntasks=4"),
        ("-n 32 --sbatch=-c32", ""),
        ("-n 32 --sbatch=--exclusive", ""),
        ("--sbatch=--nodes=2", ""),
    ],
)
def test_workers_size_the_job_unless_its_cpus_are_given(farm, flags, sizes):
    script = submit(farm, "--dry-run", *flags.split(), "true", ":::", "a").out
    assert re.findall(r"#SBATCH (--(?:ntasks|.pus-per-task|oom).*)", script) == sizes.split()


@pytest.mark.parametrize(
    "flags, env, complaint",
    [
        (["--sbatch=--array=1-3"], {}, "job array"),
        (["--sbatch=-a1-3"], {}, "job array"),
        ([], {"SBATCH_ARRAY_INX": "1-3"}, "SBATCH_ARRAY_INX"),
        (["--sbatch=--wrap=true"], {}, "--wrap"),
        (["--sbatch=-Q"], {}, "--quiet"),
        ([], {"APPTAINER_CONTAINER": "/a.sif"}, "inside the image /a.sif"),
    ],
)
def test_what_would_not_be_one_job_that_runs_the_script_is_refused(farm, flags, env, complaint):
    assert complaint in submit(farm, *flags, "--", "/bin/true", env=env, code=2).err
    assert not {"run", "job"} & set(farm.names("."))


def test_a_tasks_mpirun_stays_on_its_workers_cpus(farm):
    cpus = "grep Cpus_allowed_list /proc/self/status"
    both = f"touch $GRUPPETTO_WORKER; {until_file(1)}; {until_file(2)}"
    tasks = farm.tasks(*[f"{both}; {cpus}; {MPIRUN} -n 1 {cpus}"] * 2)
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    lines = farm.run("-n", 2, "--cpus-per-task", 1, tasks, env=as_root).out.splitlines()
    assert len(lines) == 4 and lines[0::2] == lines[1::2]
    assert len(set(lines)) == min(2, len(os.sched_getaffinity(0)))


def test_doctor_tries_a_run_and_leaves_nothing(farm):
    assert "a trial run of one task succeeded" in farm.call("gruppetto", "doctor").out
    out = farm.call("gruppetto", "doctor", "--exclude", os.uname().nodename, code=1).out
    assert "PROBLEM: a trial run" in out and "--exclude leaves no worker" in out
    assert not [name for name in os.listdir(farm.folder) if "gruppetto" in name]


def test_doctor_says_what_the_job_will_not_do(farm):
    farm.write("job", "JobState=RUNNING Requeue=0 BatchFlag=1")
    farm.write("slurm.config", "TaskPluginParam = OOMKillStep")
    env = {**IN_A_JOB, "SQUEUE_PARTITION": "other", "OMPI_MCA_pml": "ucx"}
    words = ["gruppetto", "doctor", "--requeue", "--out", "run", "--cpus-per-task", 3]
    out = farm.call(*words, env=env, code=1).out
    assert "refuse to requeue" in out and "--oom-kill-step=0" in out
    assert re.search(r"^ +1.* left$", out, re.M)
    assert re.search(r"^transport   (MPI|TCP), as ", out, re.M)


@needs("unshare", root=True)
def test_doctor_objects_where_the_launcher_is_srun(farm):
    farm.write("bin/srun", "#!/bin/sh\necho slurm 23.11.10")
    script = f"mount --bind bin/srun {MPIRUN} && exec gruppetto doctor"
    out = farm.call("unshare", "--mount", "sh", "-c", script, code=1).out
    assert re.search(r"PROBLEM: \S+ is srun", out) and "survive" not in out
