"""Futures and values of varying length in C and Fortran, through tests/programs/untyped/."""

import h5py
import pytest

from harness import needs

fortran = needs("gfortran")
ways = pytest.mark.parametrize("flags", ["", "--serial"], ids=["workers", "serial"])
CANCELLED = ["-1 -1"] * 4


def lines(farm, *words, flags=""):
    return farm.call(*words, env={"GRUPPETTO_OPTIONS": flags}).out.splitlines()


@pytest.mark.sanitized
@ways
def test_c_values_vary_in_length_and_a_resume_knows_them(farm, flags):
    for resume in ["", " --resume"]:
        assert lines(farm, "c_futures", "varying", flags=flags + resume) == [
            "-1 task 3 failed: the kernel returned status 7",
            *["0 6 [aabbcc]", "0 0 []", "7 0 [NULL]", "0 2000 [xxxxxx]"],
            "15",
            "-2 gruppetto_get: the result has 15 bytes, but the room is 14",
            "0 fine",
            "hhheeellllllooo",
        ]
    assert sorted(map(int, farm.lines("log"))) == [0, 2, 2, 3, 5, 1000]


@pytest.mark.sanitized
def test_c_futures_come_in_the_order_in_which_they_end(farm):
    expected = ["0 0", "1 1 0: 0 16", "0 1 0: 0 9", "2", "1: 5 -1"]
    assert lines(farm, "c_futures", "waiting") == expected


@pytest.mark.sanitized
def test_c_futures_are_cancelled_and_outlast_the_farm(farm):
    expected = ["0 4", "1 0", "0 fine", *CANCELLED, "0 fine", "0 4", "0 9"]
    assert lines(farm, "c_futures", "cancelling") == expected


@pytest.mark.sanitized
def test_c_misuse_of_futures_and_sizes_is_a_status_with_words(farm):
    gone = "the future was never submitted, or has been freed"
    assert lines(farm, "c_futures", "misuse") == [
        "-2 gruppetto_get: `result` is NULL, but its size is not 0",
        "0 fine",
        "0 fine",
        f"-2 gruppetto_get: {gone}",
        f"-2 gruppetto_ready: {gone}",
        f"-2 gruppetto_wait_any: {gone}",
        "-2 gruppetto_submit: `future` is NULL, but its size is not 0",
        "-2 gruppetto_submit: the kernel is unknown; "
        "call gruppetto_register before gruppetto_start",
        f"-2 gruppetto_submit: {2**64 - 1} bytes for one value of `result` is too large: "
        "the limit is 1 GiB",
        "-2 gruppetto_map_varying: `inputs[1]` is NULL, but its size is not 0",
        "-1 task 2 failed: the kernel resized its result to 2 bytes, but gruppetto_map stores 1; "
        "use gruppetto_map_varying",
        "0 1",
    ]


@fortran
@ways
def test_fortran_inputs_results_and_shared_arguments_vary_in_length(farm, flags):
    assert lines(farm, "fortran_futures", "varying", flags=flags) == [
        "0 0 7 0 1 2 3 0",
        "12 0 0 0 17 0 1001000",  # the failed task's result is left as it was
        "gruppetto 0 6",
        "petto 0 -2 -4 6",
        "gruppettopetto",
    ]


@fortran
def test_fortran_values_are_kept_with_their_types(farm):
    job = farm.call("fortran_futures", "varying", env={"GRUPPETTO_OPTIONS": "--keep-values"})
    assert "status 7; its input: -1" in job.err
    with h5py.File(farm.folder / "run/run.h5") as record:
        values = record["values"]
        assert values["count_to/input"][:].tolist() == [3, 0, 1000]
        assert values["count_to/result/integers"][0].tolist() == [1, 2, 3]
        assert values["add_up/input/reals"][4].tolist() == [0.5, 8]
        assert values["add_up/result"][4] == 8.5
        assert values["extend/input/complexes"][1].tolist() == [1 + 2j, 3 + 4j]
        assert values["extend/result/text"].asstr()[0] == "gruppetto"


@fortran
def test_fortran_futures_come_in_the_order_in_which_they_end(farm):
    job = farm.call("fortran_futures", "waiting", code=1)
    assert job.out.splitlines() == ["F F", "2", "0 16", "1", "0 9", "0", "5 -1"]
    assert "gruppetto: task 3 failed: the kernel returned status 5" in job.err


@fortran
def test_fortran_futures_are_cancelled_and_outlast_the_farm(farm):
    job = farm.call("fortran_futures", "cancelling", code=2)
    assert job.out.splitlines() == ["0 4", "T F", *CANCELLED, "0 9"]
    assert "gruppetto_ready: the future was never submitted, or has been freed" in job.err
