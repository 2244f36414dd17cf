"""Starts a farm's nodes, through a leader that ends them when this process is done or dead."""

from __future__ import annotations

import contextlib
import socket
import subprocess
import sys

from ._packing import import_path

_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; import gruppetto._runner as r; r.serve()"


def node_program() -> list[str]:
    """This interpreter, with its modules. It never runs the user's script."""
    return [sys.executable, *["-O"] * sys.flags.optimize, "-c", _BOOTSTRAP, *import_path()]


class Leader:
    def __init__(self) -> None:
        self._orders, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, so that Ctrl-C reaches the user's process alone.
            self._process = subprocess.Popen(
                node_program(),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    def orders_descriptor(self) -> int:
        return self._orders.fileno()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def dismiss(self) -> None:
        """Returns once no process of the nodes is left."""
        with self._orders, contextlib.suppress(OSError):
            self._orders.send(b".", socket.MSG_NOSIGNAL)
            self._orders.shutdown(socket.SHUT_WR)
        self._process.wait()
