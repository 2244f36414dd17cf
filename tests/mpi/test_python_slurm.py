"""An Executor against real Slurm daemons, on three nodes of two CPUs."""

import sys

import pytest

from cluster import SANDBOX, Cluster
from harness import needs, needs_python
from scripts import script

pytestmark = [
    pytest.mark.slurm,
    needs("slurmctld", "munged", "ip", root=True),
    needs_python("cloudpickle"),
]
EVERYWHERE = """
    import socket
    def meet(name):
        note(name)
        until(lambda: len(lines(name)) >= 6)
        return socket.gethostname()
    with Executor() as first, Executor() as second:
        for farm in first, second:
            futures = [farm.submit(meet, f"met-{id(farm)}-{os.getpid()}") for _ in range(6)]
            print(*sorted(future.result() for future in futures))
    """
ALL_HOSTS = ["n1 n1 n2 n2 n3 n3"] * 2


@pytest.fixture
def cluster(farm):
    made = Cluster(farm)
    yield made
    print(*farm.lines("run/slurm.out"), sep="\n")
    made.close()


def log(farm):
    return "\n".join(farm.lines("run/slurm.out"))


def submit(farm, cluster, source, *flags):
    return cluster.submit(*flags, "--", sys.executable, farm.write("script.py", script(source)))


def test_it_takes_the_whole_allocation_of_sbatch_and_salloc_and_refuses_ranks(farm, cluster):
    python = [sys.executable, farm.write("script.py", script(EVERYWHERE))]
    size = ["-N3", "--exclusive"]
    cluster.call("sbatch", "--wait", "-o", "out", "-e", "err", *size, "--wrap", " ".join(python))
    assert farm.lines("out") == ALL_HOSTS
    assert cluster.call("salloc", *size, *python).out.splitlines() == ALL_HOSTS
    for mpi in "none", "pmi2":
        job = cluster.call("srun", f"--mpi={mpi}", "-N2", "-n2", *python, code=None)
        assert job.code != 0 and "started as 2 ranks" in job.err


def test_submit_requeues_and_resumes_until_the_script_ends(farm, cluster):
    job = submit(
        farm,
        cluster,
        """
        class Diverged(Exception): pass
        def diverge():
            note("diverged")
            raise Diverged
        def work(n):
            time.sleep(0 if n < 6 or "SLURM_RESTART_COUNT" in os.environ else 999)
            note("done", n)
            return n
        with Executor() as farm:
            raised(Diverged, farm.submit(diverge).result)
        with Executor() as farm:
            note("sum", sum(farm.map(work, range(12))))
        """,
        "--walltime",
        8,
    )
    cluster.until(job.has_ended)
    job.wait()
    assert farm.lines("sum") == ["66"] and sorted(map(int, farm.lines("done"))) == list(range(12))
    assert len(farm.lines("diverged")) == 1 and "the job is requeued to go on" in log(farm)
    assert len(farm.table("sessions", "run-phase2")) == 2


def test_a_cancelled_job_writes_its_record_and_is_not_requeued(farm, cluster):
    job = submit(farm, cluster, "list(Executor().map(hold, ['held'] * 6))")
    farm.until_lines("held.started", 6)
    cluster.call("scancel", 1)
    job.wait(75)
    assert "not requeued: it was cancelled" in log(farm) and cluster.state() == "CANCELLED"
    assert [task["status"] for task in farm.table("tasks")] == ["unfinished"] * 6


def test_another_job_joins_and_a_lost_node_costs_no_task(farm, cluster):
    source = """
        import socket
        def work(_):
            note("hosts", socket.gethostname())
            until_file("go")
            return 1
        with Executor(out="run", lost_after=2) as farm:
            note("sum", sum(farm.map(work, range(12))))
        """
    farm.write("script.py", script(source))
    sbatch = ["sbatch", "--wait", "--exclusive", "--no-kill", "-o", "out-%j"]
    job = cluster.start(*sbatch, "-N2", "--wrap", f"{sys.executable} script.py")
    farm.until_lines("hosts", 4)
    guest = cluster.start(*sbatch, "--wrap", "gruppetto join run")
    assert set(farm.until_lines("hosts", 6)) == {"n1", "n2", "n3"}
    cluster.call(SANDBOX, "crash", "n2")
    farm.write("go", "")
    job.wait(None), guest.wait()
    assert farm.lines("sum") == ["12"]
