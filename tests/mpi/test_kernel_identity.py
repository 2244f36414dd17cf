"""A resume never gives one kernel another's results."""

RUN = {"GRUPPETTO_OPTIONS": "-n 1 --out run --resume=force"}


def test_the_same_build_knows_every_kernel_again(farm):
    first = farm.call("unedited", env=RUN).out
    calls = farm.lines("log")
    assert farm.call("unedited", env=RUN).out == first and farm.lines("log") == calls
    assert first.splitlines()[:3] == ["square 9", "twin 6", "times<10> 30"]


def test_a_changed_build_keeps_the_results_only_of_kernels_that_it_can_tell(farm):
    farm.call("unedited", env=RUN)
    (farm.folder / "log").unlink()
    job = farm.call("edited", env=RUN)
    expected = ["cube 27", "other twin -3", "times<100> 300", "kept 4", "retyped 1.5"]
    assert job.out.splitlines() == expected
    assert farm.lines("log") == ["cube"] and "their tasks run again" in job.err
