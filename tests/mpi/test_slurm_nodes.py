"""Lost nodes and joining allocations, on real Slurm daemons with a network namespace each."""

import os
import signal

import pytest

from cluster import SANDBOX
from harness import MPIRUN, OPEN_MPI_4, needs, wait_until
from nodes import HELD, actions, agent_of, keeper_of, numbers, starts, tasks_started
from test_joining import FRAGILE
from test_slurm import cluster, hosts, log  # noqa: F401

pytestmark = [pytest.mark.slurm, needs("slurmctld", "munged", "ip", root=True)]

# Flags, variables, and the transport that `doctor` names.
STARTS = {
    "auto": ([], "", "MPI" if OPEN_MPI_4 else "TCP"),
    "tcp": (["--transport", "tcp"], "", "TCP"),
    "srun alone": ([], "", "TCP"),
    **({name: ([], FRAGILE[name], "TCP") for name in FRAGILE} if OPEN_MPI_4 else {}),
}
# Each fault is met under both transports, and the other starts differ only in the choice.
EVERY_CASE = "GRUPPETTO_EVERY_CASE" in os.environ
CASES = [
    (start, fault)
    for start in STARTS
    for fault in ("worker", "agent", "crash", "cut")
    if start in ("auto", "tcp") or fault == "crash" or EVERY_CASE
]


def cable(cluster, node, state):  # noqa: F811
    cluster.call("ip", "link", "set", f"to-{node}", state)


@pytest.mark.parametrize("start, fault", CASES)
def test_a_job_survives(farm, cluster, start, fault):  # noqa: F811
    flags, variables, transport = STARTS[start]
    env = dict(setting.split("=") for setting in variables.split())
    if start == "srun alone":
        cluster.call("mount", "--bind", "/dev/null", os.path.realpath(MPIRUN))
    if fault == "crash":
        doctor = cluster.call("salloc", "-N3", "gruppetto", "doctor", *flags, env=env).out
        assert f"transport   {transport}, as" in doctor and "survives a crashed" in doctor
    job = cluster.submit("--lost-after", 3, *flags, farm.tasks(*[HELD] * 9), env=env)
    starts(farm, 6)
    if fault in ("worker", "agent"):
        os.kill((keeper_of if fault == "worker" else agent_of)(farm, 5), signal.SIGKILL)
    else:
        cluster.call(SANDBOX, fault, "n3")
    wait_until(lambda: "is lost" in log(farm))
    if fault == "agent":
        starts(farm, 8)
    if fault in ("crash", "cut"):
        wait_until(lambda: "down" in cluster.call("sinfo", "-h", "-n", "n3", "-o", "%t").out)
    farm.write("go", "")
    job.wait()
    assert farm.output().split() == numbers(9) and len(farm.table("sessions")) == 1
    assert actions(farm, "lost") == ([5] if fault == "worker" else [5, 6])
    assert actions(farm, "restart") == ([5, 6] if fault == "agent" else [])


PATIENT_SLURM = pytest.mark.parametrize("cluster", [{"conf": "SlurmdTimeout=300"}], indirect=True)


@PATIENT_SLURM
@pytest.mark.parametrize("transport", ["auto", "tcp"])
def test_a_node_comes_back_after_a_cut_that_outlasts_its_agent(farm, cluster, transport):  # noqa
    job = cluster.submit("--lost-after", 2, "--transport", transport, farm.tasks(*[HELD] * 8))
    starts(farm, 6)
    agent = agent_of(farm, 5)
    cable(cluster, "n3", "down")
    wait_until(lambda: agent not in farm.processes(), "the agent to give up")
    cable(cluster, "n3", "up")
    assert sorted(row[1] for row in starts(farm, 8)[6:]) == ["5", "6"]
    farm.write("go", "")
    job.wait()
    assert farm.output().split() == numbers(8) and set(actions(farm, "rejoin")) == {5, 6}


@PATIENT_SLURM
def test_a_node_finds_another_route_and_its_tasks_go_on(farm, cluster):  # noqa: F811
    # A second network, and an address on the master's host to which no route leads.
    cluster.call(
        "ip", "link", "add", "ib0", "netns", "n1", "type", "veth", "peer", "ib0", "netns", "n3"
    )
    for node, address in (("n1", "10.88.0.1/24"), ("n3", "10.88.0.3/24"), ("n1", "10.99.0.1/24")):
        cluster.call("ip", "-n", node, "address", "add", address, "dev", "ib0")
        cluster.call("ip", "-n", node, "link", "set", "ib0", "up")
    ticking = HELD.replace("until", "while [ ! -e go ] && seq 999 >&2; do sleep 0.1; done; until")
    job = cluster.submit("--lost-after", 60, "--transport", "tcp", farm.tasks(*[ticking] * 6))
    starts(farm, 6)

    def connected(network):
        listing = cluster.call("ip", "netns", "exec", "n3", "ss", "-Htnp", "dst", network).out
        return any("ESTAB" in line and "gruppetto" in line for line in listing.splitlines())

    for device, other in (("eth0", "10.88.0.1"), ("ib0", "10.77.0.1")):
        cluster.call("ip", "-n", "n3", "link", "set", device, "down")
        wait_until(lambda: connected(other), f"a connection to {other}")
        cluster.call("ip", "-n", "n3", "link", "set", device, "up")
    farm.write("go", "")
    job.wait()
    assert tasks_started(farm) == list(range(1, 7)) and farm.output().split() == numbers(6)


def test_interface_names_the_only_one_to_listen_on(farm, cluster):  # noqa: F811
    words = ["--nodelist=n1", "-n1", "gruppetto", "run", "--out", "run", "--interface", "lo"]
    job = cluster.start("salloc", *words, farm.tasks(HELD, HELD))
    starts(farm, 1)
    refused = cluster.call("gruppetto", "join", "run", "-n", 1, code=75)
    assert "listens on no address that this host could use" in refused.err
    farm.write("go", "")
    job.wait()


@pytest.mark.parametrize("how", ["sbatch", "salloc"])
def test_a_second_allocation_joins_with_all_its_nodes_and_leaves_as_a_whole(
    farm, cluster, how  # noqa: F811
):
    task = f"echo $SLURM_JOB_ID $SLURMD_NODENAME >> jobs; {HELD}"
    job = cluster.submit(farm.tasks(*[task] * 9), sbatch=["--nodes=1"])
    starts(farm, 2)
    size = ["--nodes=2", "--exclusive"]
    if how == "sbatch":
        guest = cluster.start("sbatch", "--wait", *size, "--wrap", "exec gruppetto join run")
    else:
        guest = cluster.start("salloc", *size, "env", "RELAY=1", "gruppetto", "join", "run")
    starts(farm, 6)
    assert sorted(farm.lines("jobs")) == sorted(["1 n1", "2 n2", "2 n3"] * 2)
    if how == "sbatch":
        cluster.call("scancel", "--batch", "--signal=TERM", 2)
    else:
        os.kill(min(pid for pid, env in farm.processes().items() if "RELAY" in env), signal.SIGTERM)
    guest.wait()
    farm.write("go", "")
    job.wait()
    assert farm.output().split() == numbers(9) and actions(farm, "leave") == [3, 4, 5, 6]
    assert sorted(hosts(farm)) == ["n1", "n1", "n2", "n2", "n3", "n3"]
    assert farm.report()["workers_lost"] == 0
