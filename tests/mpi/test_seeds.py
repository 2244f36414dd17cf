"""--seed."""

import pytest

TASKS = 2 * 63 + 100 + 100_000


def draws(farm, flags, *words, code=0):
    return farm.call("large_work", "seeds", *words, env={"GRUPPETTO_OPTIONS": flags}, code=code)


def test_a_seed_makes_a_dynamic_run_repeatable_and_its_replicas_differ(farm):
    first = draws(farm, "--seed 7").out
    assert first.split()[:2] == [str(TASKS)] * 2
    assert draws(farm, "--seed 7 --overwrite -n 3", "reversed").out == first
    assert draws(farm, "--seed 7 --resume").out == first
    assert draws(farm, "--seed 8 --overwrite").out != first


def test_a_resume_takes_no_other_seed(farm):
    tasks = farm.tasks("true")
    farm.run("--seed", 7, tasks)
    for flags in (["--seed", 8], []):
        assert "made with --seed 7" in farm.run("--resume", *flags, tasks, code=2).err
    farm.call("gruppetto", "run", "run")
    farm.run("--overwrite", tasks)
    assert "made without --seed" in farm.run("--resume", "--seed", 7, tasks, code=2).err
    assert "--seed takes a whole number" in farm.run("--seed", "x", tasks, code=2).err


def test_commands_take_their_seeds_from_their_text(farm):
    def seeds(*flags, letters="aab"):
        tasks = farm.tasks(*(f"echo {letter} $GRUPPETTO_SEED" for letter in letters))
        return sorted(farm.run("--overwrite", *flags, tasks).out.splitlines())

    first = seeds("--seed", 0)
    assert len({line.split()[1] for line in first}) == 3
    assert all(0 < int(line.split()[1]) < 2**31 for line in first)
    assert seeds("--seed", 0, letters="baa") == seeds("--seed", 0, "--serial") == first
    assert not set(seeds("--seed", 1)) & set(first)


def test_a_command_that_is_added_is_a_further_replica(farm):
    command = "echo $GRUPPETTO_SEED"
    listed = farm.run("--seed", 3, farm.tasks(command, command)).out.split()
    job = farm.launch("--overwrite", "--open", "--seed", 3, farm.tasks(command))
    job.until_said("read 1 task")
    farm.call("gruppetto", "add", "run", farm.write("more.txt", command))
    farm.call("gruppetto", "close", "run")
    assert sorted(job.wait().out.split()) == sorted(listed)


def test_each_replica_keeps_its_seed_on_a_resume(farm):
    def seeds(flags):
        return farm.call("large_work", "replicas", env={"GRUPPETTO_OPTIONS": flags}).out.split()

    whole = seeds("--seed 1")
    farm.write("fail", "")
    assert seeds("--seed 1 --overwrite") == [whole[0], "0", *whole[2:]]
    (farm.folder / "fail").unlink()
    assert seeds("--seed 1 --resume") == whole


@pytest.mark.parametrize("attributes", ["", "#: cpus=1"])
def test_so_does_each_equal_command(farm, attributes):
    line = f"[ $GRUPPETTO_TASK != 2 -o -e go ] && echo $GRUPPETTO_SEED {attributes}"
    tasks = farm.tasks(*[line] * 4)
    first = farm.run("--seed", 1, tasks, code=1).out
    farm.write("go", "")
    assert len(set((first + farm.run("--seed", 1, "--resume", tasks).out).split())) == 4


def test_a_seed_does_not_depend_on_the_length_of_its_stream(farm):
    env = {"GRUPPETTO_OPTIONS": "--seed 1 --overwrite"}
    seeds = [farm.call("large_work", "late_seed", n, env=env).out for n in (70_000, 90_000)]
    assert int(seeds[0]) == int(seeds[1])
