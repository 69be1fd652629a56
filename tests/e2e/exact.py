# SPDX-License-Identifier: MIT
"""Checks a profile against what the virtual GPU says the same program executed without one."""
import tempfile
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from support import XEPROBE, json_lines, run, view

PLACEMENTS = ("tuned", "naive")
COUNTS = ("threads", "instructions", "lane_instructions")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    truth: list
    kernels: list = field(default_factory=list)
    launches: list = field(default_factory=list)


def simulate(command, directory, placement=None, device="dg2", runtime=(), env=None, timeout=600):
    """Runs a command on the virtual GPU, under `count` if there is a placement."""
    truth, recording = (Path(directory) / f"{placement}.{kind}" for kind in ("truth", "db"))
    record = [XEPROBE, "record", "-o", recording, "--per-launch", "--placement", placement, "--"]
    # The runtime's own cache saves compiling the same source for each placement.
    cache = Path(directory) / "cache"
    cache.mkdir(exist_ok=True)
    done = run(*runtime, XEPROBE, "sim", "--device", device, "--truth", truth, "--",
               *(record if placement else []), *command, status=None, cwd=directory, timeout=timeout,
               env={"cl_cache_dir": str(cache), "NEO_CACHE_DIR": str(cache), **(env or {})})
    result = Run(done.returncode, done.stdout, done.stderr, json_lines(truth))
    if placement:
        result.kernels = view(recording, "kernels")
        result.launches = [row for row in view(recording, "launches") if row["kind"] == "kernel"]
    return result


def totals(rows, names=COUNTS):
    return {name: sum(row[name] or 0 for row in rows) for name in names}


def take_launch(lines, launch, candidates):
    """Removes and returns a launch's lines, several if its last work-group is smaller than the rest."""
    while lines and lines[0]["code"] not in candidates:
        lines.popleft()
    taken = [lines.popleft()] if lines else []
    while lines and lines[0]["code"] == taken[0]["code"] and totals(taken)["threads"] < (launch["threads"] or 0):
        taken.append(lines.popleft())
    return taken


def count_faults(plain, profiled):
    """The truth also has the runtime's own copy kernels, so launches are matched by code and order."""
    ran, recorded = {line["code"] for line in plain.truth}, {row["code"] for row in profiled.kernels}
    # The loader changes code that has relocations. It is what is left: neither known nor in both runs.
    relocated = ran - recorded - {line["code"] for line in profiled.truth}
    lines, matched = deque(plain.truth), []
    for number, launch in enumerate(profiled.launches):
        counted, first = {name: launch[name] for name in COUNTS}, None
        while taken := take_launch(lines, launch, {launch["code"]} & ran or relocated):
            first = first or taken
            if launch["code"] in ran or launch["threads"] in (None, totals(taken)["threads"]):
                break
        # Launches of one kernel that were in flight together have only their sum, which is checked below.
        if not taken or (launch["threads"] is not None and counted != totals(taken)):
            return [f"launch {number} of {launch['kernel']}: counted {counted}, ran {totals(first or [])}"]
        matched += taken
    codes = {line["code"] for line in matched} | recorded
    truth = totals([line for line in plain.truth if line["code"] in codes])
    return [f"counted {totals(profiled.kernels)}, ran {truth}"] if totals(profiled.kernels) != truth else []


def faults(plain, profiled, comparable):
    """How a profiled run differs from the plain one, as sentences."""
    if (profiled.status, comparable(profiled.stdout)) != (plain.status, comparable(plain.stdout)):
        return [f"the output or the exit status changed: {profiled.stderr[-600:]}"]
    return [f"{row['kernel']} was not counted: {row['reason']}"
            for row in profiled.kernels if row["instructions"] is None] or count_faults(plain, profiled)


def check(command, placements=PLACEMENTS, comparable=str, **options):
    """Returns the plain run, the profiled ones by placement, and what is wrong with those."""
    with tempfile.TemporaryDirectory(prefix="xeprobe-exact-") as directory:
        plain = simulate(command, directory, **options)
        profiled = {each: simulate(command, directory, each, **options) for each in placements}
    return plain, profiled, [f"{placement}: {fault}" for placement, each in profiled.items()
                             for fault in faults(plain, each, comparable)]
