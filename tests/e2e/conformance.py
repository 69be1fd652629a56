# SPDX-License-Identifier: MIT
"""Runs other projects' suites on the virtual GPU, plain and under `count`, and checks the counts."""
import argparse
import os
import random
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from subprocess import TimeoutExpired

import exact
from support import BUILD, ROOT, run


@dataclass
class Result:
    name: str
    cases: Counter  # pass, fail, skip (the device lacks a feature), image, inexact
    causes: list = field(default_factory=list)
    launches: int = 0


@cache
def piglit_directory():
    return Path(run(ROOT / "scripts/piglit").stdout.strip())


class Piglit:
    launches_per_case = 1
    seconds = 120  # after a GPU hang, Debian 12's runtime may wait for ever

    def __init__(self, path):
        self.name, self.source = f"piglit {path.relative_to(piglit_directory())}", path.read_text(errors="replace")
        self.needs_images = bool(re.search(r"\bimage[123]d_t\b", self.source))
        self.command = [piglit_directory() / "bin/cl-program-tester", path]
        self.env = {"LD_LIBRARY_PATH": str(piglit_directory() / "lib")}

    @classmethod
    def under(cls, folder):
        return [cls(path) for path in sorted((piglit_directory() / folder).rglob("*"))
                if path.suffix in (".cl", ".program_test")]

    def case_count(self):
        return len(re.findall(r"^\s*\[test\]", self.source, re.M))

    @staticmethod
    def comparable(stdout):
        return stdout

    def cases(self, plain):
        results = Counter(re.findall(r'"subtest": \{.* : "(\w+)"\}', plain.stdout))
        # Those that the program did not get to have its own result, if it had one.
        verdict = "skip" if '"result": "skip"' in plain.stdout else "fail"
        results[verdict] += max(self.case_count() - results.total(), 0)
        return +results


class Clblast:
    launches_per_case = 0.01  # many cases only check an error code
    seconds = 3600
    needs_images = False
    # Of the longest tests, only every so-manyth case runs.
    SAMPLED = {"xconvgemm": 211, "xim2col": 23, "xcol2im": 23, "xgemm": 7}

    def __init__(self, routine):
        self.name, self.command, self.env = f"CLBlast {routine}", [f"clblast_test_{routine}", "-q"], {}
        if routine in self.SAMPLED:
            # By name, as LD_PRELOAD cannot hold a path with a space.
            self.env = {"LD_LIBRARY_PATH": str(BUILD / "tests"), "LD_PRELOAD": "libsample_clblast.so",
                        "SAMPLE_EVERY": str(self.SAMPLED[routine])}

    def comparable(self, stdout):
        """In half precision these use undefined values, so their errors differ from run to run."""
        if not re.search("xamax|xaxpybatched|xgemmbatched", self.name):
            return stdout
        return re.split(r"Starting tests for the \S*'i?H", stdout)[0]

    @staticmethod
    def cases(plain):
        found = re.findall(r"(\d+) test\(s\) (passed|skipped|failed)", plain.stdout)
        results = sum((Counter({word[:4]: int(count)}) for count, word in found), Counter())
        return +(results + Counter(fail=plain.status != 0 and not results["fail"]))


def clblast_routines():
    return sorted(path.name.removeprefix("clblast_test_") for path in Path("/usr/bin").glob("clblast_test_x*"))


SUITES = {
    "piglit-execute": lambda: Piglit.under("tests/cl/program/execute"),
    "piglit-generated": lambda: Piglit.under("generated_tests/cl"),
    "clblast": lambda: [Clblast(routine) for routine in clblast_routines()],
}


def why_it_failed(plain):
    lines = [line for line in (plain.stderr + plain.stdout).splitlines()
             if re.search(r"^xeprobe|error:|Error rate|Status code|Expecting", line)]
    return lines[0].strip() if lines else f"exit status {plain.status}"


def run_program(program, placements, **options):
    if program.needs_images:
        return Result(program.name, Counter(image=program.case_count()))
    try:
        plain, profiled, faults = exact.check(program.command, placements, program.comparable, env=program.env,
                                              timeout=program.seconds, **options)
    except TimeoutExpired as late:
        plain = exact.Run(1, "", (late.stderr or b"").decode(errors="replace"), [])
        return Result(program.name, program.cases(plain), [f"timed out; {why_it_failed(plain)}"])
    result = Result(program.name, program.cases(plain))
    if result.cases["fail"]:
        result.causes.append(why_it_failed(plain))
    # Where the output differs from run to run, so may the branches. Each case there is one launch.
    repeatable = program.cases(replace(plain, status=0, stdout=program.comparable(plain.stdout)))["pass"]
    first_wrong = [re.search(r"launch (\d+) of", fault) for fault in faults]
    if faults and repeatable < result.cases["pass"] and all(each and int(each[1]) >= repeatable for each in first_wrong):
        result.cases["fail"] += result.cases["pass"] - repeatable
        result.cases["pass"], faults = repeatable, []
    # After a launch that the virtual GPU stopped, there is nothing to compare with.
    if "GPU hang" in plain.stderr:
        result.cases["fail"] += result.cases.pop("pass", 0)
    elif faults and result.cases["pass"]:
        result.cases["inexact"] = result.cases.pop("pass")
        result.causes += faults
    elif placements and len(profiled[placements[0]].launches) < result.cases["pass"] * program.launches_per_case:
        result.cases["inexact"] = result.cases.pop("pass")
        result.causes.append("some launches are not in the recording")
    result.launches = min((len(each.launches) for each in profiled.values()), default=0)
    return result


def run_programs(programs, placements=exact.PLACEMENTS, jobs=os.cpu_count(), **options):
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(lambda program: run_program(program, placements, **options), programs)


def sample(programs, share):
    """Always the same ones."""
    return sorted(random.Random(1).sample(programs, round(len(programs) * share)),
                  key=lambda program: program.name)


def main():
    parser = argparse.ArgumentParser(prog="scripts/conformance", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--device", default="dg2")
    parser.add_argument("--placements", default="tuned", help="tuned (default), naive, both with a comma, or ''")
    parser.add_argument("--share", type=float, default=1, help="run a fixed random share of the programs")
    parser.add_argument("--match", default="", help="run the programs whose name matches this expression")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--verbose", action="store_true", help="print the cases of each program")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")

    failed = False
    for suite in options.suites or SUITES:
        programs = [each for each in sample(SUITES[suite](), options.share) if re.search(options.match, each.name)]
        cases, launches = Counter(), 0
        for result in run_programs(programs, [*filter(None, options.placements.split(","))], options.jobs,
                                   device=options.device):
            cases += result.cases
            launches += result.launches
            if options.verbose:
                print(f"{result.name}: {dict(result.cases)}, {result.launches} launches", flush=True)
            for cause in result.causes:
                print(f"{result.name}: {cause}", flush=True)
        tried = cases["pass"] + cases["fail"] + cases["inexact"]
        print(f"{suite} on {options.device}: {len(programs)} programs, {cases['pass']} of {tried} cases pass "
              f"({cases['pass'] / max(tried, 1):.1%}), {launches} launches compared; "
              f"{cases['fail']} fail, {cases['inexact']} are not counted exactly; "
              f"left out: {cases['image']} need images, {cases['skip']} other features", flush=True)
        failed |= cases["pass"] < tried
    return failed


if __name__ == "__main__":
    sys.exit(main())
