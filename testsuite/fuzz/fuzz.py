#!/usr/bin/env python3
"""Rewrite random kernels with random schedules, and hold the outputs against the originals on the CPU runner."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from blocks import BlockKernel
from faults import FAULTS, plant
from kernel import Kernel, program
from launches import launches
from matches import MatchKernel
from products import ProductKernel
from rows import RowKernel
from walks import WalkKernel
from windows import WindowKernel

HERE = Path(__file__).resolve().parent
HEADERS = ("harness.h", "launch.h")
BATCH = 30
LAUNCHES = 8
TIME_LIMIT_S = 240
# A run in which fewer launches than this reach a generated kernel has shown too little.
WRONG_RUNS = "kernels whose output ran wrongly"
LEAST_SHARE_GENERATED = 0.3
# Forms of rewrites that a kind of kernel is written for, and how a schedule's description shows them.
FORMS = {"a tile of values": r"tile\([^)]*\d values? ", "packed comparisons": r"simd\([^)]*comparisons"}
SPECIAL: dict[str, type[BlockKernel | MatchKernel | ProductKernel | RowKernel | WalkKernel | WindowKernel]] = {
    "blocks": BlockKernel,
    "matches": MatchKernel,
    "products": ProductKernel,
    "rows": RowKernel,
    "walks": WalkKernel,
    "windows": WindowKernel,
}


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    rewrites: Counter[str] = field(default_factory=Counter)
    schedules: dict[int, str] = field(default_factory=dict)
    findings: int = 0

    def report(self, number: int, what: str) -> None:
        self.findings += 1
        print(f"FAIL kernel {number} [{self.schedules.get(number, 'no schedule')}]: {what.strip()}", flush=True)


def execute(command: list[str | Path], lines: list[str], **variables: str) -> tuple[str, str | None]:
    """The standard output, and what went wrong if anything did."""
    try:
        done = subprocess.run(
            command,
            input="".join(lines).encode(),
            capture_output=True,
            timeout=TIME_LIMIT_S,
            env=os.environ | {"WARPSMITH_CHECK_IR": "1"} | variables,
        )
    except subprocess.TimeoutExpired as expired:
        return (expired.stdout or b"").decode(), "it does not finish"
    complaint = "\n".join(done.stderr.decode(errors="replace").splitlines()[:6])
    return done.stdout.decode(), f"exit status {done.returncode}\n{complaint}" if done.returncode else None


def generate(number: int, kind: str) -> tuple[str, list[str]]:
    """A kernel's source and its launches."""
    if kind == "plain":
        kernel = Kernel(number)
        return kernel.source(), launches(kernel, LAUNCHES)
    special = SPECIAL[kind](number)
    return special.source(), special.launches(LAUNCHES)


class Batch:
    """Kernels that share a program. One that stops a step is reported, and the others go on without it."""

    def __init__(self, numbers: range, options: argparse.Namespace, folder: Path, tally: Tally) -> None:
        cases = {number: generate(number, options.kind) for number in numbers}
        self.kernels = {number: source for number, (source, _) in cases.items()}
        self.launches = {number: lines for number, (_, lines) in cases.items()}
        self.tools, self.options, self.folder, self.tally = options.build / "bin", options, folder, tally
        self.defined: list[str] = []  # launches whose original has no undefined behaviour
        self.source, self.output, self.binary = folder / "original.cu", folder / "output.cu", folder / "program"

    def check(self) -> None:
        while self.kernels and not (self.rewrite() and self.compile()):
            pass
        pending = [line for number in self.kernels for line in self.launches[number]]
        (self.folder / "launches.txt").write_text("".join(pending))
        while pending:
            pending = self.run(pending)
        if self.options.export and self.kernels:
            self.export(self.options.export / str(min(self.kernels)))

    def export(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for file in (self.output, *(HERE / header for header in HEADERS)):
            shutil.copy(file, folder)
        (folder / "launches.txt").write_text("".join(self.defined))

    def drop(self, number: int, what: str) -> None:
        self.tally.report(number, what)
        del self.kernels[number]

    def rewrite(self) -> bool:
        self.source.write_text(program(self.kernels))
        samples = [self.launches[number][0] for number in self.kernels]
        text, failure = execute([self.tools / "fuzz_driver", self.source, self.output], samples)
        outcomes = re.findall(r"^begin (\d+)\n(?:(kept|skipped|threw) (.*))?", text, re.MULTILINE)
        if failure and (not outcomes or outcomes[-1][1]):
            sys.exit(f"{self.source}: the driver failed: {failure}")
        for number, outcome, detail in outcomes:
            if outcome == "kept":
                self.tally.schedules[int(number)] = detail
                self.tally.counts.update(
                    f"kernels with {form}" for form, mark in FORMS.items() if re.search(mark, detail)
                )
            elif outcome == "skipped":
                self.tally.counts[f"kernels skipped: {detail}"] += 1
                del self.kernels[int(number)]
            else:
                self.drop(int(number), f"rewriting failed: {detail or failure}")
        if self.options.plant and not failure:
            self.output.write_text(plant(self.options.plant, self.output.read_text()))
        return not failure

    def compile(self) -> bool:
        _, failure = execute([self.tools / "cpu-nvcc", "-DWITH_ORIGINALS", self.output, "-o", self.binary], [])
        if not failure:
            return True
        place = re.search(r"output\.cu:(\d+):\d+: error", failure)
        before = self.output.read_text().splitlines()[: int(place[1])] if place else []
        culprits = re.findall(r"\bk(\d+)", "\n".join(before))
        if not culprits or int(culprits[-1]) not in self.kernels:
            sys.exit(f"{self.output} does not compile: {failure}")
        self.drop(int(culprits[-1]), f"the output does not compile: {failure}")
        return False

    def run(self, lines: list[str]) -> list[str]:
        """Returns the launches that a crash left undone."""
        log = self.folder / "kernels.log"
        log.write_text("")
        text, failure = execute([self.binary], lines, CPU_RUNNER_LOG=str(log))
        results = text.split("original\n")[1:]
        if not results:
            sys.exit(f"{self.binary} does not start: {failure}")
        names = log.read_text().split()
        failed = set()
        for index, (line, result) in enumerate(zip(lines, results, strict=False)):
            number, crashed = int(line.split()[0]), failure and index == len(results) - 1
            self.defined += [line] if result else []
            if crashed and not result:
                self.tally.counts["launches whose original has undefined behaviour"] += 1
                failed.add(number)
            elif (crashed or "differs" in result) and number not in failed:
                self.tally.report(number, f"{failure if crashed else result.splitlines()[1]}\n  launch: {line}")
                self.tally.counts[WRONG_RUNS] += 1
                failed.add(number)
        self.count(names)
        return [line for line in lines[len(results) :] if int(line.split()[0]) not in failed]

    def count(self, names: list[str]) -> None:
        self.tally.counts["launches"] += len(names) // 2
        for original, chosen in zip(names[::2], names[1::2], strict=False):
            number = re.search(r"k(\d+)", original)
            if number and chosen != original:
                self.tally.counts["launches that ran a generated kernel"] += 1
                self.tally.rewrites.update(re.findall(r"([a-z-]+)\(", self.tally.schedules[int(number[1])]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the number of the first kernel, which is also its seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many kernels to try")
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build", help="the build folder")
    parser.add_argument("--kind", choices=["plain", *SPECIAL], default="plain", help="what to write")
    parser.add_argument("--plant", choices=FAULTS, help="put this fault into the output, and fail unless it is found")
    parser.add_argument("--export", type=Path, metavar="FOLDER", help="keep each program and its launches, for a GPU")
    options = parser.parse_args()
    folder = (
        options.build
        / "testsuite"
        / "fuzz"
        / f"{options.first}{options.kind.removeprefix('plain')}{options.plant or ''}"
    )
    folder.mkdir(parents=True, exist_ok=True)
    for header in HEADERS:
        shutil.copy(HERE / header, folder)
    tally, end = Tally(), options.first + options.count
    for start in range(options.first, end, BATCH):
        Batch(range(start, min(start + BATCH, end)), options, folder, tally).check()
        if options.plant and tally.counts[WRONG_RUNS]:
            print(f"found in the batch from kernel {start}")
            return 0
    for what, count in sorted(tally.counts.items()):
        print(f"{count:6} {what}")
    print("by rewrite:", ", ".join(f"{name} {count}" for name, count in sorted(tally.rewrites.items())))
    print(f"{tally.findings} findings in {options.count} kernels; the last program is in {folder}")
    if options.plant:
        return 1
    generated = tally.counts["launches that ran a generated kernel"]
    if options.count >= BATCH and generated < LEAST_SHARE_GENERATED * options.count * LAUNCHES:
        sys.exit("too few launches ran a generated kernel")
    return 1 if tally.findings else 0


if __name__ == "__main__":
    sys.exit(main())
