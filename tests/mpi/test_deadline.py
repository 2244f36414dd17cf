"""The deadline follows Slurm's, against real daemons."""

import time

import pytest

from cluster import Cluster
from harness import needs, until_file, wait_until

pytestmark = [pytest.mark.slurm, needs("slurmctld", "munged", "ip", root=True)]


@pytest.fixture
def cluster(farm):
    made = Cluster(farm, nodes=2, cpus=1)
    yield made
    print(*farm.lines("out"), sep="\n")
    made.close()


def start_job(farm, cluster, minutes, script="", flags=""):
    tasks = farm.tasks(*[f"echo >> log; {until_file('go')}"] * 2)
    script += f" exec gruppetto run --out run {flags} {tasks}"
    cluster.call("sbatch", "-N2", f"--time={minutes}", "-o", "out", "--wrap", script)
    farm.until_lines("log", 2)


def finish_without_a_restart(farm, cluster):
    farm.write("go", "")
    wait_until(lambda: cluster.state() in ("COMPLETED", "FAILED"))
    assert [attempt["outcome"] for attempt in farm.table("attempts")] == ["succeeded"] * 2


def test_a_limit_that_was_raised_outranks_the_jobs_environment(farm, cluster):
    start_job(farm, cluster, 10, "SLURM_JOB_END_TIME=$(($(date +%s) + 5))")
    time.sleep(6)
    finish_without_a_restart(farm, cluster)


def test_a_limit_that_is_cut_stops_the_run_in_good_order(farm, cluster):
    # Slurm's limits are whole minutes, so a stand-in tells of the cut.
    farm.write("squeue", "#!/bin/sh\n[ -e cut ] && echo 1 0:01 || echo 1 10:00\n")
    (farm.folder / "squeue").chmod(0o755)
    start_job(farm, cluster, 10, "PATH=$PWD:$PATH")
    farm.write("cut", "")
    wait_until(lambda: "stopping: the time is up" in "".join(farm.lines("out")))


def test_a_suspended_job_goes_on_where_it_was(farm, cluster):
    start_job(farm, cluster, 10, flags="--lost-after 5")
    cluster.call("scontrol", "suspend", 1)
    time.sleep(9)
    cluster.call("scontrol", "resume", 1)
    time.sleep(2)  # Slurm continues the nodes one by one
    finish_without_a_restart(farm, cluster)
