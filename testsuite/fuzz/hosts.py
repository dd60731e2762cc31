#!/usr/bin/env python3
"""Write random host programs, let warpsmith put their work off, and compare all that the host sees."""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from batches import HERE, call, fresh_folder, parser_for, run_batches
from faults import HOST_FAULTS, OVERLOOKED, hide, plant, reveal
from host_scenes import MODES, PRELUDE, HostScene, QueueScene

BATCH = 50
LEAST_SHARE_REWRITTEN = 0.25
REWRITES = "fuse-kernels,pin,streams"


def program(numbers: range, kind: type[HostScene]) -> str:
    scenes = "\n\n".join(kind(number).text() for number in numbers)
    plays = "".join(f"  library::play({number}, scene{number}, atoi(argv[1]));\n" for number in numbers)
    return f"{PRELUDE}\n{scenes}\n\nint main(int, char **argv) {{\n{plays}}}\n"


def agree(expected: str, actual: str) -> bool:
    # A wait between two launches that are joined is made up for behind the second.
    return (
        expected == actual
        or (expected == "busy after a wait" and actual == "idle")
        or (expected.startswith("busy") and actual.startswith("busy"))
    )


def differences(folder: Path, built: str) -> list[str]:
    findings = []
    for mode in MODES:
        variables = {"CPU_RUNNER_STRICT": "1", "CPU_RUNNER_ORDER": "reverse", "ASAN_OPTIONS": "symbolize=0"}
        before, after = (call([folder / name, str(mode)], **variables) for name in ("original", built))
        if before.stderr:
            sys.exit(f"the original in {folder} is at fault in mode {mode}:\n{before.stderr[:2000]}")
        for want, got in zip(before.stdout.split("scene ")[1:], after.stdout.split("scene ")[1:], strict=True):
            pairs = zip(want.splitlines(), got.splitlines(), strict=False)
            if difference := next((pair for pair in pairs if not agree(*pair)), None):
                findings.append(f"scene {want.split()[0]} in mode {mode} gives '{difference[1]}' for '{difference[0]}'")
    return findings


def check(numbers: range, options: argparse.Namespace, unfound: set[str]) -> Counter[str]:
    """Plant the faults in `unfound`, and take out those that show."""
    tools = options.build / "bin"
    folder = fresh_folder(options, "queues" if options.queues else "hosts", numbers)
    source, report = folder / "source.cu", folder / "report.json"

    def optimize(text: str) -> str:
        source.write_text(text)
        rewrites = "graph" if options.queues else REWRITES
        wishes = ["--no-gpu", "--transfers", "--only", rewrites, "--force", rewrites]
        files: list[str | Path] = [source, "-o", folder / "output.cu", "--report", report]
        done = call([tools / "warpsmith", "optimize", *files, *wishes, "--", "-w", "-isystem", HERE])
        if "warning:" in done.stderr:
            sys.exit(done.stderr)
        return (folder / "output.cu").read_text()

    def build(name: str, text: str) -> str:
        (folder / f"{name}.cu").write_text(text)
        call([tools / "cpu-nvcc", folder / f"{name}.cu", "-I", HERE, "-o", folder / name])
        return name

    original = program(numbers, QueueScene if options.queues else HostScene)
    output = optimize(original)
    build("original", original)
    findings = differences(folder, build("output", output))
    print(*(f"{finding}\n" for finding in findings), sep="", end="", flush=True)
    tally: Counter[str] = Counter(programs=len(numbers), findings=len(findings))
    tally["chains"] = len(json.loads(report.read_text())["chains"])
    tally["pipelines"] = output.count("::copy_pipeline ")
    tally["queues"] = output.count("::launch_queue queue")
    for fault in sorted(unfound):
        planted = plant(fault, output) if fault in HOST_FAULTS else reveal(optimize(hide(fault, original)))
        if planted != output and (shown := differences(folder, build("planted", planted))):
            tally[f"findings with {fault}"] = len(shown)
            unfound.discard(fault)
    for name in ("original", "output", "planted"):
        (folder / name).unlink(missing_ok=True)
    return tally


def main() -> int:
    parser = parser_for(__doc__, "program")
    parser.add_argument("--queues", action="store_true", help="write loops of any launches, and force graph")
    faults = [*HOST_FAULTS, *OVERLOOKED]
    parser.add_argument(
        "--plant", action="store_const", const=faults, default=[], help="fail unless each fault is found"
    )
    options = parser.parse_args()
    unfound = set(options.plant)
    tally = run_batches(options, BATCH, lambda numbers: check(numbers, options, unfound))
    if (
        options.count >= BATCH
        and tally["chains"] + tally["pipelines"] + tally["queues"] < LEAST_SHARE_REWRITTEN * options.count
    ):
        sys.exit("too few programs were rewritten")
    if unfound:
        sys.exit(f"not found: {', '.join(sorted(unfound))}")
    return 1 if tally["findings"] else 0


if __name__ == "__main__":
    sys.exit(main())
