"""Programs that keep restart files of their own: a script, and the manual's LAMMPS and GROMACS."""

import os
import shutil
import signal

import pytest

from harness import SOURCE, name_of, needs, until_file, wait_until

NOTE = 'echo "${GRUPPETTO_RESTART:-0} $(cat {out}/state.* 2>/dev/null | xargs)" >> log'


def until_a_set_is_kept(farm):
    wait_until(lambda: farm.names("run/restart/1.kept/set"), "a whole set of restart files")


@pytest.mark.sanitized
def test_a_task_is_given_time_to_write_its_files_when_the_run_is_stopped(farm):
    save = "trap 'sleep 1.5; echo saved > {out}/state.a; exit 1' TERM"
    tasks = farm.tasks(
        f"{save}; {NOTE}; echo {{out}} >> paths; {until_file('go')} #: restart=state.*"
    )
    job = farm.launch("-n", 1, tasks)
    farm.until_lines("paths", 1)
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    farm.write("go", "")
    farm.call("gruppetto", "run", "run")
    assert farm.lines("log") == ["0 ", "1 saved"]
    assert len(set(farm.lines("paths"))) == 1
    assert farm.lines("run/results/1/state.a") == ["saved"]


def test_a_task_that_outstays_its_grace_is_killed(farm):
    tasks = farm.tasks(f"trap '' TERM; {NOTE}; {until_file('never')} #: restart=state.*")
    job = farm.launch("-n", 1, "--grace", "0.3", tasks)
    farm.until_lines("log", 1)
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    farm.until_no_process()


@pytest.mark.parametrize("end", ["crash", "retry"])
def test_a_torn_set_costs_one_interval(farm, end):
    whole = "echo one > {out}/state.a; echo one > {out}/state.b"
    tear = "exec 9> {out}/state.a; echo torn >&9; echo torn > {out}/state.c; touch torn"
    die = "kill -KILL $$" if end == "retry" else until_file("never")
    first = f"{whole}; {until_file('tear')}; {tear}; {die}"
    tasks = farm.tasks(f"{NOTE}; [ -e torn ] || {{ {first}; }} #: restart=state.* retries=1")
    job = farm.launch("-n", 1, tasks)
    until_a_set_is_kept(farm)
    farm.write("tear", "")
    if end == "crash":
        wait_until((farm.folder / "torn").exists)
        farm.kill_all()
        job = farm.start("gruppetto", "run", "run")
    job.wait()
    assert farm.lines("log") == ["0 ", "1 one one"]


@pytest.mark.parametrize("flags", [["-n", 1], ["--serial"]], ids=["farm", "serial"])
def test_a_file_that_is_held_open_counts_once_the_program_has_answered_the_stop(farm, flags):
    save = "trap 'sleep 0.2; echo saved >&9; exit 0' TERM"
    first = f"exec 9> {{out}}/state.a; {save}; touch open; {until_file('never')}"
    job = farm.launch(
        *flags, farm.tasks(f"{NOTE}; [ -e open ] || {{ {first}; }} #: restart=state.*")
    )
    wait_until((farm.folder / "open").exists)
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    farm.call("gruppetto", "run", "run", "-n", 2)
    assert farm.lines("log") == ["0 ", "1 saved"]
    assert len(farm.table("workers")) == 2


def test_a_program_outlives_the_tee_that_reads_its_output(farm):
    save = "trap 'sleep 0.2; echo saving; echo saved > {out}/state.a; exit' TERM"
    first = (
        f"({save}; until [ -s screen ]; do echo; sleep 0.02; done; touch up; {until_file('never')})"
    )
    task = f"{NOTE}; [ -e up ] || {first} | tee screen #: restart=state.*"
    job = farm.launch("-n", 1, farm.tasks(task))
    wait_until((farm.folder / "up").exists)
    job.process.send_signal(signal.SIGTERM)
    job.wait(75)
    farm.call("gruppetto", "run", "run")
    assert farm.lines("log") == ["0 ", "1 saved"]


@pytest.mark.parametrize("cause", ["files", "other"])
def test_files_that_make_the_next_attempt_fail_give_way_to_the_set_before(farm, cause):
    first = f"echo one > {{out}}/state.a; {until_file('tear')}; echo torn > {{out}}/state.a; exit 1"
    again = "grep -q one {out}/state.a" if cause == "files" else "test -e mended"
    task = f'{NOTE}; if [ "$GRUPPETTO_RESTART" ]; then {again}; else {first}; fi'
    job = farm.launch("-n", 1, farm.tasks(f"{task} #: restart=state.* retries=1"))
    until_a_set_is_kept(farm)
    farm.write("tear", "")
    job.wait(int(cause == "other"))
    assert farm.lines("log") == ["0 ", "1 torn", "1 one"]
    if cause == "other":
        farm.write("mended", "")
        farm.call("gruppetto", "run", "run")
        assert farm.lines("log")[3:] == ["1 torn"]


def test_a_changed_task_does_not_get_the_files_of_the_old_one(farm):
    def task(version):
        work = f"{NOTE}; echo {version} > {{out}}/state.a; exit 1"
        return farm.tasks(f"{work} #: name=sim restart=state.*")

    for version in ["old", "old", "new"]:
        farm.run("-n", 1, "--resume", task(version), code=1)
    assert farm.lines("log") == ["0 ", "1 old", "0 "]


class Lammps:
    program = "lmp"
    steps = 6000
    task = (
        "lmp -in melt.in -var out {out} -var temperature 3 -var steps 6000 -log {out}/log"
        " #: restart=melt.restart"
    )

    def prepare(self, farm):
        pass

    def check(self, farm):
        rows = [line.split() for line in farm.lines("run/results/1/log")]
        thermo = [(int(r[0]), float(r[2])) for r in rows if len(r) == 3 and r[0].isdigit()]
        assert thermo[0][0] > 0 and thermo[-1][0] == self.steps
        # The crystal's own -6.773 for each atom, and 3/2 of the temperature.
        assert all(energy == pytest.approx(-2.28, abs=0.03) for _, energy in thermo)
        assert "864 atoms" in farm.lines("run/results/1/melt.data")


class Gromacs:
    program = "gmx"
    mdrun = "gmx mdrun -s water.tpr -nt 1 -reprod"
    task = f"{mdrun} -deffnm {{out}}/md -cpi {{out}}/md.cpt -cpt 0.005 #: restart=md.cpt"
    undisturbed = None

    def prepare(self, farm):
        box = "/usr/share/gromacs/top/spc216.gro"
        farm.call(*f"gmx grompp -f water.mdp -p water.top -c {box} -o water.tpr".split())
        if Gromacs.undisturbed is None:
            farm.call(*self.mdrun.split(), "-deffnm", "alone")
            Gromacs.undisturbed = farm.lines("alone.gro")

    def check(self, farm):
        log = "\n".join(farm.lines("run/results/1/md.log"))
        assert "Restarting from checkpoint, appending to previous log file" in log
        assert farm.lines("run/results/1/md.gro") == self.undisturbed


@pytest.fixture(
    params=[pytest.param(code(), marks=needs(code.program)) for code in (Lammps, Gromacs)],
    ids=["lammps", "gromacs"],
)
def code(farm, request):
    shutil.copytree(SOURCE / "apps/examples/restart", farm.folder, dirs_exist_ok=True)
    request.param.prepare(farm)
    farm.tasks(request.param.task)
    return request.param


@pytest.mark.heavy
@pytest.mark.parametrize("fault", ["time limit", "lost node", "retry"])
def test_a_real_code_goes_on_after(farm, code, fault):
    job = farm.launch("-n", 1, "--retries", int(fault == "retry"), "tasks.txt")
    until_a_set_is_kept(farm)
    if fault == "retry":
        programs = [pid for pid in farm.processes() if name_of(pid) == code.program]
        os.kill(min(programs), signal.SIGKILL)
    elif fault == "lost node":
        farm.kill_all()
    else:
        job.process.send_signal(signal.SIGTERM)
        job.wait(75)
    if fault != "retry":
        job = farm.start("gruppetto", "run", "run")
    job.wait()
    code.check(farm)


@pytest.mark.alone
def test_a_real_code_moves_off_a_slow_worker(farm, code):
    farm.run("-n", 3, "--inject", "slow:1:8@0.7", farm.tasks(code.task, code.task))
    attempts = [row for row in farm.table("attempts") if row["task"] == 1]
    assert [(row["worker"] == 1, row["outcome"]) for row in attempts] == [
        (True, "saved"),
        (False, "succeeded"),
    ]
    code.check(farm)
