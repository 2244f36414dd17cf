"""The programs in apps/examples give their known answers."""

import re
from pathlib import Path

import pytest

from harness import SOURCE, needs

TWO_WORKERS = {"GRUPPETTO_OPTIONS": "-n 2 --out run"}


def test_hello_counts_primes(farm):
    assert farm.call("hello").out.split() == ["168", "9592", "78498"]
    (run,) = (farm.folder / "gruppetto-runs").glob("*/run.h5")
    assert [task["kernel"] for task in farm.table("tasks", run.parent)] == ["count_primes"] * 3


def test_pricing_agrees_with_black_scholes(farm):
    out = farm.call("pricing", 16, 200_000, env=TWO_WORKERS).out
    price, error, formula = map(float, re.findall(r"\d+\.\d+", out))
    assert formula == 10.45058
    assert 0.007 < error < 0.009
    assert abs(price - formula) < 4 * error


def test_nbody_conserves_energy(farm):
    rows = farm.call("nbody", 4, 32, 3000, env=TWO_WORKERS).out.splitlines()[1:]
    assert len(rows) == 4
    for _, before, after, _ in (map(float, row.split()) for row in rows):
        assert before < -0.2
        assert after != before, "the stars did not move"
        assert after == pytest.approx(before, rel=1e-4)


def test_mandelbrot_draws_the_set_from_whole_and_cut_tiles(farm):
    size = 300
    out = farm.call("mandelbrot", size, 1000, "set.pgm", env=TWO_WORKERS).out
    header, pixels = (farm.folder / "set.pgm").read_bytes().split(b"\n", 1)
    assert header == b"P5 300 300 255" and len(pixels) == size * size
    rows = [pixels[start : start + size] for start in range(0, len(pixels), size)]

    def inside(x, y):
        return rows[int((1.35 - y) / 2.7 * size)][int((x + 2.1) / 2.7 * size)] == 0

    assert inside(0, 0) and inside(-1, 0) and inside(-0.12, 0.74) and inside(-0.12, -0.74)
    assert not (inside(0.5, 0) or inside(-1, 0.5) or inside(-2, 1) or inside(0.55, -1.3))
    assert float(out.split()[-1]) == pytest.approx(1.5066, rel=0.02)
    assert farm.report()["tasks"] == 9


@pytest.mark.alone
def test_straggler_flags_and_beats_the_slowed_worker(farm):
    flags = "-n 6 --out run --policy iqr --inject slow:3:10"
    out = farm.call("straggler", 11, env={"GRUPPETTO_OPTIONS": flags}).out
    wins = dict(re.findall(r"worker (\d) finished (\d+) of 11", out))
    assert "3" not in wins and sum(map(int, wins.values())) == 11
    report = farm.report()
    assert report["flagged_workers"] == [3]
    assert report["copies"] == report["copies_won"] == 1
    assert [a["outcome"] for a in farm.table("attempts") if a["worker"] == 3] == ["cancelled"]


@pytest.mark.alone
def test_nbody_gives_the_same_numbers_after_moves(farm):
    still = farm.call("nbody", 2, 128, 20_000, env=TWO_WORKERS).out
    flags = {"GRUPPETTO_OPTIONS": "-n 2 --out moved --inject slow:2:10"}
    assert farm.call("nbody", 2, 128, 20_000, env=flags).out == still
    assert farm.report("moved")["moves"] >= 1


@pytest.mark.parametrize("size", ["0", "-3", "4x", "", "99999999999"])
def test_a_bad_size_is_refused_before_a_farm_starts(farm, size):
    err = farm.call("pricing", 4, size, code=2).err
    assert err.count("usage: pricing") == 1 and f"'{size}'" in err
    assert not (farm.folder / "gruppetto-runs").exists()


def hits(lines):
    return sorted(line for line in lines if not line.startswith("#"))


@needs("hmmsearch")
def test_the_hmmer_campaign_finds_the_hits_of_a_plain_loop(farm):
    job = farm.call(SOURCE / "apps/examples/hmmer.sh", "search")
    assert "build-kinase, which has failed" in job.out
    loop = (
        "cd search; tail -n +2 sheet.csv | while IFS=, read -r _ alignment sequences; do"
        " hmmbuild -o /dev/null profile $alignment;"
        " hmmsearch -o /dev/null --tblout /dev/stdout profile $sequences | cat; done"
    )
    merged = hits(farm.lines("search/merged/hits"))
    assert merged == hits(farm.call("sh", "-c", loop).out.splitlines())
    strong = {(r[0], r[2]) for r in map(str.split, merged) if float(r[4]) < 1e-20}
    assert {("7LESS_DROME", "fn3"), ("7LESS_DROME", "Pkinase"), ("MYG_HORSE", "globins4")} <= strong


@needs("hmmsearch")
@pytest.mark.alone
def test_a_copy_of_hmmsearch_overtakes_a_slow_worker(farm):
    tutorial = Path("/usr/share/doc/hmmer/examples/tutorial")
    # The tutorial's searches take milliseconds, too little for any worker to fall behind.
    databases = ["fn3.sto", "globins45.fa", "Pkinase.sto", "7LESS_DROME"]
    for database in databases:
        farm.write(database, (tutorial / database).read_text() * 4)
    profiles = [tutorial / f"{name}.hmm" for name in ("Pkinase", "globins4", "fn3")]
    search = "hmmsearch --cpu 0 --max -o /dev/null --tblout {out}/hits {1} {2}"
    flags = ["-n", 4, "--idempotent", "--inject", "slow:1:200"]
    farm.run(*flags, search, ":::", *profiles, ":::", *databases)
    attempts = farm.table("attempts")
    lost = {a["task"] for a in attempts if a["worker"] == 1 and a["outcome"] == "cancelled"}
    assert lost & {a["task"] for a in attempts if a["copy"] and a["outcome"] == "succeeded"}
    assert any("7LESS_DROME" in line for line in farm.lines("run/results/4/hits"))
