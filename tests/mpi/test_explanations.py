"""status, explain, causes, the report page, the exports and measured energy."""

import csv
import io
import json
import os
import re
import signal
import sys
from html.parser import HTMLParser

import pandas
import pytest

from harness import BUILD, SOURCE, needs, steps, until_file, wait_until

SLOWED = ["-n", 6, "--inject", "slow:3:10"]
HOSTILE = "<script>document.title=1</script><img src=x>\"'&"


def paced_steps(count):
    """Steps of 50 ms by the clock. Plain sleeps never make up for a stall of the
    machine, after which a healthy worker would rightly be flagged."""
    return (
        f"exec 9<> <(:); due=${{EPOCHREALTIME/[.,]/}}; for ((i = 1; i <= {count}; ++i)); do "
        "((due += 50000, left = due - ${EPOCHREALTIME/[.,]/}, left > 0)) && "
        "printf -v left 0.%06d $left && read -t $left -u 9; "
        f"echo $i/{count} >> $GRUPPETTO_PROGRESS; done"
    )


def slowed_on_worker_3(count):
    """There a task must not make up for the slowness that is injected."""
    return f"if ((GRUPPETTO_WORKER == 3)); then {steps(count)}; else {paced_steps(count)}; fi"


def status(farm, *flags):
    return farm.call("gruppetto", "status", "run", *flags).out


def explain(farm, *what, code=0):
    return farm.call("gruppetto", "explain", "run", *what, code=code)


def export(farm, *flags, code=0):
    return farm.call("gruppetto", "report", "run", *flags, code=code)


@pytest.mark.sanitized
def test_status_follows_a_run_to_its_end(farm):
    held = f"echo 1/4 >> $GRUPPETTO_PROGRESS; {until_file('go')}"
    job = farm.launch("-n", 2, farm.tasks("true", "false", held))
    job.until_said("exit status 1")

    def settled():
        now = json.loads(status(farm, "--json"))
        return (
            now if any(w["progress"] for w in now["workers"]) and now["unfinished"] == 1 else None
        )

    now = wait_until(settled)
    assert now["master_alive"] and (now["tasks"], now["succeeded"], now["failed"]) == (3, 1, 1)
    shown = {w["state"]: (w["task"], w["progress"]) for w in now["workers"]}
    assert shown == {"busy": (3, 0.25), "idle": (None, None)}
    assert re.search(r"the master is alive.*average +busy +3 .* 25%", status(farm), re.S)

    watch = farm.start("gruppetto", "status", "run", "--watch", "--json")
    wait_until(lambda: watch.out)
    farm.write("go", "")
    job.wait(1)
    states = [json.loads(line)["state"] for line in watch.wait().out.splitlines()]
    assert states[0] == "running" and states[-1] == "finished"
    assert "status" not in farm.names("run")


def test_status_tells_a_killed_master_and_changes_nothing(farm):
    farm.launch("-n", 1, farm.tasks("true", "touch started; sleep 999"))
    wait_until(lambda: "started" in farm.names(".") and '"succeeded": 1' in status(farm, "--json"))
    os.kill(farm.rank(0), signal.SIGSTOP)
    files = farm.names("run")
    now = json.loads(status(farm, "--json"))
    assert (now["state"], now["master_alive"], now["unfinished"]) == ("dead", False, 1)
    assert farm.names("run") == files


@pytest.mark.alone
def test_a_copy_is_explained_with_its_numbers_and_its_cause(farm):
    farm.run(*SLOWED, "--idempotent", "--policy", "iqr", farm.tasks(*[slowed_on_worker_3(30)] * 6))
    (copy,) = [d for d in farm.table("decisions") if d["action"] == "copy"]
    story = explain(farm, copy["task"]).out
    numbers = "quartiles of {q1:.3g} and {q3:.3g} and a fence at {fence:.3g}".format(**copy)
    assert f"copied from worker 3 to worker {copy['target']}" in story and numbers in story
    assert "Attempt 2 won" in story and "Attempt 1 was cancelled" in story
    assert "throttling (it was stopped by a signal" in story
    assert "is slow: Im" in explain(farm, "--worker", 3).out
    assert "never flagged" in explain(farm, "--worker", 1).out
    assert farm.report()["causes"] == {"throttling": 1}
    assert farm.report()["suspect_hosts"] == [os.uname().nodename]

    page = export(farm, "--html", "-").out
    assert "worker 3 ran slowly" in page and "likely from throttling" in page
    assert float(re.search(r"([\d.]+) s saved</b><small>estimated by simulation", page)[1]) > 5


@pytest.mark.alone
def test_a_refusal_and_a_larger_task_are_explained(farm):
    tasks = farm.tasks(*[slowed_on_worker_3(20)] * 6)
    farm.run("-n", 6, "--inject", "slow:3:4", "--policy", "iqr", tasks)
    (refusal,) = [d for d in farm.table("decisions") if d["action"] == "refuse"]
    assert "were not declared --idempotent" in explain(farm, refusal["task"]).out
    tasks = farm.tasks(*[paced_steps(20)] * 3, paced_steps(50))
    farm.run("-n", 4, "--overwrite", "--policy", "iqr", tasks)
    story = explain(farm, 4).out
    assert "a larger task (its total of progress is 2.5 times" in story
    assert "neither copied nor moved" in story and farm.report()["suspect_hosts"] == []


def test_exports_hold_the_record_and_text_stays_text(farm):
    commands = ['echo "a,b"; : größe', "=1+1 || true", steps(14)]
    farm.run("-n", 2, farm.tasks(*commands))
    for name in ("workers", "attempts", "progress", "sessions", "energy", "hosts"):
        ours = pandas.read_csv(io.StringIO(export(farm, "--csv", name).out), dtype={"cpu_set": str})
        stored = pandas.DataFrame(farm.table(name))
        assert len(stored) > 0 and list(ours.columns) == list(stored.columns)
        numbers = stored.select_dtypes("number")
        pandas.testing.assert_frame_equal(ours[numbers.columns], numbers, check_dtype=False)
    rows = list(csv.DictReader(io.StringIO(export(farm, "--csv", "tasks").out)))
    assert [row["command"] for row in rows] == [commands[0], "'" + commands[1], commands[2]]
    assert export(farm, "--csv", "causes").out.startswith("task,attempt,worker,host,")
    assert 0 < farm.table("hosts")[0]["memory_use"] < 1
    assert (
        farm.table("progress")[-1]["queue_seconds"] >= 0 or farm.table("progress")[-1]["task"] == 0
    )

    export(farm, "--perfetto", "trace.json")
    events = json.loads((farm.folder / "trace.json").read_text())["traceEvents"]
    slices = {e["args"]["task"]: (e["tid"], e["ts"]) for e in events if e["ph"] == "X"}
    assert slices == {
        a["task"]: (a["worker"], round(a["start"] * 1e6)) for a in farm.table("attempts")
    }

    page = (SOURCE / "docs/reference/record.md").read_text()
    recipe = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert len(recipe.splitlines()) == 5
    (farm.folder / "run1").symlink_to("run")
    assert "succeeded" in farm.call(sys.executable, "-c", recipe).out


def test_bad_requests_are_named(farm):
    farm.run("-n", 1, farm.tasks("true"))
    assert "has no task '2'; it has 1 task" in explain(farm, 2, code=2).err
    assert "has no worker '4294967297'" in explain(farm, "--worker", 2**32 + 1, code=2).err
    assert "one of tasks, workers" in export(farm, "--csv", "nodes", code=2).err
    assert "cannot write no/page" in export(farm, "--html", "no/page", code=2).err
    assert "would be lost" in export(farm, "--html", "run/journal", code=2).err
    assert "usage" in export(farm, "--json", "--csv", "tasks", code=2).err
    journal = farm.folder / "run/journal"
    newer = b"GRUPPJNL\x63\0\0\0\x9c\xff\xff\xff" + journal.read_bytes()[16:]
    for content, complaint in (
        (newer, "from a newer Gruppetto"),
        (b"hello", "no Gruppetto journal"),
    ):
        journal.write_bytes(content)
        for verb, *rest in (["status"], ["explain", 1], ["report", "--html", "page"]):
            assert complaint in farm.call("gruppetto", verb, "run", *rest, code=2).err
    assert "not a run" in farm.call("gruppetto", "status", "tasks.txt", code=2).err


class Page(HTMLParser):
    """A page as Chromium has built it."""

    def __init__(self, farm, name):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
        flags += " --disable-background-networking --disable-component-update"
        flags += " --no-sandbox" * (os.geteuid() == 0)
        words = [*flags.split(), f"--user-data-dir={farm.folder}/profile", "--dump-dom"]
        self.feed(farm.call("chromium", *words, (farm.folder / name).as_uri()).out)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@needs("chromium", "unshare", root=True)
def test_the_page_needs_nothing_else_and_keeps_commands_and_hosts_as_text(farm):
    tasks = farm.tasks(*["sleep 0.1"] * 4, f"sleep 0.1 #{HOSTILE}", "sleep 2 #<b>bold")
    rename = "echo '<i>h&amp;' > /proc/sys/kernel/hostname; exec \"$@\""
    farm.call(
        "unshare",
        "--uts",
        "sh",
        "-c",
        rename,
        "-",
        "gruppetto",
        "run",
        "--serial",
        "--out",
        "run",
        tasks,
    )
    export(farm, "--html", "page.html")
    page = Page(farm, "page.html")
    assert page.tags.count("svg") == 3 and page.tags.count("section") == 8
    assert not {"script", "img", "link"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert "sleep 2 #<b>bold" in page.text and "<i>h&amp;" in page.text
    assert HOSTILE[:25] in page.text


@needs("chromium")
def test_a_simulation_writes_the_same_page_at_a_bounded_size(farm):
    cluster = ["-n", "600:per-host=6", "--inject", "slow:5%:8", "--durations", "lognormal:2:0.2"]
    farm.call("gruppetto", "simulate", "--tasks", 20_000, *cluster, "--html", "page.html")
    page = Page(farm, "page.html")
    assert page.tags.count("svg") == 4 and "of 600 workers are shown" in page.text
    assert "estimated by simulation" in page.text and "modelled, not measured" in page.text
    assert (farm.folder / "page.html").stat().st_size < 2e6


def with_powercap(farm, *words, **settings):
    """Runs where /sys/class is the folder `class`, and where files' modes bind root too."""
    zone = farm.folder / "class/powercap/intel-rapl:0"
    zone.mkdir(parents=True, exist_ok=True)
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text("100000000\n")
    (farm.folder / "zone").symlink_to(zone)
    rights = "setpriv --bounding-set -dac_override,-dac_read_search"
    script = f'{settings.pop("first")}; mount --bind class /sys/class && exec {rights} "$@"'
    return farm.call("unshare", "--mount", "sh", "-c", script, "-", *words, **settings)


@needs("unshare", "setpriv", root=True)
def test_counters_are_read_once_a_host_and_energy_adds_up(farm):
    (farm.folder / "gpus").mkdir()
    farm.write("gpus/0", "1000\n")
    draw = "echo 20000000 > a; mv a zone/energy_uj; echo 6000 > b; mv b gpus/0"
    busy = "for ((i = 0; i < 100000; ++i)); do :; done"
    watched = "until gruppetto report run --csv hosts | grep -q ^[0-9]; do :; done"
    task = f"{watched}; {busy}; {draw}; {busy}"
    env = {"LD_LIBRARY_PATH": str(BUILD / "fake_nvml"), "FAKE_GPUS": str(farm.folder / "gpus")}
    words = ["gruppetto", "run", "-n", 3, "--out", "run", farm.tasks(task)]
    job = with_powercap(farm, *words, env=env, first="echo 90000000 > zone/energy_uj")

    energy = pandas.DataFrame(farm.table("energy")).groupby("source").energy_joules.sum()
    assert (energy["rapl"], energy["nvml"]) == pytest.approx((30, 5))
    report = farm.report()
    assert report["energy_source"] == "model+rapl+nvml" and "partly measured" in job.err
    assert report["energy_joules"] == pytest.approx(energy.sum())
    assert report["useful_joules"] == pytest.approx(farm.table("attempts")[0]["energy_joules"])
    assert report["useful_joules"] > 0 and report["idle_joules"] > 0


@needs("unshare", "setpriv", root=True)
def test_rapl_root(farm):
    words = ["gruppetto", "run", "-n", 3, "--out", "run", farm.tasks("true")]
    job = with_powercap(farm, *words, first="echo 5 > zone/energy_uj; chmod 0 zone/energy_uj")
    assert job.err.count("energy_uj cannot be read") == 1
    assert farm.report()["energy_source"] == "model" and farm.report()["energy_joules"] > 0
