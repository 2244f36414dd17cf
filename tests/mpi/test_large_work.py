"""Farm::share, for_each, and futures as arguments."""

import json

import pytest

from harness import mpirun, wait_until

BOTH_WAYS = pytest.mark.parametrize("flags", ["", "--serial"])
LENGTH = 5_000_001  # of the shared tables


def work(farm, *words, flags="", **settings):
    return farm.call("large_work", *words, env={"GRUPPETTO_OPTIONS": flags}, **settings)


def sum_from(first):
    return LENGTH * first + LENGTH * (LENGTH - 1) // 2


def looks(job):
    return [tuple(map(int, line.split())) for line in job.out.splitlines()]


def tasks_run_in(farm, session):
    return sum(row["count"] for row in farm.table("attempts") if row["session"] == session)


@BOTH_WAYS
def test_member_functions_functors_and_lambdas_are_kernels(farm, flags):
    assert work(farm, "callables", flags=flags).out == "5 30 -0.5 9 6 15 -3 5 77\n"
    assert {"Line::at", "Line::root"} <= {row["kernel"] for row in farm.table("tasks")}
    assert "skipped 10 tasks" in work(farm, "callables", flags=flags + " --resume").err


def test_all_runners_of_a_node_read_one_copy_of_a_shared_array(farm):
    seen = looks(work(farm, "shared", flags="-n 4"))
    assert [total for total, _ in seen] == [sum_from(first) for first in (0, 0, 1, 2, 0)]
    places = [place for _, place in seen]
    assert min(places) > 0 and places[0] == places[1] == places[4]


@pytest.mark.sanitized
@pytest.mark.parametrize("flags", ["--transport tcp", "--serial"])
def test_shared_arrays_arrive_whole(farm, flags):
    totals = [total for total, _ in looks(work(farm, "shared", flags=flags))]
    assert list(dict.fromkeys(totals)) == [sum_from(first) for first in (0, 1, 2)]


def test_a_node_frees_a_table_whose_handle_is_gone(farm):
    seen = looks(work(farm, "replaced_tables"))
    assert [total for total, _ in seen] == [sum_from(first) for first in range(8)]
    assert all(0 < place < 3 * 8 * LENGTH for _, place in seen)


@BOTH_WAYS
def test_shared_values_of_two_types_may_have_equal_bytes(farm, flags):
    assert work(farm, "two_types", flags=flags).out == "200000 200000\n"


def stream_answer(count, without=0):
    return f"{count} {3 * (count * (count - 1) // 2 - without)}\n"


@pytest.mark.sanitized
def test_a_stream_resumes_and_runs_only_what_has_changed(farm):
    assert work(farm, "stream", 150_000).out == stream_answer(150_000)
    rows = farm.table("tasks")
    blocks = [row for row in rows if row["count"] > 1]
    assert [(row["task"], row["count"]) for row in blocks] == [
        (65_537 + 16_384 * index, 16_384) for index in range(5)
    ]
    assert sum(row["count"] for row in rows) == farm.report()["succeeded"] == 150_000

    def resume(session, count, without=0):
        assert work(farm, "stream", count, flags="--resume").out == stream_answer(count, without)
        return tasks_run_in(farm, session)

    assert resume(2, 150_000) == 0
    assert resume(3, 200_000) == 50_000
    farm.write("changed", "9")
    assert resume(4, 200_000, 9) == 1
    farm.write("changed", "70000")
    assert resume(5, 200_000, 70_000) == 16_384


def test_a_stream_whose_results_are_not_journalled_runs_again(farm):
    flags = "--journal-results=no"
    assert work(farm, "stream", 1_000_000, flags=flags).out == stream_answer(1_000_000)
    assert (farm.folder / "run/journal").stat().st_size < 1_000_000
    assert farm.report()["succeeded"] == 1_000_000
    assert work(farm, "stream", 1_000_000, flags="--resume").out == stream_answer(1_000_000)
    assert tasks_run_in(farm, 2) == farm.report()["succeeded"] == 1_000_000


def test_a_stream_that_was_killed_resumes(farm):
    count = 20_000_000
    job = farm.start("large_work", "stream", count)
    journal = farm.folder / "run/journal"
    wait_until(lambda: job.has_ended() or journal.exists() and journal.stat().st_size > 4_000_000)
    farm.kill_all()
    assert work(farm, "stream", count, flags="--resume").out == stream_answer(count)
    assert tasks_run_in(farm, 2) < count - 100_000


@pytest.mark.parametrize("flags, count", [("", 90_000), ("--serial", 300), ("", 0)])
def test_a_stream_reads_a_range_that_can_be_read_only_once(farm, flags, count):
    farm.write("numbers", " ".join(map(str, range(count))))
    for resume in ("", " --resume"):
        assert work(farm, "texts", flags=flags + resume).out == f"{2 * count}\n"
    assert tasks_run_in(farm, 2) == 0


def test_a_stream_has_each_result_once_though_a_worker_is_killed(farm):
    flags = "-n 3 --inject kill:2@0.1 --lost-after 1 --journal-results=no"
    job = farm.start("large_work", "stream_until_stopped", env={"GRUPPETTO_OPTIONS": flags})
    job.until_said("is lost")
    farm.write("stop", "")
    count = int(job.wait().out.split()[0])
    assert job.out == stream_answer(count) and farm.report()["succeeded"] == count
    assert [row["worker"] for row in farm.table("workers") if row["lost"]] == [2]


def test_a_stream_runs_under_plain_mpirun(farm):
    assert farm.call(*mpirun(3), "large_work", "stream", 100_000).out == stream_answer(100_000)


def test_a_stream_throws_its_first_failure_once_all_tasks_have_ended(farm):
    assert work(farm, "stream_with_failures").out == "task 8 failed: a negative number\n119997\n"
    failed = [(r["task"], r["count"]) for r in farm.table("tasks") if r["status"] == "failed"]
    assert failed == [(8, 1), (40_008, 1), (80_008, 1)]


def test_a_stream_goes_on_after_a_stretch_of_failures(farm):
    lines = work(farm, "failing_stretch").out.splitlines()
    assert lines == ["task 66001 failed: it is bad", "66000"]


def test_all_tasks_of_a_stream_have_its_options(farm):
    assert work(farm, "stream_with_options").out == "100000\n"


def test_a_task_that_is_redone_leaves_the_others_of_its_batch_their_results(farm):
    work(farm, "stream", 100_000)
    batch = max(farm.table("attempts"), key=lambda row: row["count"])
    farm.call("gruppetto", "redo", "run", batch["task"] + 1)
    for session, count in [(2, 1), (3, 0)]:
        assert work(farm, "stream", 100_000, flags="--resume").out == stream_answer(100_000)
        assert tasks_run_in(farm, session) == count


@pytest.mark.sanitized
def test_a_stream_does_not_wait_for_a_slow_task_and_can_end_on_a_result(farm):
    count = int(work(farm, "endless").out)
    assert count >= 500 and sorted(map(int, farm.lines("started"))) == list(range(count))


@pytest.mark.sanitized
def test_a_consumer_may_throw_and_may_use_the_farm(farm):
    assert work(farm, "consumer_throws").out == "enough\nenough again\n27\n"


def test_tasks_with_large_results_wait_for_their_consumer(farm):
    consumed, most_ahead = map(int, work(farm, "slow_consumer").out.split())
    assert consumed == 10 and most_ahead <= 3


GRAPH = "5 40 3 502 30\n"


@pytest.mark.sanitized
@BOTH_WAYS
def test_futures_stand_for_their_results(farm, flags):
    if flags:
        farm.write("go", "")
    assert work(farm, "graph", flags=flags).out == GRAPH
    assert work(farm, "graph", flags=flags + " --resume").out == GRAPH
    assert tasks_run_in(farm, 1) == 509 and tasks_run_in(farm, 2) == 0


@BOTH_WAYS
def test_tasks_after_a_failure_are_skipped(farm, flags):
    if flags:
        farm.write("go", "")
    cause = "failed: it depends on task 2, which has no result: a negative number"
    assert work(farm, "broken_graph", flags=flags).out.splitlines() == [
        *(f"task {task} {cause}" for task in (20_002, 20_004, 20_005)),
        "9",
    ]
    report = farm.report()
    assert [report[key] for key in ("succeeded", "failed", "skipped")] == [3, 1, 20_002]


@pytest.mark.sanitized
def test_a_task_finds_the_folder_of_the_future_that_it_takes(farm):
    assert work(farm, "folders").out == f"{sum(range(50))}\n"


@pytest.mark.parametrize("flags", ["", "--serial"])
def test_a_large_result_is_not_copied_for_each_task_that_takes_it(farm, flags):
    if flags:
        farm.write("go", "")
    size, distinct, copies = map(int, work(farm, "fan_out", flags=flags).out.split())
    assert (size, distinct) == (9 << 20, 1) and copies < 20


def test_a_result_that_was_not_journalled_hides_the_older_one(farm):
    farm.write("text", "aa")
    assert work(farm, "text_and_length").out == "aa 2\n"
    farm.write("text", "b" * 32)
    farm.call("gruppetto", "redo", "run", 1)
    for _ in range(2):
        job = work(farm, "text_and_length", flags="--resume --journal-limit 16")
        assert job.out == "b" * 32 + " 32\n"


def test_a_result_that_was_made_from_an_older_one_is_never_reused(farm):
    farm.write("number", "1")
    assert work(farm, "changing_parent").out == "9\n"
    farm.write("number", "2")
    assert work(farm, "changing_parent", flags="--resume").out == "9\n"
    # The parent runs again in a session that does not reach its children.
    farm.call("gruppetto", "redo", "run", 1)
    work(farm, "changing_parent", "alone", flags="--resume")
    assert work(farm, "changing_parent", flags="--resume").out == "18\n"


@pytest.mark.sanitized
def test_waiting_with_a_limit_and_cancelling_all(farm):
    assert work(farm, "cancel").out.splitlines() == [
        "101",
        "task 4 failed: it depends on task 3, which has no result: it was cancelled",
        "0 98 10 2 0 3",
        "task 103 failed: it was cancelled",
    ]
    assert set(farm.lines("started")) <= {"1", "2"} and farm.report()["unfinished"] == 0


@pytest.mark.parametrize("words, is_known", [([1000], True), ([4, "refilled"], False)])
def test_the_time_left_is_not_guessed_from_a_window_of_futures(farm, words, is_known):
    job = farm.start("large_work", "window", *words)

    def status():
        asked = farm.call("gruppetto", "status", "run", "--json", code=None)
        found = json.loads(asked.out or "{}")
        return found if found.get("succeeded", 0) >= 10 else None

    if is_known:
        wait_until(lambda: (status() or {}).get("seconds_left"))
    seen = wait_until(status)
    farm.write("stop", "")
    job.wait()
    assert (seen["seconds_left"] is not None) == is_known
