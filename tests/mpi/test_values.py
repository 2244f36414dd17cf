"""--keep-values, and the input of a failed task, through tests/programs/values/."""

import json

import h5py
import numpy
import pytest

from harness import needs


def run_values(farm, *arguments, flags="--keep-values"):
    return farm.call("values", *arguments, env={"GRUPPETTO_OPTIONS": f"-n 2 --out run {flags}"})


def as_lists(item):
    if isinstance(item, h5py.Group):
        return {name: as_lists(member) for name, member in item.items()}
    if isinstance(item, (h5py.Dataset, numpy.ndarray)):
        rows = item[:]
        return [as_lists(row) for row in rows] if rows.dtype == object else rows.tolist()
    return item


def kept(farm):
    """The values of the run's one kernel."""
    with h5py.File(farm.folder / "run/run.h5") as record:
        [group] = record["values"].values()
        return as_lists(group)


def counting(rows, columns):
    return numpy.arange(rows * columns).reshape(rows, columns).tolist()


@pytest.mark.parametrize("flags", ["", "--serial"])
def test_rows_are_in_order_of_tasks_and_report_rebuilds_them(farm, flags):
    numbers = list(range(10_000))
    run_values(farm, "squares", len(numbers), flags=f"--keep-values {flags}")
    wanted = {
        "task": [n + 1 for n in numbers],
        "input": numbers,
        "result": [n * n for n in numbers],
    }
    assert kept(farm) == wanted
    (farm.folder / "run/run.h5").unlink()
    farm.report()
    assert kept(farm) == wanted


def test_a_resume_may_add_the_flag_and_journals_each_input_once(farm):
    run_values(farm, "squares", 3, flags="")
    with h5py.File(farm.folder / "run/run.h5") as record:
        assert "values" not in record
    for _ in range(2):
        run_values(farm, "squares", 4, flags="--resume --keep-values")
        assert kept(farm) == {"task": [1, 2, 3, 4], "input": [0, 1, 2, 3], "result": [0, 1, 4, 9]}
        assert (farm.folder / "run/journal").read_bytes().count(b"\x02i4\x02i8") == 2
    assert sum(attempt["count"] for attempt in farm.table("attempts")) == 4


@pytest.mark.parametrize("first_flags, serial", [("--keep-values", ""), ("", ""), ("", "--serial")])
def test_streams_and_futures_of_futures_are_kept(farm, first_flags, serial):
    run_values(farm, "chain", 17_000, flags=first_flags)
    run_values(farm, "chain", 17_000, flags=f"--resume --keep-values {serial}")
    with h5py.File(farm.folder / "run/run.h5") as record:
        values = as_lists(record["values"])
    assert values["square"]["input"] == list(range(17_000))
    assert values["square"]["result"] == [n * n for n in range(17_000)]
    assert values["add_up"] == {"task": [17_002], "input": [[2, 2]], "result": [4]}
    assert sum(attempt["count"] for attempt in farm.table("attempts")) == 17_002


def test_a_struct_has_its_members_names_and_a_failed_task_only_its_input(farm):
    run_values(farm, "bodies", -1)
    values = kept(farm)
    failed = values.pop("without_result")
    assert values == {
        "task": [1, 3],
        "input": {
            "name": [b"water", "größe".encode()],
            "position": [[1, 2, 3], [4, 5, 6]],
            "masses": [[16, 1, 1], []],
            "charge": {"has_value": [False, True], "value": [2]},
        },
        "result": [[16, 1, 1], []],
    }
    assert list(values["input"]) == ["name", "position", "masses", "charge"]
    assert failed["task"] == [2] and failed["input"]["masses"] == [[1] * 20]

    farm.write("mended", "")
    run_values(farm, "bodies", -1, flags="--resume")
    values = kept(farm)
    assert values["result"] == [[16, 1, 1], [1] * 20, []] and "without_result" not in values


def test_matrices_are_indexed_by_row_and_column_in_either_storage_order(farm):
    run_values(farm, "zoo")
    values = kept(farm)
    assert values["input"] == values["result"]
    assert values["result"] == {
        "fixed": [counting(2, 3)] * 2,
        "wide": {
            "start": [0, 3],
            "end": [3, 9],
            "shape": [[3, 1], [3, 2]],
            "elements": [*range(3), *range(6)],
        },
        "by_rows": [counting(2, 2)] * 2,
        "waves": [[1 - 2j], [1 - 2j] * 2],
        "empty": {"start": [0, 0], "end": [0, 0], "shape": [[0, 7]] * 2, "elements": []},
        "bounded": [counting(3, 2)] * 2,
        "turn": [[1, 2, 3, 4]] * 2,
        "frame": [counting(4, 4)] * 2,
        "particles": {"position": [[[1, 2, 3], [5, 6, 7]]] * 2, "mass": [[4, 8]] * 2},
        "spin": [[0, 1, 0, 0.5]] * 2,
        "tilt": [0.25] * 2,
        "shift": [[7, 8, 9]] * 2,
        "scales": [[2, 3]] * 2,
    }


def test_padding_odd_text_and_nested_containers(farm):
    run_values(farm, "settings")
    values = kept(farm)
    assert values["input"] == {
        "label": [b"hot", b"cold"],
        "temperature": [300.5, 4],
        "phase": [1, 0],
        "is_quenched": [True, False],
        "field": {"has_value": [False, True], "value": [2.5]},
        "cells": [[1, -2], [3, 4]],
        "flags": [[2, 1, 0, 0, 0, 0, 0, 0]] * 2,
    }
    assert values["result"] == {
        "0": [list(b"a\0b"), []],
        "1": [b"\xff", b"plain"],
        "2": {"start": [0, 2], "end": [2, 3], "elements": [b"x", b"y", b"z"]},
        "3": {"index": [1, 0], "0": [7], "1": [b"word"]},
        "4": {"start": [0, 2], "end": [2, 2], "elements": {"0": [1, 2], "1": [0.5, 1.5]}},
    }


def test_large_inputs_are_kept_and_shown(farm):
    err = run_values(farm, "large").err
    assert "negative; its input: [-1, 0, 1, 2, 3, 4, 5, 6, 7, ... of 200000]\n" in err
    values = kept(farm)
    assert values["input"] == [list(range(first, first + 200_000)) for first in (1, 0)]
    assert values["result"] == [sum(row) for row in values["input"]]


def test_what_cannot_be_kept_gets_one_warning(farm):
    err = run_values(farm, "spectra").err
    assert err.count("warning") == 1 and "--keep-values leaves out input.spectrum of" in err
    assert kept(farm) == {"task": [1, 2], "input": {"run": [1, 2]}, "result": [11, 12]}

    err = run_values(farm, "repeat", flags="--overwrite --keep-values --journal-limit 1K").err
    assert err.count("warning: results over --journal-limit are not kept in run.h5") == 1
    values = kept(farm)
    assert 1000 in values["without_result"]["input"] and 1000 not in values["input"]


def test_a_kernel_gets_a_usable_name_for_each_of_its_types(farm):
    run_values(farm, "bytes")
    with h5py.File(farm.folder / "run/run.h5") as record:
        assert record["values/first_byte~2"].attrs["kernel"] == "first/byte"
        assert as_lists(record["values"]) == {
            "first_byte": {"task": [1, 2], "input": [[97, 98], [99, 100]], "result": [[97], [99]]},
            "first_byte~2": {"task": [3], "input": [list(b"xyz")], "result": [list(b"x")]},
        }


def test_lambdas_get_short_names_in_order_of_their_tasks(farm):
    run_values(farm, "lambdas")
    with h5py.File(farm.folder / "run/run.h5") as record:
        assert len({group.attrs["kernel"] for group in record["values"].values()}) == 2
        assert as_lists(record["values"]) == {
            "lambda": {"task": [1], "input": [1], "result": [1]},
            "lambda~2": {"task": [2], "input": [2], "result": [-2]},
        }


@needs("unshare", root=True)
def test_a_disk_that_fills_up_at_any_point_leaves_no_record_and_no_crash(farm):
    run_values(farm, "settings")
    record = farm.folder / "run/run.h5"
    sizes = range(0, record.stat().st_size - 4096, 8192)
    record.unlink()
    script = f"""set -e; mkdir disk; mount -t tmpfs -o size=1m disk disk; cp -r run disk
        for free in {" ".join(map(str, sizes))}; do
            cat /dev/zero > disk/filler 2> /dev/null || truncate -s -$free disk/filler
            gruppetto report disk/run > /dev/null; ls disk/run
        done"""
    job = farm.call("unshare", "--mount", "bash", "-c", script)
    assert job.err.count("No space left on device") == len(sizes) and "run.h5" not in job.out


def test_commands_have_no_values_to_keep(farm):
    err = farm.run("--keep-values", farm.tasks("true"), code=2).err
    assert "--keep-values is for the kernels of a linked program" in err


@pytest.mark.parametrize("charge", [-1, -2], ids=["throws", "crashes"])
def test_a_failed_tasks_input_is_shown(farm, charge):
    shown = (
        '{name: "odd\\n\\x1b[2J", position: [0.5, 0, 0], '
        f"masses: [1, 1, 1, 1, 1, 1, 1, 1, 1, ... of 20], charge: {charge}}}"
    )
    assert f"; its input: {shown}\n" in run_values(farm, "bodies", charge, flags="").err
    assert f"Its input: {shown}" in farm.call("gruppetto", "explain", "run", 2).out
    assert f"its input: {shown}" in farm.call("gruppetto", "report", "run", "--failed").out
    status = json.loads(farm.call("gruppetto", "status", "run", 2, "--json").out)
    assert status["input"] == shown and "its input" not in status["cause"]
