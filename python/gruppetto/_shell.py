"""The task behind Executor.shell."""

from __future__ import annotations

import os
import selectors
import subprocess

from . import _native


def run_command(command: str, programs: int) -> subprocess.CompletedProcess[str]:
    """`programs` is there for the task's identity, so that an edited script runs again."""
    # As for any command, the seed is positive and has 31 bits.
    seed = (_native.seed() - 1) % (2**31 - 1) + 1
    numbers = {"TASK": _native.task(), "SEED": seed, "WORKER": _native.worker()}
    environment = {**os.environ, **{f"GRUPPETTO_{name}": str(n) for name, n in numbers.items()}}
    line = _native.fill_in_out_folder(os.fsencode(command))
    with subprocess.Popen(
        ["bash", "--norc", "-c", "--", line],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as shell:
        out, err = _pass_on_and_keep_output(shell)
    ended = subprocess.CompletedProcess(command, shell.returncode, out, err)
    ended.check_returncode()
    return ended


def _pass_on_and_keep_output(shell: subprocess.Popen[bytes]) -> list[str]:
    kept = [bytearray(), bytearray()]
    with selectors.DefaultSelector() as selector:
        for pipe, copy, stream in zip((shell.stdout, shell.stderr), kept, (1, 2)):
            assert pipe is not None
            selector.register(pipe, selectors.EVENT_READ, (copy, stream))
        while selector.get_map():
            for ready, _ in selector.select():
                piece = os.read(ready.fd, 1 << 16)
                if not piece:
                    selector.unregister(ready.fd)
                copy, stream = ready.data
                copy.extend(piece)
                with open(stream, "wb", closefd=False) as own:
                    own.write(piece)
    return [copy.decode(errors="replace") for copy in kept]
