#!/usr/bin/env python3
"""Run programs whose faults only a GPU can show, and compare each with its output. With no GPU it skips."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SKIPPED = 77
NATIVE = "-arch=native"
TWO_TARGETS = "-gencode arch=compute_90,code=[sm_90,compute_90] -gencode arch=compute_100,code=sm_100"


@dataclass(frozen=True)
class Case:
    program: str
    options: str = "--no-gpu"
    flags: str = NATIVE
    # What the later build has beyond the flags that the output was made for.
    later_flags: str = ""
    # Text that the output must have.
    holds: str = ""


CASES = [
    *(Case(name) for name in ("capture_sync", "graph_update", "memset_order", "error_path", "floats", "fused_log")),
    *(Case(name, "--run plain --budget 2") for name in ("capture_sync", "graph_update", "registered")),
    Case("foreign_code", "--no-gpu --force coarsen,vectorize,unroll,strength,privatize"),
    Case("foreign_code", "--run plain --budget 10"),
    Case("real_memory", "--run plain --budget 30", f"{NATIVE} -lcuda"),
    Case("real_memory", flags=f"{NATIVE} -lcuda"),
    Case("../../lit/passes/tensor", "--no-gpu --numerics fast --force tensor"),
    Case("special_products", "--no-gpu --force tile", holds="tile product"),
    Case("special_products", "--no-gpu --force tensor", holds="tensor f64"),
    Case("zero_sums", "--no-gpu --force unstage,shuffle,coarsen,privatize", holds="unstage sums"),
    Case("../../lit/passes/warp_ptx", "--no-gpu --force merge-threads,merge-blocks", holds="merge-blocks"),
    Case("../../lit/passes/half_pairs", "--no-gpu --force coarsen,simd"),
    Case("folded_calls", holds="at_run_time"),
    Case("angles", "--no-gpu --force strength", holds="&cosine"),
    Case("../../lit/passes/quotients", "--no-gpu --force strength", holds="divide_doubles"),
    Case("../../lit/passes/shorter_calls", "--no-gpu --force strength", holds="power_without_branches"),
    Case("queued_loops", "--run once --budget 1 --force join-steps", holds="blend_steps"),
    Case("queued_loops", "--no-gpu --force graph", holds="replay_as_graph"),
    Case("queued_loops", "--run once --budget 1 --force persist", holds="_resident"),
    Case("nv_target", flags=TWO_TARGETS),
    Case("floats", flags=f"{NATIVE} --use_fast_math"),
    *(
        Case("floats", later_flags=flag)
        for flag in ("-fmad=false", "-G", "--use_fast_math", "-ftz=true", "-Xptxas -O0")
    ),
]


def differs(case: Case, tool: Path) -> bool:
    source = HERE / "programs" / f"{case.program}.cu"
    flags = [*case.flags.split(), f"-I{source.parent}"]
    with tempfile.TemporaryDirectory() as folder:
        output, program = Path(folder) / "output.cu", Path(folder) / "program"
        optimize: list[str | Path] = [tool, "optimize", source, "-o", output, *case.options.split(), "--", *flags]
        subprocess.run(optimize, check=True, capture_output=True)
        if case.holds not in output.read_text():
            print("NOT APPLIED", case, flush=True)
            return True
        results = []
        for text in (source, output):
            subprocess.run(["nvcc", "-w", *flags, *case.later_flags.split(), text, "-o", program], check=True)
            done = subprocess.run([program], capture_output=True, timeout=60, check=False)
            results.append((done.returncode, done.stdout))
    print("same     " if results[0] == results[1] else "DIFFERENT", case, flush=True)
    return results[0] != results[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=HERE.parent.parent / "build" / "bin" / "warpsmith")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    if not shutil.which("nvidia-smi"):
        print("skipped: there is no GPU")
        return SKIPPED
    with ThreadPoolExecutor(options.jobs) as pool:
        return int(sum(pool.map(lambda case: differs(case, options.tool), CASES)) > 0)


if __name__ == "__main__":
    sys.exit(main())
