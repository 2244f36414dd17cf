"""Starts real farms in a scratch folder, and finds the processes that belong to them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
import uuid
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import h5py
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GRUPPETTO_BUILD", SOURCE / "build"))
BIN = BUILD / "bin"
# Only ever ends a hang: no test asserts how long something took.
PATIENCE = int(os.environ.get("GRUPPETTO_PATIENCE", 120))


def cached(name):
    """A variable of the build's CMake cache."""
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


MPIRUN = cached("MPIEXEC_EXECUTABLE")
MPI_CMAKE_FLAGS = [
    f"-D{name}={cached(name)}" for name in ("MPIEXEC_EXECUTABLE", "MPI_CXX_COMPILER")
]
_LAUNCHER = subprocess.run([MPIRUN, "--version"], capture_output=True, text=True).stdout
MPICH = "HYDRA" in _LAUNCHER
OPEN_MPI_4 = ") 4." in _LAUNCHER


# In a bare start, each worker then has an agent of its own, whose rank is the worker's number.
AGENT_EACH = {"GRUPPETTO_TEST_WORKERS_PER_AGENT": "1"}


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def needs(*programs, root=False):
    """Skips a test where these are missing, except in CI."""
    present = all(map(shutil.which, programs)) and not (root and os.geteuid() != 0)
    reason = "needs " + " and ".join([*programs, *["root"] * root])
    return pytest.mark.skipif(not present and "CI" not in os.environ, reason=reason)


def needs_python(*modules):
    """The same for the Python package, and for these modules beside it."""
    present = cached("GRUPPETTO_PYTHON") == "ON" and all(map(find_spec, modules))
    reason = "needs " + " and ".join(["the Python package", *modules])
    return pytest.mark.skipif(not present and "CI" not in os.environ, reason=reason)


def odd_file_system(**settings):
    """The environment for tests/programs/odd_file_system.cpp."""
    return {"LD_PRELOAD": f"{BIN}/libodd_file_system.so", **settings}


def until_file(name):
    """A shell command that waits for a file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def steps(count, seconds=0.05):
    """A shell command that sleeps in steps, and reports each. It starts no process."""
    return (
        f"exec 9<> <(:); for ((i = 1; i <= {count}; ++i)); do read -t {seconds} -u 9; "
        f"echo $i/{count} >> $GRUPPETTO_PROGRESS; done"
    )


def mpirun(ranks, *flags):
    """The words that put a command under plain mpirun, on shared memory unless flags say more."""
    if MPICH:
        return [MPIRUN, *flags, "-n", str(ranks)]
    transport = [] if "btl" in flags else ["--mca", "btl", "self,vader"]
    basics = ["--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1"]
    return [MPIRUN, *basics, *transport, *flags, "-n", str(ranks)]


class Job:
    """A command in the background, with its output in files."""

    def __init__(self, words, folder, env, stdin):
        name = uuid.uuid4().hex[:8]
        self._paths = [folder / f".{name}.{stream}" for stream in ("in", "out", "err")]
        self._paths[0].write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        with open(self._paths[0]) as i, open(self._paths[1], "w") as o:
            with open(self._paths[2], "w") as e:
                self.process = subprocess.Popen(
                    words, cwd=folder, env=env, stdin=i, stdout=o, stderr=e, start_new_session=True
                )

    @property
    def out(self):
        return self._paths[1].read_bytes().decode(errors="replace")

    @property
    def err(self):
        return self._paths[2].read_bytes().decode(errors="replace")

    def has_ended(self):
        return self.process.poll() is not None

    def until_said(self, text):
        wait_until(lambda: text in self.err or self.has_ended(), repr(text))
        assert text in self.err
        return self

    def wait(self, code=0, patience=PATIENCE):
        """Waits for the end, and checks the exit code unless that is None."""
        self.code = self.process.wait(patience)
        assert code is None or self.code == code, f"exit code {self.code}\n{self.err[-4000:]}"
        return self


class Farm:
    """One test's scratch folder. All that it starts carries a tag in its environment."""

    def __init__(self, folder):
        self.folder = folder
        self._tag = uuid.uuid4().hex
        self._jobs = []
        self._seen = set()  # process ids, each with its time of birth
        self.env = {
            **os.environ,
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "PYTHONPATH": str(BUILD / "python"),
            "FARM_TEST_TAG": self._tag,
        }

    def start(self, *words, env=None, stdin=""):
        job = Job([str(word) for word in words], self.folder, {**self.env, **(env or {})}, stdin)
        self._jobs.append(job)
        return job

    def call(self, *words, code=0, **settings):
        return self.start(*words, **settings).wait(code)

    def run(self, *arguments, **settings):
        """`gruppetto run --out run ARGUMENTS`, started bare."""
        return self.call("gruppetto", "run", "--out", "run", *arguments, **settings)

    def launch(self, *arguments, **settings):
        """The same in the background."""
        return self.start("gruppetto", "run", "--out", "run", *arguments, **settings)

    def kernels(self, *arguments, flags="", **settings):
        """One of the programs in tests/programs/kernels.cpp."""
        return self.call("kernels", *arguments, env={"GRUPPETTO_OPTIONS": flags}, **settings)

    def start_python(self, source, *arguments, **settings):
        """Runs the source as script.py, in the background."""
        script = self.write("script.py", textwrap.dedent(source))
        return self.start(sys.executable, script, *arguments, **settings)

    def python(self, source, *arguments, code=0, **settings):
        return self.start_python(source, *arguments, **settings).wait(code)

    def tasks(self, *commands):
        return self.write("tasks.txt", "".join(f"{command}\n" for command in commands))

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def until_lines(self, name, count):
        wait_until(lambda: len(self.lines(name)) >= count, f"{count} lines in {name}")
        return self.lines(name)

    def names(self, folder):
        return sorted(path.name for path in (self.folder / folder).glob("*"))

    def output(self, *arguments):
        return self.call("gruppetto", "output", "run", *arguments).out

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def report(self, run="run"):
        return json.loads(self.call("gruppetto", "report", run, "--json").out)

    def table(self, name, run="run"):
        """A table of run.h5 as a list of dictionaries."""
        with h5py.File(self.folder / run / "run.h5") as record:
            rows = record[name][:]
        return [
            {k: v.decode() if isinstance(v, bytes) else v for k, v in zip(rows.dtype.names, row)}
            for row in rows.tolist()
        ]

    def processes(self):
        """The environment of each live process that this test started, by process id."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                variables = (entry / "environ").read_bytes().decode(errors="replace").split("\0")
            except OSError:
                continue
            if f"FARM_TEST_TAG={self._tag}" in variables:
                found[int(entry.name)] = dict(v.split("=", 1) for v in variables if "=" in v)
                self._seen.add((int(entry.name), birth_of(entry.name)))
        return found

    def _any_left(self):
        """A dying process loses its environment first, and its files and locks later."""
        return self.processes() or any(born and birth_of(pid) == born for pid, born in self._seen)

    def rank(self, number):
        """The process id of an MPI rank. Its keepers and runners look alike, but are no child of
        the launcher."""

        def find():
            wanted = {
                pid
                for pid, variables in self.processes().items()
                if variables.get("PMIX_RANK", variables.get("PMI_RANK")) == str(number)
                and not is_hydras_shell(pid)
            }
            return next((pid for pid in sorted(wanted) if parent_of(pid) not in wanted), None)

        return wait_until(find, f"rank {number}")

    def signal_all(self, number):
        """Also those that are born meanwhile."""
        done = set()
        while fresh := set(self.processes()) - done:
            for pid in fresh:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
            done |= fresh

    def until_no_process(self):
        wait_until(lambda: not self._any_left(), "the last process to end")

    def kill_all(self):
        def none_survives():
            self.signal_all(signal.SIGKILL)
            return not self._any_left()

        wait_until(none_survives, "the killed processes to end")
        for job in self._jobs:
            job.process.wait()


def _stat_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()


def status_of(pid):
    """The fields of /proc/PID/stat from the third on; none once the process has ended."""
    fields = _stat_of(pid)
    return fields if fields and fields[0] != "Z" else None


def birth_of(pid):
    """Tells a process from a later one with its id; none once its last thread has ended."""
    if not (fields := _stat_of(pid)):
        return None
    state, threads, birth = fields[0], int(fields[17]), fields[19]
    return None if state == "Z" and threads <= 1 else birth


def name_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def is_hydras_shell(pid):
    try:
        return MPICH and b"GRUPPETTO_PROGRAM" in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return True


def parent_of(pid):
    status = status_of(pid)
    return status and int(status[1])
