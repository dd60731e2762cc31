#!/usr/bin/env python3
"""Optimize random float kernels with no GPU and nvcc's default -fmad=true, and check that they keep their bits."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import struct
import sys
from collections import Counter
from pathlib import Path

from batches import call, fresh_folder, parser_for, run_batches
from formulas import HELPERS, PARAMETERS, Formula
from sass import kernels_in, stores_of

BATCH = 20
# In loops, nvcc's choices may differ between trips, which nothing can spell.
MOST_DECLINED, MOST_DECLINED_IF_STRAIGHT = 0.08, 0.03
THREADS = 48
ARGUMENTS = {name: struct.pack("<Q", (number + 1) << 24) for number, name in enumerate("abco")} | {
    "s": struct.pack("<f", 0.37),
    "m": struct.pack("<i", 9),
    "n": struct.pack("<i", THREADS),
}
MAIN = """
static std::vector<float> host(N + 64);
static void show(const char *name, const float *device) {
  cudaMemcpy(host.data(), device, N * 4, cudaMemcpyDeviceToHost);
  unsigned digest = 0, nans = 0, bits;
  for (int i = 0; i < N; i++) {
    memcpy(&bits, &host[i], 4);
    const bool is_nan = host[i] != host[i];
    digest = digest * 31 + (is_nan ? ~0u : bits), nans = nans * 31 + (is_nan ? bits : 0);
  }
  printf("%s values %08x %d\\n%s NaNs %08x\\n", name, digest, (int)cudaGetLastError(), name, nans);
}

int main(int argc, char **) {
  float *d[4];
  unsigned seed = 1;
  for (float *&buffer : d) {
    // A few values are tiny or huge, where even an exact product shows whether it was fused.
    for (float &value : host) {
      value = (int)((seed = seed * 1664525 + 1013904223) >> 8) / 8388608.0f - 1;
      if (seed % 61 < 4) value *= seed % 61 == 0 ? 3e38f : seed % 61 == 1 ? 100 : seed % 61 == 2 ? 1e-19f : 2e-38f;
    }
    cudaMalloc(&buffer, host.size() * 4);
    cudaMemcpy(buffer, host.data(), host.size() * 4, cudaMemcpyHostToDevice);
  }
CALLS}
"""
PRELUDE = "#include <cstdio>\n#include <cstring>\n#include <vector>\n#include <cuda_fp16.h>\nconst int N = 1 << 20;\n"


def program(numbers: range, plain: bool, straight: bool) -> str:
    launch = 'k{0}<<<N / 256, 256>>>(d[0], d[1], d[2], d[3], 0.37f, {1}, N); show("k{0}", d[3]);'
    # A constant count is specialized on, which unrolls loops that the original cannot.
    calls = "".join(f"  {launch.format(number, '9' if number % 2 else '10 + argc')}\n" for number in numbers)
    return (
        PRELUDE
        + HELPERS
        + "".join(Formula(number, plain, straight).text() for number in numbers)
        + MAIN.replace("CALLS", calls)
    )


def differences_on_gpu(folder: Path, flags: list[str]) -> set[tuple[str, ...]]:
    results = []
    for name in ("source", "output"):
        call(["nvcc", *flags, folder / f"{name}.cu", "-o", folder / name])
        results.append(set(call([folder / name]).stdout.splitlines()))
    return {tuple(line.split()[:2]) for line in results[0] ^ results[1]}


def packed(parameters: str) -> bytes:
    """A generated kernel takes only those that it uses. The pointers come first, so none needs padding."""
    return b"".join(ARGUMENTS[parameter.split()[-1].lstrip("*")] for parameter in parameters.split(","))


def differences_in_machine_code(folder: Path, flags: list[str], names: list[str], build: Path) -> Counter[str]:
    call(["nvcc", *flags, "-cubin", folder / "output.cu", "-o", folder / "output.cubin"])
    nvdisasm = shutil.which("nvdisasm") or build / "lib" / "warpsmith" / "nvdisasm"
    kernels = kernels_in(call([nvdisasm, "-c", folder / "output.cubin"]).stdout)
    output = (folder / "output.cu").read_text()
    threads: Counter[str] = Counter()
    for name in names:
        generated = next(code for symbol, code in kernels.items() if f"{name}_fast" in symbol)
        parameters = packed(re.findall(rf"{name}_fast\(([^)]*)\)", output)[0])
        for index in range(THREADS):
            expected, actual = (
                stores_of(kernels[name], packed(PARAMETERS), index),
                stores_of(generated, parameters, index),
            )
            if expected and actual is not None:
                threads["threads compared" if expected == actual else name] += 1
    return threads


def check(numbers: range, options: argparse.Namespace) -> Counter[str]:
    folder = fresh_folder(options, "floats", numbers)
    source, output, report = folder / "source.cu", folder / "output.cu", folder / "report.json"
    source.write_text(program(numbers, options.check == "machine-code", options.straight))
    flags = ["-arch=sm_90", "-w", *options.flags.split()]
    # read-only leaves a kernel's code as it is, but for its multiply-adds. Otherwise every second batch gets them all.
    forced = ["--only", "read-only", "--force", "read-only"] if options.check == "machine-code" else []
    if not forced and numbers[0] // BATCH % 2:
        forced = ["--force", "coarsen,unroll,specialize,hoist"]
    tool = options.build / "bin" / "warpsmith"
    done = call([tool, "optimize", source, "-o", output, "--no-gpu", "--report", report, *forced, "--", *flags])
    if options.plant:
        output.write_text(
            output.read_text().replace("__fmaf_rn(", "[](float x, float y, float z) { return __fmul_rn(x, y) + z; }(")
        )
    tally: Counter[str] = Counter(kernels=len(numbers))
    rewritten = []
    for kernel in json.loads(report.read_text())["kernels"]:
        reason = kernel["left_alone"]["reason"] if kernel["left_alone"] else ""
        if not reason:
            rewritten.append(kernel["name"])
        elif "float bits" in reason or "final check" in reason:
            tally["declined"] += 1
            print(
                f"{kernel['name']} is declined at line {kernel['left_alone']['location']['line']}: {reason}", flush=True
            )
    tally["rewritten"] = len(rewritten)
    findings = [line for line in done.stderr.splitlines() if "internal error" in line]
    if options.check == "gpu":
        for name, what in sorted(differences_on_gpu(folder, flags)):
            # Of two NaNs, a sum of doubles passes one on by the order of its operands, which is ptxas's to choose.
            if what == "NaNs" and re.search(
                r"double|\d\.\d+\b(?!f)", Formula(int(name[1:]), False, options.straight).text()
            ):
                tally["with other NaNs of doubles"] += 1
            else:
                findings.append(f"{name} gives other {what}")
    elif options.check == "machine-code":
        threads = differences_in_machine_code(folder, flags, rewritten, options.build)
        tally["threads compared"] = threads.pop("threads compared", 0)
        if tally["threads compared"] < THREADS * len(rewritten) // 2:
            findings.append("too few threads could be run")
        findings += [f"{name} gives other bits in {count} of {THREADS} threads" for name, count in threads.items()]
    tally["findings"] = len(findings)
    print(*(f"{finding}\n" for finding in findings), sep="", end="", flush=True)
    return tally


def main() -> int:
    parser = parser_for(__doc__, "kernel")
    parser.add_argument("--check", choices=["machine-code", "gpu", "none"], default="machine-code")
    parser.add_argument("--straight", action="store_true", help="write no branches, calls or long loops")
    parser.add_argument("--flags", default="", help="more flags for nvcc")
    parser.add_argument("--plant", action="store_true", help="unfuse the output, and fail unless that is found")
    options = parser.parse_args()
    tally = run_batches(options, BATCH, lambda numbers: check(numbers, options))
    if options.plant:
        return 0 if tally["findings"] else 1
    most_declined = MOST_DECLINED_IF_STRAIGHT if options.straight else MOST_DECLINED
    return 1 if tally["findings"] or tally["declined"] > max(most_declined * options.count, 1) else 0


if __name__ == "__main__":
    sys.exit(main())
