"""The names that an installation offers. interface.json has them as version 0.1.0 gave them."""

import csv
import json
import re

import h5py

VERBS = "run submit policies status output report explain simulate train doctor".split()
TABLES = "tasks attempts workers progress decisions energy hosts sessions causes".split()


def say(farm, *words):
    return farm.call("gruppetto", *words).out


def flags(farm):
    """Each verb's flags, short ones too."""
    lines = {verb: re.findall(r"^  (-\S+)", say(farm, verb, "--help"), re.M) for verb in VERBS}
    return [f"{verb} {flag}" for verb in VERBS for line in lines[verb] for flag in line.split(",")]


def policies(farm):
    """Each policy, and each of its parameters."""
    names = []
    for policy, parameter in re.findall(r"^(\S+)  |^    ([\w-]+)=", say(farm, "policies"), re.M):
        names.append(policy or f"{names[-1].split(':')[0]}:{parameter}")
    return names


def paths_in(value, path):
    """The keys of a JSON value at any depth, with the kind of value where that is not null."""
    if isinstance(value, dict):
        return {found for key in value for found in paths_in(value[key], f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {found for item in value for found in paths_in(item, f"{path}[]")} | {path}
    kinds = {bool: "boolean", int: "number", float: "number", str: "text"}
    return {path} if value is None else {path, f"{path}: {kinds[type(value)]}"}


def write_trace(farm):
    """Three jobs, in each of which one of four hosts takes three times as long."""
    rows = ["job,task,attempt,host,start,end,status,size"]
    for job in range(3):
        free = [0] * 4
        for task in range(30):
            host = free.index(min(free))
            start, free[host] = free[host], free[host] + (3 if host == job else 1) * (10 + task % 3)
            rows.append(f"j{job},{task},0,h{host},{start},{free[host]},ok,1")
    return farm.write("trace.csv", "\n".join(rows))


def json_keys(farm):
    """Needs a run in the folder `run`."""
    trace = write_trace(farm)
    commands = {
        "report": ["report", "run"],
        "status": ["status", "run"],
        "simulate": ["simulate", "--tasks", 40, "-n", 8, "--inject", "slow:1:9", "--seeds", 2],
        "train": ["train", "classifier:kind=tree", "--trace", trace],
        "train priority": ["train", "priority", "--trace", trace],
    }
    answers = {name: json.loads(say(farm, *words, "--json")) for name, words in commands.items()}
    return sorted(path for name in answers for path in paths_in(answers[name], name))


def record_names(farm):
    """The columns and attributes of run/run.h5, and the columns of its exports."""
    names = []
    for table in TABLES:
        header = next(csv.reader(say(farm, "report", "run", "--csv", table).splitlines()))
        names += [f"csv {table}.{column}" for column in header]
    with h5py.File(farm.folder / "run/run.h5") as record:
        names += [f"@{name}" for name in record.attrs]
        for name, table in record.items():
            names += [
                f"{name}.{column}: {table.dtype[column].kind}" for column in table.dtype.names
            ]
            names += [f"{name}@{key}={value}" for key, value in table.attrs.items()]
    return names


def of_installation(farm):
    farm.run("-n", 2, "echo", ":::", "a", "b")
    parts = (flags, policies, json_keys, record_names)
    return {part.__name__: part(farm) for part in parts}
