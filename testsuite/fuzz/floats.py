#!/usr/bin/env python3
"""Optimize random float kernels with no GPU and nvcc's default -fmad=true, and check that they keep their bits."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from batches import call, fresh_folder, parser_for, run_batches
from formulas import HELPERS, Formula
from sass import stores_in

BATCH = 20
MOST_DECLINED = 0.03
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


def program(numbers: range, plain: bool) -> str:
    launch = 'k{0}<<<N / 256, 256>>>(d[0], d[1], d[2], d[3], 0.37f, {1}, N); show("k{0}", d[3]);'
    # A constant count is specialized on, which unrolls loops that the original cannot.
    calls = "".join(f"  {launch.format(number, '9' if number % 2 else '10 + argc')}\n" for number in numbers)
    return (
        PRELUDE + HELPERS + "".join(Formula(number, plain).text() for number in numbers) + MAIN.replace("CALLS", calls)
    )


def differences_on_gpu(folder: Path, flags: list[str]) -> set[tuple[str, ...]]:
    results = []
    for name in ("source", "output"):
        call(["nvcc", *flags, folder / f"{name}.cu", "-o", folder / name])
        results.append(set(call([folder / name]).stdout.splitlines()))
    return {tuple(line.split()[:2]) for line in results[0] ^ results[1]}


def differences_in_machine_code(folder: Path, flags: list[str], names: list[str], build: Path) -> set[str]:
    call(["nvcc", *flags, "-cubin", folder / "output.cu", "-o", folder / "output.cubin"])
    nvdisasm = shutil.which("nvdisasm") or build / "lib" / "warpsmith" / "nvdisasm"
    stores = stores_in(call([nvdisasm, "-c", folder / "output.cubin"]).stdout)
    # A generated kernel takes only the parameters that it uses, so those go by their order.
    return {
        name
        for name in names
        if anonymous(stores[name]) != anonymous(next(v for k, v in stores.items() if f"{name}_fast" in k))
    }


def anonymous(stores: list[str]) -> list[str]:
    parameters = sorted(set(re.findall(r"parameter \w+", " ".join(stores))))
    return [re.sub(r"parameter \w+", lambda found: f"p{parameters.index(found[0])}", store) for store in stores]


def check(numbers: range, options: argparse.Namespace) -> Counter[str]:
    folder = fresh_folder(options, "floats", numbers)
    source, output, report = folder / "source.cu", folder / "output.cu", folder / "report.json"
    source.write_text(program(numbers, plain=options.check == "machine-code"))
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
            if what == "NaNs" and re.search(r"double|\d\.\d+\b(?!f)", Formula(int(name[1:]), plain=False).text()):
                tally["with other NaNs of doubles"] += 1
            else:
                findings.append(f"{name} gives other {what}")
    elif options.check == "machine-code":
        findings += [
            f"{name} computes another formula"
            for name in sorted(differences_in_machine_code(folder, flags, rewritten, options.build))
        ]
    tally["findings"] = len(findings)
    print(*(f"{finding}\n" for finding in findings), sep="", end="", flush=True)
    return tally


def main() -> int:
    parser = parser_for(__doc__, "kernel")
    parser.add_argument("--check", choices=["machine-code", "gpu", "none"], default="machine-code")
    parser.add_argument("--flags", default="", help="more flags for nvcc")
    parser.add_argument("--plant", action="store_true", help="unfuse the output, and fail unless that is found")
    options = parser.parse_args()
    tally = run_batches(options, BATCH, lambda numbers: check(numbers, options))
    if options.plant:
        return 0 if tally["findings"] else 1
    return 1 if tally["findings"] or tally["declined"] > max(MOST_DECLINED * options.count, 1) else 0


if __name__ == "__main__":
    sys.exit(main())
