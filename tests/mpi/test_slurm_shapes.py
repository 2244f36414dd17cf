"""Tasks with shapes, and campaigns of several steps, on real Slurm daemons."""

import pytest

from cluster import SANDBOX
from harness import SOURCE, needs, until_file, wait_until
from test_campaigns import Campaign
from test_slurm import cluster, log  # noqa: F401

pytestmark = [pytest.mark.slurm, needs("slurmctld", "munged", "ip", root=True)]

SAY_HOST = "{mpirun} sh -c 'hostname >> log; %s; exec mpi_hello'"


@pytest.mark.parametrize("transport", ["auto", "tcp"])
def test_an_mpi_program_spans_nodes_beside_other_tasks(farm, cluster, transport):  # noqa: F811
    wide = f"{SAY_HOST % until_file('go')}; {{mpirun}} mpi_hello #: name=wide ranks=5"
    # Either may start first, so each holds its CPUs until all six are in use.
    job = cluster.submit(
        "--transport", transport, farm.tasks(wide, f"hostname >> log; {until_file('go')}")
    )
    farm.until_lines("log", 6)
    farm.write("go", "")
    job.wait()
    assert sorted(farm.lines("log")) == ["n1", "n1", "n2", "n2", "n3", "n3"]
    assert sorted(farm.output("wide").splitlines()) == sorted(
        2 * [f"rank {rank} of 5" for rank in range(5)]
    )
    assert [row["cpus"] for row in farm.table("attempts") if row["name"] == "wide"] == [5]


def test_losing_a_node_of_an_mpi_program_costs_one_attempt(farm, cluster):  # noqa: F811
    job = cluster.submit("--lost-after", 3, farm.tasks(f"{SAY_HOST % until_file('go')} #: ranks=4"))
    first = set(farm.until_lines("log", 4))
    victim = max(first)
    cluster.call(SANDBOX, "crash", victim)
    second = set(farm.until_lines("log", 8)[4:])
    farm.write("go", "")
    job.wait()
    assert second == {"n1", "n2", "n3"} - {victim}
    assert [row["outcome"] for row in farm.table("attempts")] == ["lost", "succeeded"]
    assert farm.output().count("of 4") == 4


def test_a_task_with_restart_files_outlasts_its_node(farm, cluster):  # noqa: F811
    work = "echo $(hostname) $(cat {out}/state) >> log; echo half > {out}/state"
    tasks = farm.tasks(f"{work}; {until_file('go')} #: restart=state")
    job = cluster.submit("--lost-after", 3, "--exclude", "n1", tasks)
    wait_until(lambda: farm.names("run/restart/1.kept/set"))
    (first,) = farm.lines("log")
    cluster.call(SANDBOX, "crash", first)
    host, state = farm.until_lines("log", 2)[1].split()
    farm.write("go", "")
    job.wait()
    assert host != first and state == "half"


def test_a_shape_that_no_node_of_the_job_holds_is_refused(farm, cluster):  # noqa: F811
    job = cluster.submit(farm.tasks("touch started", "true #: cpus=3")).wait(2)
    assert "tasks.txt, line 2" in job.err + log(farm) and not (farm.folder / "started").exists()


@pytest.mark.parametrize("cluster", [{"cpus": 4, "gpus": "1 1 2"}], indirect=True)
def test_submit_asks_for_nodes_that_fit(farm, cluster):  # noqa: F811
    submit = ["gruppetto", "submit", "--wait", "--overwrite", "--out", "run"]
    say = "echo $(hostname) $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES #: cpus=3 gpus=2 mem=1G"
    cluster.call(*submit, farm.tasks("true", say))
    assert farm.output() == "n3 3 0,1\n"
    cluster.call(*submit, farm.tasks("{mpirun} mpi_hello #: ranks=3 cpus=3"))
    assert farm.output().count("of 3") == 3
    cluster.call(*submit, "-n", 6, farm.tasks("true #: cpus=4"))
    assert len(farm.table("workers")) == 8
    shares = cluster.call(*submit, "--dry-run", "-n", 4, farm.tasks("true #: gpus=0.25")).out
    assert "--ntasks=1\n" in shares and "--gpus-per-node=1\n" in shares


def test_submit_asks_for_a_range_of_memory_up_to_the_largest_node(farm, cluster):  # noqa: F811
    farm.write("sinfo", "#!/bin/sh\necho 8000; echo 16000\n")
    (farm.folder / "sinfo").chmod(0o755)
    submit = 'PATH=$PWD:$PATH gruppetto submit --dry-run --mem-per-task "$0" echo ::: 1'
    for memory, megabytes in [("2G", 2048), ("1G..4G", 4096), ("1G..900G", 16000)]:
        assert f"--mem={megabytes}\n" in cluster.call("sh", "-c", submit, memory).out


def test_a_graph_goes_on_under_the_master_of_another_job(farm, cluster):  # noqa: F811
    held = f"echo $GRUPPETTO_TASK >> log; {until_file('go')}; echo $GRUPPETTO_TASK > {{out}}/n"
    tasks = farm.tasks(
        "true {out} #: name=first",
        *[f"{held} #: name=fit-{n} after=first cpus=2" for n in range(2)],
        "for each in {in}; do cat $each/n; done #: name=merge after=fit-*",
    )
    submit = ["gruppetto", "submit", "--out", "run", "--jobs", 2, "--sbatch=--exclusive"]
    cluster.call(*submit, tasks)
    farm.until_lines("log", 2)
    cluster.call("scancel", Campaign(farm, cluster).masters_job())
    wait_until(lambda: "1 attempt of the last session goes on" in log(farm))
    farm.write("go", "")
    cluster.call("gruppetto", "wait", "run")
    assert farm.output("merge") == "2\n3\n" and len(farm.table("sessions")) == 2


@needs("hmmsearch")
def test_a_mended_sample_of_the_hmmer_campaign_alone_runs_again(farm, cluster):  # noqa: F811
    cluster.call(SOURCE / "apps/examples/hmmer.sh", "--slurm", "search")
    sessions = farm.table("sessions", "search/run")
    assert [session["slurm_job"] for session in sessions] == ["1", "2"]
    attempts = farm.table("attempts", "search/run")
    again = [row["name"] for row in attempts if row["session"] == sessions[1]["session"]]
    assert again == ["build-kinase", "search-kinase", "merge"]
    assert any("Pkinase" in line for line in farm.lines("search/merged/hits"))
