"""An installation of the build, and the released programs built against it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "mpi"))

from harness import BUILD, Farm  # noqa: E402


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def programs(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    configure = ["cmake", "-S", HERE / "programs", "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}"]
    subprocess.run(configure, check=True)
    subprocess.run(["cmake", "--build", folder, "--parallel", "2"], check=True)
    return folder


@pytest.fixture
def farm(prefix, tmp_path):
    made = Farm(tmp_path)
    made.env["PATH"] = f"{prefix / 'bin'}:{made.env['PATH']}"
    assert shutil.which("gruppetto", path=made.env["PATH"]) == str(prefix / "bin/gruppetto")
    yield made
    made.kill_all()
