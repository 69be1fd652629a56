# SPDX-License-Identifier: MIT
"""What the benchmarks share."""
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
XEPROBE = ROOT / "build/xeprobe"
SUITE: list[str | Path] = [ROOT / "build/benchmark-suite", ROOT / "scripts/benchmarks/suite.cl"]


def run(command: Iterable[str | Path], env: Mapping[str, str] | None = None) -> str:
    """The output of a command, which sees only Intel's OpenCL driver unless `env` says otherwise."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False,
                          env={**os.environ, "OCL_ICD_VENDORS": "intel.icd", **(env or {})})
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """In Markdown, as the docs have it. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    print(f"\n{title}\n")
    for row in (rows[0], rule, *rows[1:]):
        cells = [row[0].ljust(widths[0])] + [cell.rjust(width) for cell, width in zip(row[1:], widths[1:])]
        print("| " + " | ".join(cells) + " |", flush=True)
