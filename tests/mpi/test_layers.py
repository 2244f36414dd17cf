"""The build keeps the layers apart."""

import json
import shlex
import subprocess

import pytest

from harness import BIN, BUILD


def compiles_in(layer, header):
    """Whether a source of that layer could include the header."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(each for each in commands if f"/gruppetto-{layer}.dir/" in each["command"])
    words = shlex.split(entry["command"])
    check = [*words[: words.index("-o")], "-E", "-o", "/dev/null", "-x", "c++", "-"]
    source = f"#include {header}\n".encode()
    done = subprocess.run(check, cwd=entry["directory"], input=source, capture_output=True)
    return done.returncode == 0


@pytest.mark.parametrize(
    "layer, allowed, forbidden",
    [
        ("base", '"base/text.hpp"', '"model/ids.hpp"'),
        ("core", '"model/facts.hpp"', '"wire/protocol.hpp"'),
        ("policies", '"core/policy.hpp"', '"sim/scenario.hpp"'),
        ("record", '"record/journal.hpp"', '"record/hdf5/hdf5_record.hpp"'),
        ("node", '"wire/wire.hpp"', '"wire/mpi/mpi_world.hpp"'),
        ("master", '"core/master_core.hpp"', '"node/keeper.hpp"'),
        ("runtime", '"master/session.hpp"', '"launch/options.hpp"'),
    ],
)
def test_a_wrong_include_does_not_compile(layer, allowed, forbidden):
    assert compiles_in(layer, allowed) and not compiles_in(layer, forbidden)


def test_the_cores_tests_link_neither_mpi_nor_hdf5():
    def symbols(program):
        return subprocess.check_output(["nm", BIN / program], text=True)

    for symbol in (" MPI_", " H5"):
        assert symbol in symbols("gruppetto") and symbol not in symbols("core_tests")
