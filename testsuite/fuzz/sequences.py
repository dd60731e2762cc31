#!/usr/bin/env python3
"""Write random sequences of launches, let warpsmith join them, and compare the results on the CPU runner."""

from __future__ import annotations

import argparse
import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from batches import call, edit_plan, fresh_folder, parser_for, run_batches
from stages import KINDS, POINTWISE, Stage, StageWriter
from time_loops import TimeLoop

BATCH = 20
LEAST_SHARE_JOINED = 0.3
# Width, height, and a mode: 1 cuts some grids short, 2 makes some buffers one, 3 changes sizes between runs.
CAPTURED = "48 24 0"
OTHERS = ["37 19 0", "24 24 0", "3 2 0", "1 1 0", "48 24 1", "37 19 2", "48 24 2", "48 24 3"]
SCHEDULES = [
    "fuse-kernels,pack",
    "pack,specialize,coarsen,vectorize",
    "fuse-kernels,pack,specialize,coalesce,split-border,unroll,coarsen,vectorize,separate,privatize,promote,fuse-loops",
]
PRELUDE = """#include <cstdio>
#include <cstdlib>
#include <vector>

template <typename T> std::vector<T> noise(int count, unsigned seed) {
  std::vector<T> values(count);
  for (T &value : values) value = (T)((seed = seed * 1664525 + 1013904223) >> 24);
  return values;
}

void show(int scene, const void *device, size_t bytes) {
  std::vector<unsigned char> host(bytes);
  cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost);
  unsigned digest = 0;
  for (unsigned char byte : host) digest = digest * 31 + byte;
  printf("%d %x\\n", scene, digest);
}
"""


class Scene:
    """A function that allocates buffers, runs one sequence twice, and prints digests of some of the buffers."""

    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)
        self.channels = self.rng.choice([1, 1, 1, 3])
        self.types = [self.some_type(), self.some_type()]
        self.kernels: list[str] = []
        self.wrappers: list[str] = []
        self.steps: list[str] = []
        latest = 0
        for _ in range(self.rng.choice([2, 2, 3, 4])):
            latest = self.add_stage(latest)
        self.shown = {latest} | {buffer for buffer in range(len(self.types)) if self.rng.random() < 0.2}

    def some_type(self) -> str:
        return self.rng.choice(["int", "int", "float", "float", "unsigned char", "short", "double"])

    def size(self, buffer: int) -> str:
        return f"count * sizeof({self.types[buffer]})"

    def add_stage(self, latest: int) -> int:
        rng, kind = self.rng, self.rng.choice(KINDS)
        a, b = latest if rng.random() < 0.85 else 0, rng.randrange(len(self.types))
        # A thread of "sometimes" or "gather" reads one channel for all, so neither works in place.
        may_repeat = kind in POINTWISE and kind != "sometimes"
        reusable = [
            i
            for i, name in enumerate(self.types)
            if (may_repeat or i not in (a, b)) and (kind != "tally" or name == "int")
        ]
        reuses = bool(reusable) and rng.random() < 0.25
        out = rng.choice(reusable) if reuses else len(self.types)
        if not reuses:
            self.types.append("int" if kind == "tally" else self.some_type())
        stage = StageWriter(rng, self.types[out], self.channels).write(f"k{self.number}_{len(self.kernels)}", kind)
        parameters = f"const {self.types[a]} *a, const {self.types[b]} *b, {self.types[out]} *out, int w, int h, int n"
        self.kernels.append(f"__global__ void {stage.name}({parameters}) {{\n  {stage.body}\n}}")
        target = f"b{out}"
        twins = [i for i, name in enumerate(self.types) if name == self.types[out] and i not in (a, b, out)]
        if twins and rng.random() < 0.2:
            target = f"mode == 2 ? b{rng.choice(twins)} : b{out}"
        step = self.launch(stage, f"b{a}, b{b}, {target}")
        if rng.random() < 0.3:
            rest = "int width, int height, int mode, int run"
            self.wrappers.append(f"void run_{stage.name}({parameters}, {rest}) {{ {self.launch(stage, 'a, b, out')} }}")
            step = f"run_{stage.name}(b{a}, b{b}, {target}, w, h, n, width, height, mode, run);"
        self.steps += [step, *self.interlude()]
        return out

    def launch(self, stage: Stage, buffers: str) -> str:
        cut = self.rng.choice(["", "", "", " - (mode == 1)", " + 1", " - (mode == 3 && run == 1)"])
        grid = [f"({count} + {side - 1}) / {side}" for count, side in zip(stage.threads, stage.block, strict=True)]
        configuration = f"dim3({grid[0]}{cut}, {grid[1]}), dim3{stage.block}, {stage.shared}"
        sizes = self.rng.choice(["w, h, n"] * 6 + ["w, h, w * h", "width, height, width * height"])
        return f"{stage.name}<<<{configuration}>>>({buffers}, {sizes});"

    def interlude(self) -> list[str]:
        buffer = self.rng.randrange(len(self.types))
        choices = [
            f'printf("{self.number} error %d\\n", (int)cudaGetLastError());',
            "cudaDeviceSynchronize();",
            f"cudaMemset(b{buffer}, 0, {self.size(buffer)});",
            f"show({self.number}, b{buffer}, {self.size(buffer)});",
            "if (mode == 3 && run == 1) continue;",
        ]
        return self.rng.choices(choices, [4, 3, 2, 0.5, 1], k=self.rng.choice([0, 0, 1, 2]))

    def text(self) -> str:
        lines = [*self.kernels, *self.wrappers, f"void scene{self.number}(int width, int height, int mode) {{"]
        lines.append(f"  const int count = width * height * {self.channels};")
        for buffer, name in enumerate(self.types):
            data = f"noise<{name}>(count, {buffer}).data()"
            lines.append(f"  {name} *b{buffer}; cudaMalloc(&b{buffer}, {self.size(buffer)});")
            lines.append(f"  cudaMemcpy(b{buffer}, {data}, {self.size(buffer)}, cudaMemcpyHostToDevice);")
        shrink = self.rng.choice(["", "", "", " - (mode == 3 ? run * 9 : 0)"])
        lines += ["  for (int run = 0; run < 2; run++) {", f"    int w = width, h = height{shrink}, n = w * h;"]
        lines += [f"    {step}" for step in self.steps]
        lines += ["  }", f'  printf("{self.number} error %d\\n", (int)cudaGetLastError());']
        lines += [f"  show({self.number}, b{buffer}, {self.size(buffer)});" for buffer in sorted(self.shown)]
        return "\n".join([*lines, "}"])


def enlarge(chain: dict[str, Any], rng: random.Random) -> None:
    """Give some volumes a tile whose shared memory has to be asked for. Only a measurement would choose it."""
    if "march" in chain and chain["march"]["threads"][0] > 1 and rng.random() < 0.5:
        chain["march"] |= {"threads": [rng.choice([70, 102]), 5], "rows": 6, "blocks": 2}


def check(numbers: range, options: argparse.Namespace) -> Counter[str]:
    kind: type[Scene | TimeLoop] = TimeLoop if options.loops else Scene
    tools, folder = options.build / "bin", fresh_folder(options, "loops" if options.loops else "sequences", numbers)
    source, output, report = folder / "scenes.cu", folder / "output.cu", folder / "report.json"
    calls = "".join(f"  scene{number}(atoi(argv[1]), atoi(argv[2]), atoi(argv[3]));\n" for number in numbers)
    scenes = "\n\n".join(kind(number).text() for number in numbers)
    source.write_text(f"{PRELUDE}\n{scenes}\n\nint main(int, char **argv) {{\n{calls}}}\n")
    call([tools / "cpu-nvcc", source, "-o", folder / "original"])
    call([folder / "original", *CAPTURED.split()], CPU_RUNNER_CAPTURE=str(folder / "capture"))
    rewrites = SCHEDULES[numbers[0] // BATCH % len(SCHEDULES)] if kind is Scene else "fuse-kernels,specialize"
    wishes: list[str | Path] = ["--no-gpu", "--capture", folder / "capture", "--only", rewrites, "--force", rewrites]
    plan = folder / "plan.json"
    files: list[str | Path] = ["-o", output, "--report", report, "--plan", plan]
    flags = ["-arch=sm_90", "-fmad=false"]
    messages = call([tools / "warpsmith", "optimize", source, *files, *wishes, "--", *flags]).stderr
    if options.loops:
        rng = random.Random(numbers[0])
        edit_plan(plan, "chains", lambda chain: enlarge(chain, rng))
        messages += call([tools / "warpsmith", "apply", plan, source, "-o", output, "--", *flags]).stderr
    findings = [line for line in messages.splitlines() if "warning:" in line]
    call([tools / "cpu-nvcc", output, "-o", folder / "output"])
    log = folder / "kernels.log"
    log.write_text("")
    for turn, arguments in enumerate([CAPTURED, *OTHERS]):
        expected = call([folder / "original", *arguments.split()]).stdout.splitlines()
        order = "reverse" if turn % 2 else "forward"
        actual = call([folder / "output", *arguments.split()], CPU_RUNNER_ORDER=order, CPU_RUNNER_LOG=str(log)).stdout
        pairs = zip(expected, actual.splitlines(), strict=True)
        findings += sorted({f"scene {want.split()[0]} differs on {arguments}" for want, got in pairs if want != got})
    for name in ("original", "output"):
        (folder / name).unlink()
    tally: Counter[str] = Counter(findings=len(findings))
    for chain in json.loads(report.read_text())["chains"]:
        tally["chains"] += 1
        tally["chains that ran"] += chain["kernels"][0] in log.read_text()
        tally["chains that pack"] += len(chain["kernels"]) > 1
        tally["buffers that are not kept"] += len(chain["unobserved"])
    print(*(f"{finding}\n" for finding in findings), sep="", end="", flush=True)
    return tally


def main() -> int:
    parser = parser_for(__doc__, "sequence")
    parser.add_argument("--loops", action="store_true", help="write loops of time steps instead")
    options = parser.parse_args()
    tally = run_batches(options, BATCH, lambda numbers: check(numbers, options))
    if options.count >= BATCH and tally["chains that ran"] < LEAST_SHARE_JOINED * options.count:
        sys.exit("too few sequences ran as chains")
    return 1 if tally["findings"] else 0


if __name__ == "__main__":
    sys.exit(main())
