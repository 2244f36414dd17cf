"""The demo and pip, for a user who may not use apt, from a clone and with an empty home."""

import importlib.metadata
import os
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest

from harness import PATIENCE, Farm, needs
from installed import assert_python_runs_tasks, commit_copy_of_source

pytestmark = [pytest.mark.conda, needs("micromamba", "git", "ccache", "setpriv", root=True)]

NOBODY = 65534
GLIBC = {"libc", "libdl", "libm", "libpthread", "libresolv", "librt", "libutil"}
IN_ENVIRONMENT = ["micromamba", "run", "--name", "gruppetto"]
# All builds have the same flags and relative paths, so ccache compiles the library only once.
CMAKE_FLAGS = [
    "-DCMAKE_CXX_FLAGS_RELEASE=-O0",
    "-DCMAKE_UNITY_BUILD_BATCH_SIZE=70",
    "-DCMAKE_UNITY_BUILD_RELOCATABLE=ON",
]


class User(Farm):
    """Runs programs as `nobody`, whose sudo refuses as on a cluster."""

    def __init__(self, home):
        super().__init__(home)
        (home / "bin").mkdir()
        self.add_program("sudo", "echo 'Sorry, user nobody may not run sudo on host.' >&2; exit 1")
        for name in list(self.env):
            if name.startswith(("CONDA", "MAMBA", "PIP_", "PYTHON", "XDG_")):
                del self.env[name]
        self.env.update(HOME=str(home), PATH=f"{home}/bin:/usr/bin:/bin", TMPDIR=str(home))
        commit_copy_of_source(home / "clone")
        for path in [home, *home.rglob("*")]:
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)

    def add_program(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/bash\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def start(self, *words, **settings):
        switch = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return super().start(*switch, *words, **settings)


def new_user():
    # Only root may enter pytest's own folders.
    with tempfile.TemporaryDirectory(prefix="gruppetto-") as home:
        user = User(Path(home))
        yield user
        user.kill_all()


newcomer = pytest.fixture(new_user, name="newcomer")
user = pytest.fixture(new_user, name="user", scope="module")


@pytest.fixture(scope="module")
def demo(user):
    shutil.copy(shutil.which("micromamba"), user.folder / "bin")
    user.env.update(
        MAMBA_ROOT_PREFIX=f"{user.folder}/mamba",
        CCACHE_BASEDIR=str(user.folder),
        CCACHE_SLOPPINESS="locale",
        CMAKE_CXX_COMPILER_LAUNCHER="ccache",
        CMAKE_GENERATOR="Ninja",
    )
    job = user.start("clone/scripts/demo.sh", *CMAKE_FLAGS).wait(None, patience=10 * PATIENCE)
    assert job.code == 0, job.out[-4000:] + job.err  # Ninja prints the compiler's errors
    return job


def repack(distribution, folder):
    """A wheel of a pure package that conda has installed."""
    name = f"{distribution.name.replace('-', '_')}-{distribution.version}-py3-none-any.whl"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        for file in distribution.files:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                wheel.write(file.locate(), file)


def start_pip(user, venv, *arguments):
    """For a new virtual environment. Its build is isolated, and draws on the local wheels."""
    user.call(*IN_ENVIRONMENT, "python", "-m", "venv", "--without-pip", venv)
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{user.folder}/wheels"}
    env.update(CMAKE_ARGS=" ".join(CMAKE_FLAGS), SKBUILD_BUILD_DIR=f"build-{venv}")
    return user.start(*IN_ENVIRONMENT, "pip", "--python", f"{venv}/bin/python", *arguments, env=env)


@pytest.fixture(scope="module")
def pips(user, demo):
    """Each way to build, all at once."""
    wheels = user.folder / "wheels"
    wheels.mkdir()
    packages = [str(path) for path in user.folder.glob("mamba/envs/*/lib/python*/site-packages")]
    for name in ("scikit-build-core", "packaging", "pathspec", "pybind11", "cloudpickle"):
        repack(next(iter(importlib.metadata.distributions(name=name, path=packages))), wheels)
    ways = {
        "checkout": ["install", "./clone"],
        "git": ["install", f"git+file://{user.folder}/clone"],
        "wheel": ["wheel", "--no-deps", "--wheel-dir", "dist", "./clone"],
    }
    return {way: start_pip(user, way, *arguments) for way, arguments in ways.items()}


def assert_module_and_command_work(user, venv):
    assert_python_runs_tasks(user, venv / "bin/python", venv)
    assert user.call(venv / "bin/gruppetto", "run", "echo", ":::", "a").out == "a\n"
    asked = "import importlib.metadata as m; print('gruppetto', m.version('gruppetto'))"
    version = user.call(venv / "bin/python", "-c", asked).out
    assert version == user.call(venv / "bin/gruppetto", "--version").out


def test_the_demo_builds_and_runs_with_condas_packages(user, demo):
    assert demo.err.count("32 of 32 tasks succeeded") == 2
    libraries = re.findall(r"(\S+) => (\S+)", user.call("ldd", "clone/build/bin/gruppetto").out)
    of_the_host = {name.split(".")[0] for name, path in libraries if "/mamba/" not in path}
    assert "libc" in of_the_host and of_the_host <= GLIBC


def test_pip_installs_a_checkout(user, pips):
    pips["checkout"].wait(patience=10 * PATIENCE)
    assert_module_and_command_work(user, user.folder / "checkout")
    cache = (user.folder / "clone/build-checkout/CMakeCache.txt").read_text()
    assert "/pip-build-env-" in re.search("^pybind11_DIR:.*", cache, re.M)[0]


def test_pip_installs_from_git(user, pips):
    pips["git"].wait(patience=10 * PATIENCE)
    assert_module_and_command_work(user, user.folder / "git")


def test_pip_builds_a_wheel_that_installs_and_holds_nothing_needless(user, pips):
    pips["wheel"].wait(patience=10 * PATIENCE)
    (wheel,) = user.folder.glob("dist/*.whl")
    start_pip(user, "from-wheel", "install", wheel).wait()
    assert_module_and_command_work(user, user.folder / "from-wheel")
    needed = (
        r"gruppetto/(\w+\.pyi?|py\.typed|_native\..*\.so)"
        r"|gruppetto-[\d.]+\.dist-info/.*"
        r"|gruppetto-[\d.]+\.data/scripts/gruppetto"
        r"|gruppetto-[\d.]+\.data/data/share/(man|bash-completion|gruppetto/snakemake)/.*"
    )
    files = [name for name in zipfile.ZipFile(wheel).namelist() if not name.endswith("/")]
    assert [name for name in files if not re.fullmatch(needed, name)] == []


def test_without_apt_and_conda_a_failure_says_what_to_get(newcomer):
    newcomer.add_program("cmake", "exit 127")
    job = newcomer.call("clone/scripts/demo.sh", code=127)
    assert "none of micromamba, mamba and conda" in job.err


def test_a_user_whom_sudo_asks_for_a_password_gets_apts_packages(newcomer):
    newcomer.add_program("sudo", 'echo "sudo: a password is required; $*" >&2; exit 1')
    newcomer.add_program("dpkg-query", "exit 1")
    newcomer.add_program("micromamba", "exit 3")
    assert "apt-get update" in newcomer.call("clone/scripts/demo.sh", code=1).err
