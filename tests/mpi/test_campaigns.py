"""Several jobs on one run, whose masters follow each other. Each job has one node of two CPUs."""

import os
import signal
from contextlib import closing

import pytest

from cluster import SANDBOX, Cluster
from harness import needs, wait_until
from nodes import HELD, numbers, starts, tasks_started
from test_checkpoints import check_counting
from test_slurm import cluster, log  # noqa: F401

pytestmark = [pytest.mark.slurm, needs("slurmctld", "munged", "ip", root=True)]


class Campaign:
    def __init__(self, farm, slurm):
        self.farm, self.slurm = farm, slurm

    def submit(self, *arguments, jobs=3, sbatch=(), **settings):
        sizes = [f"--sbatch={word}" for word in ("--nodes=1", "--exclusive", *sbatch)]
        words = ["gruppetto", "submit", "--out", "run", "--jobs", jobs, *sizes, *arguments]
        return self.slurm.call(*words, **settings)

    def masters(self):
        """The process of each job's master, whether it is at work or stands by."""
        return {
            int(env["SLURM_JOB_ID"]): pid
            for pid, env in self.farm.processes().items()
            if "GRUPPETTO_PARTY" in env
        }

    def masters_job(self):
        def holder():
            claims = [path.read_bytes() for path in (self.farm.folder / "run").glob("writer.*")]
            # A claim ends in its job's id, which has one digit here, an inode and a tenure.
            return len(claims) == 1 and len(claims[0]) > 10 and int(claims[0][-10:-9])

        return wait_until(holder, "a master")

    def host_of(self, job):
        return self.slurm.call("squeue", "-h", "-j", job, "-o", "%N").out.strip()

    def queue(self):
        return self.slurm.call("squeue", "-h", "-o", "%i %T").out.splitlines()

    def wait(self, code=0):
        self.slurm.call("gruppetto", "wait", "run", code=code)
        wait_until(lambda: not self.queue(), "an empty queue")


@pytest.fixture
def campaign(farm, cluster):  # noqa: F811
    return Campaign(farm, cluster)


def started_on(farm, host):
    return [int(row[0]) for row in starts(farm, 6)[:6] if row[3] == host]


def test_three_jobs_finish_though_the_masters_is_cancelled_and_another_runs_out_of_time(
    farm, campaign
):
    # Its output is stored in two pieces, one under each master.
    task = f"head -c 1100000 /dev/zero; echo > {{out}}/first; {HELD}; echo > {{out}}/last"
    tasks = farm.tasks(*[task] * 12)
    assert campaign.submit(tasks, sbatch=["--time=10"]).out.startswith("job 1\njob 2\njob 3\n")
    starts(farm, 6)
    first = campaign.masters_job()
    again = started_on(farm, campaign.host_of(first))
    campaign.slurm.call("scancel", first)
    wait_until(lambda: log(farm).count("2 attempts of the last session go on") == 2)

    second = campaign.masters_job()
    (other,) = {1, 2, 3} - {first, second}
    again += started_on(farm, campaign.host_of(other))
    campaign.slurm.call("scontrol", "update", f"JobId={other}", "TimeLimit=1")
    wait_until(lambda: "leaves: its time is up" in log(farm))
    wait_until(lambda: f"{other} RUNNING" not in campaign.queue())
    farm.write("go", "")
    campaign.wait()

    assert farm.output() == "".join("\0" * 1100000 + f"{task}\n" for task in range(1, 13))
    assert all(farm.names(f"run/results/{task}") == ["first", "last"] for task in range(1, 13))
    assert tasks_started(farm) == sorted([*range(1, 13), *again])
    assert [session["slurm_job"] for session in farm.table("sessions")] == [str(first), str(second)]
    assert farm.report()["workers_lost"] == 0 and "attempts" not in farm.names("run")


def test_jobs_are_renewed_while_work_remains_and_failures_stand(farm, campaign):
    tasks = farm.tasks("echo >> broken; false", *["sleep 1; echo $GRUPPETTO_TASK"] * 30)
    campaign.submit("--walltime", 5, tasks, jobs=2)
    campaign.wait(1)
    assert farm.output().split() == numbers(31)[1:] and len(farm.lines("broken")) == 1
    assert log(farm).count("the job is requeued to go on") >= 2


@pytest.mark.parametrize("fault", ["master killed", "host crashes"])
def test_tasks_that_end_while_there_is_no_master_do_not_run_again(farm, campaign, fault):
    campaign.submit("--lost-after", 20, farm.tasks(*[HELD] * 9))
    starts(farm, 6)
    first = campaign.masters_job()
    host, master = campaign.host_of(first), campaign.masters()[first]
    os.kill(master, signal.SIGSTOP)
    farm.write("go", "")
    wait_until(lambda: not any("GRUPPETTO_TASK" in env for env in farm.processes().values()))
    if fault == "master killed":
        os.kill(master, signal.SIGKILL)
    else:
        campaign.slurm.call(SANDBOX, "crash", host)
    wait_until(lambda: "exit" in farm.names("run/jobs"))
    again = started_on(farm, host) if fault == "host crashes" else []
    assert tasks_started(farm) == sorted([*range(1, 10), *again])
    assert farm.output().split() == numbers(9) and farm.lines("run/jobs/exit") == ["0"]


def test_a_linked_program_goes_on_under_the_next_master(farm, campaign):
    campaign.submit("--", "kernels", "counting", 6, 300, "files")
    farm.until_lines("who", 6)
    wait_until(lambda: len(farm.names("run/checkpoints")) == 6)
    campaign.slurm.call("scancel", "--batch", "--signal=USR1", campaign.masters_job())
    campaign.wait()
    results = [line for line in farm.lines("run/slurm.out") if not line.startswith("gruppetto")]
    check_counting(farm, " ".join(results), 6, 300)
    assert len(farm.lines("log")) == 6 * 300 and len(farm.lines("who")) == 8
    assert len(farm.table("sessions")) == 2


def test_a_job_with_nothing_to_do_rests_until_there_is_and_waiting_ones_are_cancelled(
    farm, campaign
):
    env = {"GRUPPETTO_TEST_IDLE_SECONDS": "1"}
    campaign.submit("--", "kernels", "two-phases", 4, jobs=2, env=env)
    wait_until(lambda: "waits in the queue" in log(farm))
    wait_until(lambda: any("PENDING" in line for line in campaign.queue()))
    farm.write("second", "")
    farm.until_lines("who", 4)
    assert "is needed again" in log(farm)
    farm.write("go", "")
    campaign.wait()

    campaign.submit("--overwrite", "true", ":::", 1, jobs=3, sbatch=["--nodelist=n1"])
    campaign.wait()
    assert log(farm).count("is no longer needed, and is cancelled") == 2


def test_a_job_that_is_ending_anyway_is_not_said_to_be_cancelled(farm):
    # Slurm shows a job as COMPLETING for as long as its epilog runs.
    epilog = farm.folder / farm.write("epilog", "#!/bin/sh\nexec /bin/sleep 1000\n")
    epilog.chmod(0o755)
    with closing(Cluster(farm, conf=f"Epilog={epilog}")) as slurm:
        campaign = Campaign(farm, slurm)
        campaign.submit(farm.tasks(*[HELD] * 4), jobs=2)
        starts(farm, 4)
        master = campaign.masters_job()
        (other,) = {1, 2} - {master}
        slurm.call("scancel", other)
        wait_until(lambda: slurm.state(other) == "COMPLETING")
        farm.write("go", "")
        wait_until(lambda: slurm.state(master) == "COMPLETING")
    assert "4 of 4 tasks succeeded" in log(farm) and "no longer needed" not in log(farm)


def test_a_resting_job_comes_back_when_the_masters_is_killed_outright(farm, campaign):
    env = {"GRUPPETTO_TEST_IDLE_SECONDS": "1"}
    campaign.submit("--", "kernels", "two-phases", 1, jobs=2, env=env)
    wait_until(lambda: "Dependency" in campaign.slurm.call("squeue", "-h", "-o", "%r").out)
    campaign.slurm.call("scancel", "--full", "--signal=KILL", campaign.masters_job())
    farm.write("second", ""), farm.write("go", "")
    campaign.wait()
    assert len(farm.table("sessions")) == 2


def test_jobs_whose_nodes_are_refused_are_given_up(farm, campaign):
    campaign.submit("--exclude", "n1", "true", ":::", 1, jobs=2, sbatch=["--nodelist=n1"])
    campaign.wait(2)
    assert log(farm).count("has failed 3 times in a row, and is not requeued") == 2


def test_jobs_whose_program_keeps_crashing_are_given_up(farm, campaign):
    campaign.submit("--", "kernels", "master-crashes", jobs=2)
    campaign.wait(70)
    assert log(farm).count("has failed 3 times in a row, and is not requeued") == 2

    campaign.submit("--overwrite", "--", "kernels", "master-crashes", "late", jobs=2)
    campaign.wait(70)
    assert len(farm.table("sessions")) == 1


def test_a_campaign_ends_for_good_when_all_its_jobs_are_cancelled(farm, campaign):
    campaign.submit(farm.tasks("true", *[HELD] * 6))
    starts(farm, 6)
    assert "in use by job" in campaign.submit("--resume", "tasks.txt", code=2).err
    assert campaign.slurm.call("gruppetto", "status", "run").out.startswith("running")
    campaign.slurm.call("scancel", 1, 2, 3)
    campaign.wait(75)
    assert (farm.report()["succeeded"], farm.report()["failed"]) == (1, 0)
    farm.write("go", "")
    campaign.submit("--resume", "tasks.txt", jobs=2)
    campaign.wait()
    assert farm.output().split() == numbers(7)[1:] and "attempts" not in farm.names("run")
