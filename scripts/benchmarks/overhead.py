# SPDX-License-Identifier: MIT
"""Instructions and messages that the virtual GPU executes under `count`, over those without it."""
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from harness import ROOT, SUITE, XEPROBE, print_table, run

Costs = dict[str, Counter[str]]

PROGRAMS: list[Sequence[str | Path]] = [SUITE, ["clblast_test_xaxpy", "-q"], ["clblast_test_xdot", "-q"]]
RUNTIMES: dict[str, list[str | Path]] = {"dg2": [], "bmg": [ROOT / "scripts/current", "--"]}
PLACEMENTS = ("tuned", "naive")
COSTS = ("instructions", "messages")


def execute(device: str, command: Sequence[str | Path], work: Path) -> list[dict[str, int]]:
    run([*RUNTIMES[device], XEPROBE, "sim", "--device", device, "--truth", work / "truth", "--", *command])
    return [json.loads(line) for line in (work / "truth").read_text().splitlines()]


def by_kernel(truth: list[dict[str, int]], other: list[dict[str, int]], recording: Path) -> Costs:
    """Adds up the launches whose code the `other` run lacks, which leaves out the runtime's copies."""
    shared = {line["code"] for line in other}
    lines = (line for line in truth if line["code"] not in shared)
    costs: Costs = defaultdict(Counter)
    for launch in json.loads(run([XEPROBE, "report", "launches", "-j", "-i", recording]))["rows"]:
        threads = launch["threads"] if launch["kind"] == "kernel" else 0
        while threads:
            line = next(lines)
            costs[launch["kernel"]].update({name: line[name] for name in ("threads", *COSTS)})
            threads -= line["threads"]
    return costs


def measure(device: str) -> dict[str, Costs]:
    costs: dict[str, Costs] = defaultdict(dict)
    for command in PROGRAMS:
        with tempfile.TemporaryDirectory() as directory:
            work = Path(directory)
            plain = execute(device, command, work)
            for placement in PLACEMENTS:
                recording = work / placement
                counted = execute(device, [XEPROBE, "record", "-o", recording, "--per-launch",
                                           "--placement", placement, "--", *command], work)
                costs[placement] |= by_kernel(counted, plain, recording)
                costs["plain"] |= by_kernel(plain, counted, recording)
    return costs


def main() -> None:
    columns = [(cost, placement) for cost in COSTS for placement in PLACEMENTS]
    for device in RUNTIMES:
        costs = measure(device)
        ratios = {kernel: [costs[placement][kernel][cost] / plain[cost] for cost, placement in columns]
                  for kernel, plain in costs["plain"].items()}
        rows = [["kernel", "instructions a thread", *(f"{cost}, {placement}" for cost, placement in columns)]]
        rows += [[kernel, f"{plain['instructions'] / plain['threads']:.0f}",
                  *(f"{ratio:.2f}" for ratio in ratios[kernel])] for kernel, plain in costs["plain"].items()]
        rows += [["geometric mean", "", *(f"{geometric_mean(column):.2f}" for column in zip(*ratios.values()))]]
        print_table(f"Executed under `count` over executed without it, on {device}", rows)
