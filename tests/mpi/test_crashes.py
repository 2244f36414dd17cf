"""A crashed kernel's message has its backtrace."""

import platform
import re
import shutil

import pytest

from harness import BIN, SOURCE

LINES = (SOURCE / "tests/programs/resources/resources.cpp").read_text().splitlines()
(FAULTY_LINE,) = [number for number, line in enumerate(LINES, 1) if "the faulty line" in line]
SEGV = "killed by signal 11 (Segmentation fault)"


def crash(farm, *ways, program="resources", **env):
    return farm.call(program, "crash", *ways, env={"GRUPPETTO_OPTIONS": "-n 1", **env})


def test_each_kind_of_crash_keeps_its_signal_and_names_its_calls(farm):
    signals = {"segv": 11, "abort": 6, "fpe": 8, "bus": 7, "ill": 4, "heap": 6}
    job = crash(farm, *signals, "overflow", "thread", "stack", "none")
    *causes, overflow, thread, stack, none = job.out.splitlines()
    calls = r"go_wrong at resources.cpp:\d+ <- .*crash at resources.cpp:\d+"
    for cause, signal in zip(causes, signals.values(), strict=True):
        assert re.match(rf"killed by signal {signal} \(.*\) in .*{calls}", cause)
    place = f"go_wrong at resources.cpp:{FAULTY_LINE} <- "
    assert causes[0].startswith(f"{SEGV} in (anonymous namespace)::{place}")
    assert causes[0].count(" <- ") == 1 and place in job.err
    assert overflow.startswith(SEGV) and re.search(r"descend at \S+ \(\d+ times\)", overflow)
    assert thread.startswith(SEGV) and place in thread and "::crash" not in thread
    assert stack.startswith("killed by signal 6") and "go_wrong" in stack
    assert none == "ok"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there")
def test_a_call_through_a_null_pointer_names_its_caller(farm):
    assert re.match(
        re.escape(SEGV) + r" in 0x0 <- .*go_wrong .* <- .*crash", crash(farm, "null").out
    )


@pytest.mark.parametrize(
    "option, start",
    [("--strip-debug", r"\(anonymous namespace\)::go_wrong <- "), ("--strip-all", r"bare\+0x")],
)
def test_a_stripped_program_gives_what_it_has(farm, option, start):
    shutil.copy(BIN / "resources", farm.folder / "bare")
    farm.call("strip", option, "bare")
    assert re.match(re.escape(SEGV) + " in " + start, crash(farm, "segv", program="./bare").out)


@pytest.mark.parametrize("installed", ["before", "init"])
def test_the_programs_own_handler_keeps_working(farm, installed):
    recovered, aborted, handled = crash(
        farm, "guarded", "abort", "segv", HANDLER=installed
    ).out.splitlines()
    assert (recovered, handled) == ("ok", "the kernel ended its process with exit status 42")
    assert aborted.startswith("killed by signal 6")


def test_a_crash_in_init_has_a_backtrace_too(farm):
    cause = crash(farm, "none", INIT="crash").out
    assert cause.startswith(f"Options::init ended its process: {SEGV} in ") and "go_wrong" in cause


@pytest.mark.skipif(not (BIN / "fortran_faults").exists(), reason="needs Fortran")
def test_a_fortran_kernel_has_one_in_spite_of_its_runtimes_handler(farm):
    err = farm.call("fortran_faults", "crash", env={"GRUPPETTO_OPTIONS": "-n 1"}, code=None).err
    trace = r" in faulty_kernels::write_nowhere at fortran_faults.f90:\d+"
    assert re.search(re.escape(SEGV) + trace, err)
    assert " <- " not in err and "Backtrace for this error" not in err
