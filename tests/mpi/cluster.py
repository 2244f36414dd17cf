"""A private Slurm cluster from slurm/sandbox.sh, on a network of its own."""

import math
import os
import signal
import time

from harness import SOURCE, wait_until

SANDBOX = SOURCE / "slurm/sandbox.sh"


class Cluster:
    """Runs commands on its login host, in the farm's folder."""

    def __init__(self, farm, nodes=3, cpus=2, gpus="", conf=""):
        self._farm = farm
        env = {"SANDBOX_CPUS": str(cpus), "SANDBOX_GPUS": gpus, "SANDBOX_CONF": conf}
        idle = "exec env LOGIN_SHELL=1 sleep infinity"
        self._sandbox = farm.start(SANDBOX, "run", nodes, "sh", "-c", idle, env=env)

        def login_shell():
            assert self._sandbox.process.poll() is None, self._sandbox.err
            return [(p, env) for p, env in farm.processes().items() if "LOGIN_SHELL" in env]

        ((self._pid, self._env),) = wait_until(login_shell, "the cluster")

    def start(self, *words, env=None, **settings):
        enter = ["nsenter", "-t", self._pid, "--net", "--mount", "--uts", "--pid", "--wd"]
        return self._farm.start(*enter, *words, env={**self._env, **(env or {})}, **settings)

    def call(self, *words, code=0, **settings):
        return self.start(*words, **settings).wait(code)

    def submit(self, *arguments, sbatch=(), **settings):
        """`gruppetto submit --wait --out run` on all three nodes, as job 1 if it is the first."""
        sizes = [f"--sbatch={word}" for word in ("--nodes=3", "--exclusive", *sbatch)]
        words = ["gruppetto", "submit", "--wait", "--out", "run", *sizes, *arguments]
        return self.start(*words, **settings)

    def until(self, condition, job=1):
        """Meanwhile it cuts short the two minutes for which Slurm may hold a requeued job."""
        hurried = -math.inf

        def check():
            nonlocal hurried
            if time.monotonic() > hurried + 5 and self.state(job) == "PENDING":
                # Slurm fails a job that starts again in the second in which it was requeued.
                self.call("scontrol", "update", f"JobId={job}", "StartTime=now+2", code=None)
                hurried = time.monotonic()
            time.sleep(0.2)
            return condition()

        wait_until(check)

    def state(self, job=1):
        return self.call(
            "squeue", "-h", "--states=all", "-j", job, "-o", "%T", code=None
        ).out.strip()

    def close(self):
        os.kill(self._pid, signal.SIGKILL)
        self._sandbox.wait(None)
