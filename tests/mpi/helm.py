"""Steers a run through the commands that a user has."""

from harness import mpirun, wait_until

STARTS = {"bare": ([], ["-n", 2]), "mpirun": (mpirun(3), []), "serial": ([], ["--serial"])}
KEEP_SAVING = (
    "c=$GRUPPETTO_CHECKPOINT; while echo 1 > $c.new; do mv $c.new $c; touch saved; sleep 0.02; done"
)


class Helm:
    def __init__(self, farm):
        self.farm = farm

    def ask(self, verb, *arguments, **settings):
        return self.farm.call("gruppetto", verb, "run", *arguments, **settings)

    def add(self, command, *flags, **settings):
        return self.ask("add", *flags, "--", command, **settings)

    def state(self, task):
        return self.ask("status", task).out.strip()

    def until(self, task, state):
        wait_until(lambda: self.state(task) == state, f"task {task} to be {state}")

    def launch(self, *arguments, start=(), env=None):
        job = self.farm.start(*start, "gruppetto", "run", "--out", "run", *arguments, env=env)
        return job.until_said("the run is in")

    def open(self, *flags, env=None):
        return self.launch("-n", 2, "--open", *flags, env=env)

    def close(self, job, code=0):
        self.ask("close")
        return job.wait(code)

    def statuses(self):
        return [row["status"] for row in self.farm.table("tasks")]

    def master(self):
        return self.farm.rank(0)
