#!/usr/bin/env python3
"""Write random loops of launches, let warpsmith join their steps, and compare every buffer on the CPU runner."""

from __future__ import annotations

import argparse
import json
import math
import random
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from batches import call, edit_plan, fresh_folder, parser_for, run_batches
from lattices import Simulation
from networks import Network
from sequences import PRELUDE
from small_launches import SmallLaunches
from tables import Table

# A capture keeps the order of only so many launches.
BATCH = 8
LEAST_SHARE_JOINED = 0.6
# A plan's fields for a thread's part of a tile, and how many cells that may have.
OWN_CELLS, MOST_CELLS = ("columns", "rows", "planes"), 32
# Width, height, steps, and a mode: 1 cuts the grids short, and 2 moves sources to an edge and leaves loops early.
CAPTURED = "40 20 7 0"
OTHERS = ["67 45 14 0", "5 6 20 0", "33 9 11 1", "35 18 13 2"]
# What writes each kind, the rewrite that is forced, and how the kernel that it should make is named.
KINDS: dict[str, tuple[type[Simulation | Network | Table | SmallLaunches], str, str]] = {
    "lattices": (Simulation, "join-steps", "_steps"),
    "networks": (Network, "persist", "_steps"),
    "tables": (Table, "persist", "_steps"),
    "launches": (SmallLaunches, "persist", "_resident"),
}


def program(numbers: range, kind: str) -> str:
    scenes = "\n\n".join(KINDS[kind][0](number).text() for number in numbers)
    arguments = ", ".join(f"atoi(argv[{position}])" for position in range(1, 5))
    calls = "".join(f"  scene{number}({arguments});\n" for number in numbers)
    return f"{PRELUDE}\n{scenes}\n\nint main(int, char **argv) {{\n{calls}}}\n"


def reshape(loop: dict[str, Any], rng: random.Random) -> None:
    """Give its tile a random shape with as many cells or more. On grids this small, the model takes the smallest."""
    threads, own = loop["threads"], [loop[name] for name in OWN_CELLS]
    for axis in rng.sample(range(3), 3):
        side, cells = threads[axis] * own[axis], rng.choice([1, 2, 3, 4, 8])
        if side > 1 and cells > own[axis] and math.prod(own) // own[axis] * cells <= MOST_CELLS:
            threads[axis], own[axis] = -(-side // cells), cells
    loop.update(zip(OWN_CELLS, own, strict=True))


def check(numbers: range, options: argparse.Namespace) -> Counter[str]:
    tools = options.build / "bin"
    folder = fresh_folder(options, options.kind, numbers)
    _, rewrite, suffix = KINDS[options.kind]
    source, output, report, log = (folder / name for name in ("source.cu", "output.cu", "report.json", "kernels.log"))
    plan = folder / "plan.json"
    source.write_text(program(numbers, options.kind))
    call([tools / "cpu-nvcc", source, "-o", folder / "original"])
    call([folder / "original", *CAPTURED.split()], CPU_RUNNER_CAPTURE=str(folder / "capture"))
    wishes: list[str | Path] = ["--no-gpu", "--capture", folder / "capture", "--only", rewrite, "--force", rewrite]
    flags = ["-w", "-arch=sm_90", *([] if options.for_gpu else ["-fmad=false"])]
    files: list[str | Path] = ["-o", output, "--report", report, "--plan", plan]
    messages = call([tools / "warpsmith", "optimize", source, *files, *wishes, "--", *flags]).stderr
    if options.kind == "lattices":
        rng = random.Random(numbers[0])
        edit_plan(plan, "loops", lambda loop: reshape(loop, rng))
        messages += call([tools / "warpsmith", "apply", plan, source, "-o", output, "--", *flags]).stderr
    findings = [line for line in messages.splitlines() if "warning:" in line]
    tally: Counter[str] = Counter(loops=len(numbers))
    for kernel in json.loads(report.read_text())["kernels"]:
        reasons = [f"declined: {one['reason']}" for one in kernel["declined"] if one["rewrite"] == rewrite]
        if kernel["name"].endswith("_0"):
            tally[re.sub(r"step\d+_\d", "a step", reasons[0]) if reasons else "joined"] += 1
    if not options.for_gpu:
        call([tools / "cpu-nvcc", output, "-o", folder / "joined"])
        for turn, arguments in enumerate([CAPTURED, *OTHERS]):
            expected = call([folder / "original", *arguments.split()]).stdout.splitlines()
            variables = {"CPU_RUNNER_ORDER": ("forward", "reverse")[turn % 2], "CPU_RUNNER_LOG": str(log)}
            actual = call(
                [folder / "joined", *arguments.split()], CPU_RUNNER_STRICT="1", **variables
            ).stdout.splitlines()
            wrong = {want.split()[0] for want, got in zip(expected, actual, strict=True) if want != got}
            findings += [f"loop {number} differs on {arguments}" for number in sorted(wrong)]
        tally["ran joined steps"] = len(
            {name for name in log.read_text().split() if re.search(rf"step\d+_\d{suffix}", name)}
        )
    for name in ("original", "joined"):
        (folder / name).unlink(missing_ok=True)
    print(*(f"{finding}\n" for finding in findings), sep="", end="", flush=True)
    return tally + Counter(findings=len(findings))


def main() -> int:
    parser = parser_for(__doc__, "loop")
    parser.add_argument("--kind", choices=KINDS, default="lattices", help="what to write")
    parser.add_argument("--for-gpu", action="store_true", help="only write the programs, with nvcc's multiply-adds")
    options = parser.parse_args()
    tally = run_batches(options, BATCH, lambda numbers: check(numbers, options))
    joined = tally["joined" if options.for_gpu else "ran joined steps"]
    if options.count >= 2 * BATCH and joined < LEAST_SHARE_JOINED * options.count:
        sys.exit("too few loops were joined")
    return 1 if tally["findings"] else 0


if __name__ == "__main__":
    sys.exit(main())
