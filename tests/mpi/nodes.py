"""What the tests of nodes that come and go have in common."""

import struct
from contextlib import suppress

from pathlib import Path

from harness import parent_of, until_file, wait_until

# Each start is logged as: task, worker, keeper, host.
HELD = (
    f"echo $GRUPPETTO_TASK $GRUPPETTO_WORKER $PPID $(hostname) >> log; {until_file('go')}; "
    "echo $GRUPPETTO_TASK"
)


def starts(farm, count=0):
    """The rows of the log, once there are so many."""
    return [line.split() for line in farm.until_lines("log", count)] if count else []


def tasks_started(farm):
    return sorted(int(line.split()[0]) for line in farm.lines("log"))


def outer_pid(farm, inner):
    """The id of a process that knows itself by another, in the sandbox's own space of ids."""
    for pid in farm.processes():
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            for line in Path(f"/proc/{pid}/status").read_text().splitlines():
                if line.startswith("NSpid:") and line.split()[-1] == str(inner):
                    return pid
    raise AssertionError(f"no process {inner}")


def keeper_of(farm, worker):
    return outer_pid(farm, [row[2] for row in starts(farm, 1) if row[1] == str(worker)][-1])


def agent_of(farm, worker):
    return parent_of(keeper_of(farm, worker))


def numbers(count):
    return [str(number) for number in range(1, count + 1)]


def actions(farm, action):
    return sorted(row["worker"] for row in farm.table("decisions") if row["action"] == action)


def read_access(farm):
    """The key, and the addresses with their ports."""
    path = farm.folder / "run/access"
    wait_until(path.exists, "the master to listen")
    rest = path.read_bytes()[8:]

    def take(layout):
        nonlocal rest
        (value,), rest = struct.unpack_from(layout, rest), rest[struct.calcsize(layout) :]
        return value

    def text():
        return take(f"{take('<I')}s")

    key, routes = text(), []
    for _ in range(take("<I")):
        _, address, port, _ = text(), text(), take("<H"), take("?")
        routes.append((address.decode(), port))
    return key, routes
