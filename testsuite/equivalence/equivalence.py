#!/usr/bin/env python3
"""Check on the CPU that what warpsmith makes of a program gives the program's own results.

Each program is optimized with the core rewrites forced, then all, then each alone. Every output, and a committed one
if there is one, runs under the sanitizers on the argument sets in cases.json, in both thread orders.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from result_files import difference

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SUITES = [ROOT / "examples", ROOT / "testsuite" / "traps", ROOT / "testsuite" / "programs"]
TIMEOUT_S = 240
# Each takes the place of the core rewrites' way of moving data, so it is forced in a run of its own.
ALTERNATIVES = [
    "parallel-reduce",
    "tile",
    "texture",
    "pad",
    "prefetch",
    "merge-threads",
    "merge-blocks",
    "tensor",
    "stage-rows",
    "gather",
]
# These change the host code, and chains take the place of the launchers that the other runs test.
ACROSS = ["fuse-kernels", "pack", "join-steps", "persist", "graph", "pin", "streams"]
# These take almost any loop and run its original kernels, which would leave the generated ones untried.
WHOLE_LOOPS = ["persist", "graph"]
SIZE_CHECK = r'if \([^;]*requires_that\(\s*"the launch is large enough to gain"\);'


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Program:
    source: Path
    kind: str
    racy: bool
    capture: str
    others: list[str]
    fast: list[str]  # kernels whose generated versions must run when every rewrite is forced
    inexact: bool = False  # whether looser numerics change its code
    across: list[str] = field(default_factory=list)  # those of ACROSS that must apply to it
    tensor: list[str] = field(default_factory=list)  # kernels that must run on tensor cores under `fast`

    @property
    def includes(self) -> list[str]:
        return [f"-I{self.source.parent}", f"-I{ROOT / 'examples'}"]


@dataclass(frozen=True)
class Run:
    result: bytes
    kernels: list[str]


def load_programs() -> dict[str, Program]:
    small = json.loads((HERE / "cases.json").read_text())
    programs: dict[str, Program] = {}
    for suite in SUITES:
        for name, case in json.loads((suite / "cases.json").read_text()).items():
            if name not in small:
                sys.exit(f"{HERE / 'cases.json'}: error: no arguments for {name}")
            racy = case.get("racy", False)
            programs[name] = Program(suite / f"{name}.cu", case["type"], racy, **small[name])
    return programs


def call(command: list[str | Path], variables: dict[str, str] | None = None) -> str:
    variables = variables or {}
    shown = shlex.join([*(f"{name}={value}" for name, value in variables.items()), *map(str, command)])
    try:
        done = subprocess.run(
            command,
            env=os.environ | {"WARPSMITH_CHECK_IR": "1"} | variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        raise Failure(f"{shown}\n{error}") from error
    if done.returncode != 0:
        raise Failure(f"{shown}\nexited {done.returncode}\n{(done.stdout + done.stderr)[:4000]}")
    return done.stdout


class Checker:
    """Builds and runs one original, and then holds outputs against it. Its files stay, for a look after a failure."""

    def __init__(self, program: Program, build: Path, work: Path) -> None:
        self.program, self.tools = program, build / "bin"
        self.work = work / program.source.stem
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir(parents=True)
        self.capture = self.work / "capture"
        self.ran: dict[bytes, list[str]] = {program.source.read_bytes(): []}  # what compare() gave for each text
        original = self.build(program.source, "original")
        self.expected = {program.capture: self.run(original, program.capture, CPU_RUNNER_CAPTURE=str(self.capture))}
        self.expected |= {arguments: self.run(original, arguments) for arguments in program.others}

    def build(self, source: Path, name: str) -> Path:
        call([self.tools / "cpu-nvcc", source, *self.program.includes, "-o", self.work / name])
        return self.work / name

    def run(self, binary: Path, arguments: str, **variables: str) -> Run:
        result, log = self.work / "result.bin", self.work / "kernels.log"
        result.unlink(missing_ok=True)
        log.write_text("")
        call([binary, "reps=1", *arguments.split(), f"out={result}"], {"CPU_RUNNER_LOG": str(log), **variables})
        if not result.exists():
            raise Failure(f"{binary} {arguments}\nsaved no result")
        return Run(result.read_bytes(), log.read_text().split())

    def compare(self, source: Path, name: str, exact: bool = True) -> list[str]:
        """Return the generated kernels that ran on the captured arguments."""
        return self.compare_built(self.build(source, name), source, name, exact)

    def compare_built(self, binary: Path, source: Path, name: str, exact: bool = True, **variables: str) -> list[str]:
        launched: dict[str, list[str]] = {}
        for arguments, expected in self.expected.items():
            for order in ("forward", "reverse"):
                actual = self.run(binary, arguments, CPU_RUNNER_ORDER=order, **variables)
                rounded = self.program.racy or not exact
                if problem := difference(expected.result, actual.result, self.program.kind, rounded):
                    raise Failure(f"{source} ({name}) [{arguments}] in {order} order: {problem}")
                launched[arguments] = [kernel for kernel in actual.kernels if kernel not in expected.kernels]
        fast_sets = sum(map(bool, launched.values()))
        print(f"  {name}: same results; generated kernels ran on {fast_sets} of {len(launched)} argument sets")
        return launched[self.program.capture]

    def call_optimize(self, tool: str, output: Path, rewrites: list[str], *options: str | Path) -> str:
        names = ",".join(rewrites)
        command: list[str | Path] = [self.tools / tool, "optimize", self.program.source, "-o", output, *options]
        command += ["--no-gpu", "--capture", self.capture, "--only", names, "--force", names, "--transfers"]
        # The original runs without contraction, so the output must not pin any.
        return call([*command, "--", "-arch=sm_90", "-fmad=false", *self.program.includes])

    def optimize(self, name: str, rewrites: list[str], numerics: str) -> tuple[Path, list[str]]:
        """Return the output and the rewrites in it."""
        output, report = self.work / f"{name}.cu", self.work / f"{name}.json"
        self.call_optimize("warpsmith", output, rewrites, "--report", report, "--numerics", numerics)
        applied = {rewrite for kernel in json.loads(report.read_text())["kernels"] for rewrite in kernel["applied"]}
        return output, [rewrite for rewrite in rewrites if rewrite in applied]

    def check_forced(self, name: str, rewrites: list[str], required: list[str], numerics: str = "exact") -> list[str]:
        """Return the rewrites that were applied."""
        output, applied = self.optimize(name, rewrites, numerics)
        if (text := output.read_bytes()) in self.ran:
            print(f"  {name}: no new code")
        else:
            self.ran[text] = self.compare(output, name, numerics == "exact")
        ran = self.ran[text]
        if set(applied) - {"graph", "pin", "streams"} and not ran:
            raise Failure(f"{output}: no generated kernel ran on the captured arguments")
        if missing := [kernel for kernel in required if not any(f"{kernel}_fast" in symbol for symbol in ran)]:
            raise Failure(f"{output}: no generated version of {', '.join(missing)} ran; see {name}.json beside it")
        return applied

    def check_across(self, rewrites: list[str]) -> None:
        if missing := set(self.program.across) - set(self.check_forced("across", rewrites, [])):
            raise Failure(f"{', '.join(sorted(missing))} did not apply; see {self.work / 'across.json'}")
        for chain in json.loads((self.work / "across.json").read_text())["chains"]:
            if not any(chain["kernels"][0] in symbol for symbol in self.ran[(self.work / "across.cu").read_bytes()]):
                raise Failure(f"{self.work / 'across.cu'}: the chain of {', '.join(chain['launches'])} did not run")

    def check_each_alone(self, rewrites: list[str]) -> None:
        """One output holds the variants of them all, and the variable ALONE says whose may run."""
        output = self.work / "alone.cu"
        variants = [line.split() for line in self.call_optimize("each_alone", output, rewrites).splitlines()]
        if not variants:
            return
        text = output.read_text()
        headline = "|".join(dict(variants))
        for rewrite, attempt in re.findall(rf"^// ({headline})$.*?^static bool\s+(try_\w+)", text, re.M | re.S):
            gate = f'!strcmp(getenv("ALONE"), "{rewrite}")'
            text = text.replace(f"if ({attempt}(", f"if ({gate} && {attempt}(")
        output.write_text(f"#include <stdlib.h>\n#include <string.h>\n{text}")
        binary = self.build(output, "alone")
        for rewrite in dict(variants):
            ran = self.compare_built(binary, output, rewrite, ALONE=rewrite)
            own = [kernel for owner, kernel in variants if owner == rewrite]
            if not ran or not all(any(name in symbol for name in own) for symbol in ran):
                raise Failure(f"{output}: with {rewrite} alone, the generated kernels that ran were {ran}")

    def check_committed(self, committed: Path) -> None:
        """Its launcher is made to take small launches. It has a GPU's fused multiply-adds, so floats may differ."""
        copy = self.work / committed.name
        copy.write_text(re.sub(SIZE_CHECK, "", committed.read_text()))
        if not self.compare(copy, "committed", exact=False):
            raise Failure(f"{committed}: no generated kernel ran on the captured arguments")

    def check_rewrites(self) -> None:
        listing = call([self.tools / "warpsmith", "rewrites"]).splitlines()
        rewrites = [line.split()[0] for line in listing if line[:1].islower()]
        core = [rewrite for rewrite in rewrites if rewrite not in ALTERNATIVES + ACROSS]
        applied = self.check_forced("core", core, self.program.fast)
        together = [rewrite for rewrite in rewrites if rewrite not in WHOLE_LOOPS]
        applied += [rewrite for rewrite in self.check_forced("all", together, []) if rewrite not in applied]
        if not applied and self.program.source.parent.name != "traps":
            raise Failure(f"no rewrite applied; see {self.work / 'all.json'}")
        if self.program.across:
            self.check_across([*core, *self.program.across])
        for numerics in ("reorder", "fast") * self.program.inexact:
            self.check_forced(numerics, [*core, "parallel-reduce"], [], numerics)
        if self.program.tensor:
            self.check_forced("tensor", ["coalesce", "tensor", "vectorize"], self.program.tensor, "fast")
            kernels = json.loads((self.work / "tensor.json").read_text())["kernels"]
            if missing := set(self.program.tensor) - {one["name"] for one in kernels if "tensor" in one["applied"]}:
                raise Failure(f"tensor did not apply to {', '.join(sorted(missing))}; see {self.work / 'tensor.json'}")
            ahead = ["coalesce", "tensor", "vectorize", "prefetch"]
            if "prefetch" not in self.check_forced("ahead", ahead, [], "fast"):
                raise Failure(f"prefetch did not apply; see {self.work / 'ahead.json'}")
        self.check_each_alone([rewrite for rewrite in rewrites if rewrite not in ACROSS])
        has_loops = bool(json.loads((self.work / "all.json").read_text())["loops"])
        for rewrite in ACROSS:
            if rewrite in applied or (rewrite in WHOLE_LOOPS and has_loops):
                self.check_forced(rewrite, [rewrite], [])
        if (committed := self.program.source.with_suffix(".opt.cu")).exists():
            self.check_committed(committed)


def main() -> int:
    programs = load_programs()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="programs to check (default: all)")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--work", type=Path, help="gets a folder per program (default: BUILD/testsuite/equivalence)")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--force", metavar="A,B", help="check just this combination")
    what.add_argument("--output", type=Path, metavar="FILE", help="check this file, and do not run warpsmith")
    options = parser.parse_args()
    if unknown := set(options.names) - set(programs):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")

    work = options.work or options.build / "testsuite" / "equivalence"
    failed = []
    for name in options.names or programs:
        print(name, flush=True)
        try:
            checker = Checker(programs[name], options.build.resolve(), work.resolve())
            if options.output:
                checker.compare(options.output, "given")
            elif options.force:
                checker.check_forced("forced", options.force.split(","), [])
            else:
                checker.check_rewrites()
        except Failure as failure:
            print(f"  FAILED: {failure}")
            failed.append(name)
    print(f"failed: {' '.join(failed)}" if failed else "all passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
