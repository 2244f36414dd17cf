"""The package, as a project outside this one uses it. The commands are those of the docs."""

import os
import re
import shutil
import site
import sys

import pytest

from harness import BUILD, MPI_CMAKE_FLAGS, PATIENCE, SOURCE, needs, needs_python
from installed import SQUARES, assert_python_runs_tasks, commit_copy_of_source

PRIMES = ["168", "9592", "78498"]
EXAMPLES = SOURCE / "apps/examples"
HEAD = "cmake_minimum_required(VERSION 3.22)\n"


def snippet(page, language, containing=""):
    blocks = re.findall(rf"```{language}\n(.*?)```", (SOURCE / page).read_text(), re.S)
    return next(block for block in blocks if containing in block)


def install_and_move(farm, build=BUILD, *flags):
    farm.call("cmake", "--install", build, "--prefix", farm.folder / "first", *flags)
    return (farm.folder / "first").rename(farm.folder / "moved")


def build_project(farm, project, *flags, folder="build"):
    farm.write("CMakeLists.txt", HEAD + project)
    farm.call("cmake", "-B", folder, *flags)
    farm.start("cmake", "--build", folder, "--parallel", 2).wait(patience=5 * PATIENCE)


def with_pkg_config(farm, prefix, script):
    (folder,) = prefix.glob("**/pkgconfig")
    return farm.call("bash", "-ec", script, env={"PKG_CONFIG_PATH": str(folder)})


def ticked(farm, program):
    farm.call(program, env={"GRUPPETTO_OPTIONS": "--out run --overwrite"})
    return any(row["measure"] == "points" for row in farm.table("progress"))


def test_the_readmes_program_builds_against_the_moved_package(farm):
    farm.write("mine.cpp", snippet("README.md", "cpp"))
    prefix = install_and_move(farm)
    project = """project(mine CXX)
        find_package(gruppetto REQUIRED)
        add_executable(mine mine.cpp)
        target_link_libraries(mine gruppetto::gruppetto)"""
    build_project(farm, project, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert farm.call("build/mine").out.split() == PRIMES
    assert farm.call(prefix / "bin/gruppetto", "run", "echo", ":::", "a").out == "a\n"
    for path in [*prefix.glob("**/*.cmake"), *prefix.glob("**/*.pc")]:
        assert not re.search(f"{farm.folder}|{BUILD}|{SOURCE}", path.read_text()), path


@pytest.mark.parametrize("wanted, is_found", [("0.1", True), ("0.2", True), ("0.3", False)])
def test_cmake_finds_the_package_for_its_own_version_and_earlier_ones(farm, wanted, is_found):
    prefix = install_and_move(farm)
    assert farm.call(prefix / "bin/gruppetto", "--version").out == "gruppetto 0.2.0\n"
    project = f"project(mine CXX)\nfind_package(gruppetto {wanted} REQUIRED)"
    farm.write("CMakeLists.txt", HEAD + project)
    job = farm.call("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", code=int(not is_found))
    assert is_found or "version: 0.2.0" in job.err


@needs_python()
def test_the_python_package_is_a_component_that_runs_alone_when_moved(farm):
    prefix = install_and_move(farm, BUILD, "--component", "python")
    (packages,) = prefix.glob("lib*/python3.*/*-packages")
    assert {path.parent for path in prefix.rglob("*") if path.is_file()} == {packages / "gruppetto"}
    farm.env["PATH"] = "/usr/bin:/bin"
    assert_python_runs_tasks(farm, sys.executable, prefix, packages)


@needs_python()
@needs("unshare", root=True)
@pytest.mark.skipif(not sys.executable.startswith("/usr/bin/"), reason="needs the system's Python")
def test_the_systems_python_finds_the_package_in_the_default_prefix(farm):
    script = 'mount -t tmpfs empty /usr/local; cmake --install "$0" > /dev/null; "$1" -c "$2"'
    words = ["unshare", "--mount", "bash", "-ec", script, BUILD, sys.executable, SQUARES]
    module, *squares = farm.call(*words, env={"PYTHONPATH": ""}).out.split()
    assert module.startswith("/usr/local/") and squares == ["1", "4", "9"]


@needs("pkg-config")
@pytest.mark.parametrize(
    "language, source",
    [("c", "hello.c"), pytest.param("fortran", "hello.f90", marks=needs("gfortran"))],
)
def test_the_guides_hello_builds_with_cmake_and_with_pkg_config(farm, language, source):
    page = f"docs/guides/{language}.md"
    assert snippet(page, language) == (EXAMPLES / source).read_text()
    shutil.copy(EXAMPLES / source, farm.folder)
    prefix = install_and_move(farm)
    build_project(farm, snippet(page, "cmake"), f"-DCMAKE_PREFIX_PATH={prefix}")
    assert farm.call("build/hello").out.split() == PRIMES
    assert with_pkg_config(farm, prefix, snippet(page, "sh")).out.split() == PRIMES


@needs("pkg-config")
@pytest.mark.parametrize(
    "language, kernel, compiler, expected",
    [
        ("c", "keep_even", "cc", "1 3"),
        pytest.param("fortran", "collatz", "gfortran -O2", "9 112 17 4", marks=needs("gfortran")),
    ],
)
def test_the_guides_values_of_varying_length_run(farm, language, kernel, compiler, expected):
    name, package = ("a.c", "gruppetto") if language == "c" else ("a.f90", "gruppetto-fortran")
    farm.write(name, snippet(f"docs/guides/{language}.md", language, kernel))
    script = f"{compiler} {name} $(pkg-config --cflags --libs {package}) && ./a.out"
    job = with_pkg_config(farm, install_and_move(farm), script)
    assert job.out.split() == expected.split() and "not checked" not in job.err


@needs("pkg-config", "gfortran", "clang")
def test_the_guides_ways_to_instrument_give_ticks(farm):
    page = "docs/guides/instrumentation.md"
    shutil.copytree(EXAMPLES / "heat", farm.folder, dirs_exist_ok=True)
    prefix = install_and_move(farm)
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_BUILD_TYPE=Release"]
    build_project(farm, snippet(page, "cmake"), *flags)
    assert ticked(farm, "build/heat")
    with_pkg_config(farm, prefix, snippet(page, "sh", "pkg-config"))
    assert ticked(farm, "./heat")

    mistake = snippet(page, "cmake").replace("SOURCES plate.c", "SOURCES dish.c")
    farm.write("CMakeLists.txt", HEAD + mistake)
    assert "there is no source file" in farm.call("cmake", "build", code=1).err


@needs("git", "clang", "pkg-config")
@pytest.mark.heavy
def test_fetched_from_git_as_a_shared_library_with_clang_and_then_installed(farm):
    """One test, because it builds the whole library."""
    upstream = farm.folder / "upstream"
    commit_copy_of_source(upstream)
    farm.write("hello.cpp", snippet("README.md", "cpp"))
    project = snippet("docs/guides/install.md", "cmake", "FetchContent")
    project = re.sub(r"GIT_REPOSITORY \S+", f"GIT_REPOSITORY file://{upstream}", project)
    project += """gruppetto_instrument(hello)
        set_target_properties(gruppetto-command gruppetto-task-list gruppetto-manual
          PROPERTIES EXCLUDE_FROM_ALL ON)"""
    flags = "CMAKE_CXX_COMPILER=clang++ BUILD_SHARED_LIBS=ON GRUPPETTO_INSTALL=ON"
    flags += " GRUPPETTO_WERROR=ON CMAKE_UNITY_BUILD=ON CMAKE_UNITY_BUILD_BATCH_SIZE=70"
    build_project(farm, project, *MPI_CMAKE_FLAGS, *(f"-D{flag}" for flag in flags.split()))
    assert farm.call("build/hello").out.split() == PRIMES
    assert "GRUPPETTO_PYTHON:BOOL=OFF" in farm.lines("build/CMakeCache.txt")

    prefix = install_and_move(farm, "build", "--component", "library")
    shutil.rmtree(farm.folder / "build")
    shutil.copy(EXAMPLES / "hello.c", farm.folder)
    build_project(farm, snippet("docs/guides/c.md", "cmake"), f"-DCMAKE_PREFIX_PATH={prefix}")
    assert farm.call("build/hello").out.split() == PRIMES
    assert with_pkg_config(farm, prefix, snippet("docs/guides/c.md", "sh")).out.split() == PRIMES
    assert f"libgruppetto.so.0.2 => {prefix}/" in farm.call("ldd", "hello").out
    # Programs that were linked with 0.1 keep its library, which may lie in the same prefix.
    assert not list(prefix.glob("**/*.so.0.1*"))
    assert foreign_symbols(farm, min(prefix.glob("**/libgruppetto.so")), "--dynamic") == []


@needs_python()
@needs("dpkg-shlibdeps", "file", root=True)
@pytest.mark.heavy
def test_the_deb_installs_and_runs(farm):
    farm.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", farm.folder / "packed")
    (deb,) = farm.folder.glob("packed/gruppetto_*.deb")
    fields = farm.call("dpkg-deb", "--field", deb).out
    assert re.search("Depends: .*libssl", fields) and re.search("Depends: .*-bin|mpich,", fields)
    assert re.search("Recommends: .*libhdf5-dev", fields)
    assert re.search("Recommends: .*libboost-serialization.*-dev", fields)
    assert re.search("Recommends: .*libpcre2-dev", fields)
    assert re.search("Recommends: .*libhwloc-dev", fields)
    assert re.search("Recommends: .*python3-cloudpickle", fields)

    # Into a root of its own, with this host's packages to satisfy its dependencies.
    root = farm.folder / "root"
    for name in ("info", "updates"):
        (root / "var/lib/dpkg" / name).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    shutil.copy("/var/lib/dpkg/info/format", root / "var/lib/dpkg/info")
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    farm.call("dpkg", f"--root={root}", "--log=dpkg.log", "--install", deb, env=env)
    assert farm.call(root / "usr/bin/gruppetto", "run", "echo", ":::", "a").out == "a\n"
    version = farm.call(root / "usr/bin/gruppetto", "--version").out.split()[1]
    assert f"Version: {version}\n" in fields
    (packages,) = root.glob("usr/lib/python3*/dist-packages")
    assert f"/{packages.relative_to(root)}" in site.getsitepackages()
    assert_python_runs_tasks(farm, sys.executable, root, packages)


def verbs_and_options(farm):
    verbs = re.findall(r"^  (\w+) ", farm.call("gruppetto", "--help").out.split("Example")[0], re.M)
    helps = {verb: farm.call("gruppetto", verb, "--help").out for verb in verbs}
    found = {v: re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.M) for v, text in helps.items()}
    assert {"--workers", "--out"} < set(found["run"]) and "--json" in found["report"]
    return found


@needs("groff")
def test_the_man_page_has_every_verb_and_option(farm):
    page = install_and_move(farm) / "share/man/man1/gruppetto.1"
    job = farm.call("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", page)
    assert job.err == "" and "gruppetto - a task farm" in job.out
    for verb, options in verbs_and_options(farm).items():
        section = re.search(rf"^   gruppetto {verb}\n(.*?)^ {{0,3}}\S", job.out, re.M | re.S)[1]
        assert all(re.search(rf"^ +(-\w, )?{option}\b", section, re.M) for option in options)


def test_bash_completes_verbs_options_and_policies(farm):
    script = install_and_move(farm) / "share/bash-completion/completions/gruppetto"

    def offers(*words):
        call = """source "$0"; COMP_WORDS=(gruppetto "$@"); COMP_CWORD=$#
            $(complete -p gruppetto | sed 's/.*-F //; s/ .*//') \\
                gruppetto "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
        return farm.call("bash", "-c", call, script, *words).out.split()

    for verb, options in verbs_and_options(farm).items():
        assert verb in offers(verb[:2]) and offers(verb, "--") == options
    assert offers("run", "--policy", "iq") == offers("run", "--policy", "=", "iq") == ["iqr"]
    assert offers("run", "tas") == offers("run", "echo", ":::", "--") == []


def foreign_symbols(farm, library, *flags):
    listing = farm.call("nm", "--defined-only", "--extern-only", "-j", *flags, library)
    symbols = [word for word in listing.out.split() if not word.endswith(":")]
    assert symbols
    return [name for name in symbols if not re.match(r"gruppetto_|_Z[A-Z]*9gruppetto", name)]


def test_the_library_exports_only_its_own_symbols(farm):
    """Any other could replace a program's own instance of a template of Eigen, CLI11 or fmt."""
    prefix = install_and_move(farm)
    assert foreign_symbols(farm, min(prefix.glob("**/libgruppetto.*"))) == []
    hooks = foreign_symbols(farm, min(prefix.glob("**/libgruppetto-instrument.a")))
    assert hooks == ["__cyg_profile_func_enter", "__cyg_profile_func_exit"]
