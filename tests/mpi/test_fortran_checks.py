"""What Fortran refuses, through tests/programs/untyped/fortran_mismatches.f90."""

import pytest

from harness import BUILD, cached, needs

pytestmark = needs("gfortran")
ADVICE = "; give it a constant size, or use type(gruppetto_varying)"


def refusal(kernel, words, call="map"):
    return f"-2 gruppetto_{call}: kernel '{kernel}' {words}"


def mismatch(kernel, dummy, declared, given, call="map"):
    return refusal(kernel, f"declares its {dummy} as {declared}, but gets {given}", call)


def obstacle(kernel, dummy, words):
    return refusal(kernel, f"cannot take its {dummy}, which {words}")


def test_what_fortran_allows_for_an_external_routine_fits(farm):
    job = farm.call("fortran_mismatches", "fitting")
    assert job.out == "20 40 90 120 1 2 3 east west ok\n" and "not checked" not in job.err


def test_another_type_kind_or_shape_is_refused_before_any_task(farm):
    job = farm.call("fortran_mismatches", "types", code=2)
    array = "integer(4), dimension({})".format
    assert job.out.splitlines() == [
        mismatch("twice", "input `x`", "real(8)", "real(4)"),
        mismatch("twice", "input `x`", "real(8)", "integer(8)"),
        mismatch("twice", "result `y`", "real(8)", "real(4)"),
        mismatch("twice", "input `x`", "real(8)", "type(gruppetto_varying)"),
        mismatch("row_sums", "input `matrix`", array("2,3"), array("3,2")),
        mismatch("row_sums", "result `sums`", array(2), array(3)),
        mismatch("label", "input `place`", "a derived type of 16 bytes", "real(8)"),
        mismatch("label", "result `word`", "character(4)", "character(2)"),
        mismatch("old_style", "input `x`", "real(4), dimension(*)", "integer(4)"),
        "-2 gruppetto_map: `inputs` must have one gruppetto_varying for a task",
        mismatch("row_sums", "shared argument `factor`", "integer(4)", "real(4)"),
        mismatch("twice", "result `y`", "real(8)", "real(4)", "submit"),
        "-2 gruppetto_checkpoint: the state cannot be a gruppetto_varying",
    ]
    assert "'twice' declares its input `x` as real(8), but gets real(4)" in job.err
    assert "there were no tasks to run" in job.err


def test_arguments_that_cannot_travel_are_refused(farm):
    indirect = "is of assumed shape, allocatable, a pointer or polymorphic" + ADVICE
    component = ("has the allocatable or pointer component {}" + ADVICE).format
    form = "must be a subroutine(input, result, status, shared), or leave off the last ones"
    assert farm.call("fortran_mismatches", "declarations").out.splitlines() == [
        obstacle("assumed_shape", "input `x`", indirect),
        obstacle("allocating", "result `y`", indirect),
        obstacle("polymorphic", "input `x`", indirect),
        obstacle("assumed_length", "input `x`", "has no constant length" + ADVICE),
        obstacle("by_value", "input `x`", "has the attribute `value`"),
        obstacle("from_series", "input `x`", component("x%values")),
        obstacle("to_series", "result `y`", component("y%values")),
        obstacle("from_chain", "input `x`", component("x%links%next")),
        refusal("no_status", "must take an integer status third, and not `factor`"),
        refusal("half", form),
    ]


def test_a_result_must_be_like_its_mold(farm):
    job = farm.call("fortran_mismatches", "mold", code=2)
    assert "gruppetto_get: `result` is real(4), but the mold was real(8)" in job.err


def test_a_crash_points_to_a_missing_shared_argument(farm):
    out = farm.call("fortran_mismatches", "no-shared").out
    assert out.startswith("-1 task 1 failed: killed by signal 11")
    assert "gruppetto_map gave nothing for the kernel's shared argument `factor`" in out


def test_writing_past_a_result_of_variable_extent_fails_the_task(farm):
    job = farm.call("fortran_mismatches", "overrun", code=1)
    assert "the kernel went past the end of its result" in job.err


def test_without_debug_information_a_smaller_kind_still_gives_no_wrong_number(farm):
    job = farm.call("fortran_mismatches", "unseen", code=1)
    assert job.out == "2 4\n" and "the kernel went past the end of its input" in job.err
    assert job.err.count("kernel 'twice_unseen' are not checked") == 1


PROGRAM = """module parts
    type :: shape
        real :: side
    contains
        procedure, nopass :: half
    end type
contains
    real function half(x)
        half = x/2
    end function
end module
program mistaken
    use gruppetto
    use parts
    external :: kernel
    type(shape) :: shapes(2)
    type(gruppetto_varying) :: list
    real :: y(2)
    {}
end program
"""


@pytest.mark.parametrize(
    "statement, words",
    [
        ("call gruppetto_map(kernel, shapes, y)", "type-bound or FINAL procedures"),
        ('call gruppetto_register("half", half)', "'half' is not a subroutine"),
        ('list%reals = ["a"]', "Cannot convert CHARACTER(1) to REAL(8)"),
        ("call gruppetto_get(1, y)", "passed INTEGER(4) to TYPE(gruppetto_future)"),
    ],
    ids=["bound-procedures", "function", "component", "future"],
)
def test_the_compiler_refuses(farm, statement, words):
    source = farm.write("mistaken.f90", PROGRAM.format(statement))
    flags = ["-fsyntax-only", f"-I{BUILD}/framework/fortran/modules"]
    job = farm.call(cached("CMAKE_Fortran_COMPILER"), *flags, source, code=1)
    assert words in job.err and job.err.count("Error") == 1


def test_padding_is_no_part_of_a_tasks_identity(farm):
    def call(filler, run):
        env = {"GRUPPETTO_OPTIONS": f"--seed 1 --out {run} --resume"}
        return farm.call("fortran_mismatches", "padding", filler, env=env).out

    first = call("x", "run")
    assert first.endswith(" 2002\n") and call("y", "other") == call("z", "run") == first
    assert len(farm.table("attempts")) == 1
