"""Who gets in over TCP, and what the others cost. The test's own master listens on loopback."""

import os
import signal
import socket
import stat
import struct
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import needs, until_file, wait_until
from nodes import HELD, numbers, read_access, starts

pytestmark = needs("openssl")


class Door:
    """A run with one held task and one that waits, whose master has been asked to listen."""

    def __init__(self, farm):
        self.farm = farm
        self.job = farm.launch("-n", 1, farm.tasks(HELD, HELD))
        starts(farm, 1)
        self.knock()
        self.key, routes = read_access(farm)
        assert {address for address, _ in routes} <= {"127.0.0.1", "::1"}
        self.address = next(route for route in routes if route[0] == "127.0.0.1")

    def knock(self):
        self.farm.write("knock", socket.gethostname())
        os.rename(self.farm.folder / "knock", self.farm.folder / "run/knock")

    def call(self, data, key=None):
        """Sends that under TLS, and returns what comes back until the master hangs up."""
        words = ["openssl", "s_client", "-quiet", "-tls1_3", "-psk", (key or self.key).hex()]
        words += ["-connect", "{}:{}".format(*self.address)]
        self.knock()
        return subprocess.run(words, input=data, capture_output=True, timeout=60).stdout

    def greeting(self):
        """A caller of another build is told the master's."""
        return self.call(bytes(24))[:8] + os.urandom(8) + bytes(8)

    def still_serves(self):
        guest = self.farm.start("gruppetto", "join", "run", "-n", 1)
        starts(self.farm, 2)
        self.farm.write("go", "")
        assert sorted(self.job.wait().out.split()) == numbers(2)
        guest.wait()


@pytest.fixture
def door(farm):
    return Door(farm)


def frame(content):
    return struct.pack("<QI", 0, len(content)) + content


def message(content):
    return frame(b"\0\0\0" + struct.pack("<II", 0, len(content)) + content)


def listening_ports(farm):
    own = set()
    for pid in farm.processes():
        for fd in Path(f"/proc/{pid}/fd").glob("*"):
            own.add(os.path.realpath(fd).rsplit("[", 1)[-1].rstrip("]"))
    rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return {int(row[1][-4:], 16) for row in rows if row[3] == "0A" and row[9] in own}


def test_the_master_listens_only_once_a_node_knocks(farm):
    job = farm.launch("-n", 1, farm.tasks(HELD))
    starts(farm, 1)
    before = listening_ports(farm)
    farm.write("run/knock", socket.gethostname())
    _, routes = read_access(farm)
    assert listening_ports(farm) - before == {dict(routes)["127.0.0.1"]}
    farm.write("go", "")
    job.wait()


@pytest.mark.sanitized
def test_a_peer_without_the_key_is_dropped_and_logged(door):
    with socket.create_connection(door.address) as plain:
        plain.sendall(b"GET / HTTP/1.0\r\n\r\n")
        door.job.until_said("from 127.0.0.1 is dropped: it does not have the run's key")
    assert door.call(bytes(24), key=os.urandom(32)) == b""
    wait_until(lambda: door.job.err.count("does not have the run's key") == 2)
    door.still_serves()


@pytest.mark.sanitized
def test_a_peer_with_the_key_is_dropped_for_nonsense(door):
    nonsense = {
        "a frame is too large": struct.pack("<QI", 0, 1 << 30),
        "it confirms frames that were not sent": struct.pack("<QI", 7, 0),
        "a frame names no lane": frame(b"\7\0\0"),
        "a message is too large": frame(b"\0\0\0" + struct.pack("<II", 1 << 31, 0)),
        "unknown kind of message": message(b"\xff"),
        "a message ends too early": message(b"\0abc"),
    }
    for complaint, data in nonsense.items():
        door.call(door.greeting() + data)
        door.job.until_said(f"a peer is dropped: {complaint}")
    door.still_serves()


def test_idle_connections_keep_no_node_out_and_are_dropped(door):
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(door.address)) for _ in range(700)]
        idle[-1].sendall(b"\x16\x03\x01")  # the start of a handshake
        guest = door.farm.start("gruppetto", "join", "run", "-n", 1)
        starts(door.farm, 2)
        for connection in idle:
            connection.settimeout(60)
            assert connection.recv(1) == b""
    door.farm.write("go", "")
    assert door.job.wait().err.count("is dropped") == 20
    guest.wait()


def test_the_key_is_in_one_file_that_only_the_owner_can_read(farm):
    task = f"env -0 >> seen; echo >> log; {until_file('go')}"
    job = farm.launch("-n", 1, "--transport", "tcp", farm.tasks(task, task))
    farm.until_lines("log", 1)
    guest = farm.start("gruppetto", "join", "run", "-n", 1)
    farm.until_lines("log", 2)
    key, _ = read_access(farm)
    assert len(key) == 32 and stat.S_IMODE((farm.folder / "run/access").stat().st_mode) == 0o600
    places = [
        Path(f"/proc/{p}/{name}") for p in farm.processes() for name in ("cmdline", "environ")
    ]
    seen = b"".join(subprocess.run(["cat", p], capture_output=True).stdout for p in places)
    farm.write("go", "")
    job.wait(), guest.wait()
    seen += b"".join(path.read_bytes() for path in farm.folder.rglob("*") if path.is_file())
    assert b"GRUPPETTO_NODE=" in seen
    assert key not in seen and key.hex().encode() not in seen.lower()


def test_an_access_file_that_others_can_read_or_that_is_damaged_is_not_used(door):
    farm, path = door.farm, door.farm.folder / "run/access"
    os.kill(farm.rank(0), signal.SIGSTOP)  # or it would write the file again
    whole = path.read_bytes()
    path.chmod(0o644)
    assert "is not yours alone" in farm.call("gruppetto", "join", "run", code=2).err
    path.chmod(0o600)
    path.write_bytes(whole[:-1])
    assert "is damaged" in farm.call("gruppetto", "join", "run", code=2).err
    os.kill(farm.rank(0), signal.SIGCONT)
    wait_until(lambda: not path.exists() or path.read_bytes() == whole)
    door.still_serves()


@needs(root=True)
def test_another_users_knock_is_not_answered(farm):
    job = farm.launch("-n", 1, farm.tasks(HELD))
    starts(farm, 1)
    for _ in range(2):
        os.chown(farm.folder / farm.write("knock", socket.gethostname()), 65534, 65534)
        os.rename(farm.folder / "knock", farm.folder / "run/knock")
        wait_until(lambda: "knock" not in farm.names("run"))
    assert "access" not in farm.names("run")
    farm.write("go", "")
    job.wait()
