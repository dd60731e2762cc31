"""What the best block shapes alone gain on a captured program, by Kernel Tuner with its CuPy back end."""

from __future__ import annotations

import importlib.util
import json
import math
import re
import warnings
from pathlib import Path
from typing import Any

from programs import Failure, call

AXES = ["block_size_x", "block_size_y", "block_size_z"]
SIDES = [1 << power for power in range(11)]
FEWEST_THREADS, MOST_THREADS = 32, 1024
ITERATIONS = 3

Shape = dict[str, int]


def has_kernel_tuner() -> bool:
    return all(importlib.util.find_spec(name) for name in ("kernel_tuner", "cupy"))


def device_code(source: Path) -> str:
    """The examples keep their kernels above `main`. NVRTC has no host headers."""
    kernels = source.read_text().partition("\nint main")[0]
    return "#define INFINITY __int_as_float(0x7f800000)\n" + re.sub(r"^#include.*", "", kernels, flags=re.MULTILINE)


def name_expression(mangled: str) -> str:
    return call(["c++filt", "--no-params", mangled]).strip().removeprefix("void ")


class Replay:
    """One captured launch, with its memory on the GPU."""

    def __init__(self, code: str, name: str, launch: dict[str, Any], capture: Path) -> None:
        import cupy
        import numpy as np

        self.extents = [blocks * side for blocks, side in zip(launch["grid"], launch["block"], strict=True)]
        self.written: Shape = dict(zip(AXES, launch["block"], strict=True))
        self.starts = [allocation["address"] for allocation in launch["allocations"]]
        self.captured = [
            cupy.asarray(np.fromfile(capture / one["contents"], np.uint8)) for one in launch["allocations"]
        ]
        self.memory = [contents.copy() for contents in self.captured]
        self.kernel = (name, code, tuple(self.extents), [self.argument(one) for one in launch["arguments"]])

    def argument(self, captured: dict[str, Any]) -> object:
        import numpy as np

        data = bytes.fromhex(captured["bytes"])
        value = int.from_bytes(data, "little")
        if captured["pointers"]:
            start, memory = max(
                (pair for pair in zip(self.starts, self.memory, strict=True) if pair[0] <= value), key=lambda p: p[0]
            )
            value += memory.data.ptr - start
        return np.dtype(f"u{len(data)}").type(value)

    def sweep(self, sides: dict[str, list[int]], restriction: str = "") -> list[dict[str, Any]]:
        import kernel_tuner

        # With no definitions the text is the same for every shape, so it is compiled once.
        results, _ = kernel_tuner.tune_kernel(
            *self.kernel,
            sides,
            restrictions=[restriction] if restriction else None,
            lang="cupy",
            defines={},
            iterations=ITERATIONS,
            quiet=True,
        )
        return sorted((one for one in results if isinstance(one["time"], float)), key=lambda one: one["time"])

    def result(self, shape: Shape) -> list[Any]:
        import cupy
        import kernel_tuner

        for memory, contents in zip(self.memory, self.captured, strict=True):
            memory[:] = contents
        cupy.cuda.Device().synchronize()
        kernel_tuner.run_kernel(*self.kernel, shape, lang="cupy", defines={}, quiet=True)
        cupy.cuda.Device().synchronize()
        return [memory.copy() for memory in self.memory]

    def times(self, may_reshape: bool) -> tuple[float, float]:
        """Milliseconds as written, and with the fastest shape that gives the same bytes."""
        written = self.sweep({axis: [side] for axis, side in self.written.items()})[0]["time"]
        if not may_reshape:
            return written, written
        sides = {axis: [s for s in SIDES if s < 2 * n] for axis, n in zip(AXES, self.extents, strict=True)}
        sides[AXES[2]] = [side for side in sides[AXES[2]] if side <= 8]
        expected = self.result(self.written)
        for one in self.sweep(sides, f"{FEWEST_THREADS} <= {' * '.join(AXES)} <= {MOST_THREADS}"):
            got = self.result({axis: one[axis] for axis in AXES})
            if all((a == b).all() for a, b in zip(expected, got, strict=True)):
                return written, min(written, one["time"])
        return written, written


def gain(source: Path, capture: Path) -> float:
    """The time of all launches as written, over their time with the best shape for each."""
    import cupy
    import cupyx

    # Kernel Tuner 1.1 asks CuPy for this name, which CuPy 14 no longer has.
    cupy._cupyx = cupyx
    code = device_code(source)
    # A kernel that shares memory is written for one block size.
    may_reshape = "__shared__" not in code
    before, after = [], []
    with warnings.catch_warnings():
        # Arguments go as plain bits, which Kernel Tuner takes for the wrong types.
        warnings.simplefilter("ignore")
        for kernel in json.loads((capture / "capture.json").read_text())["kernels"]:
            for launch in kernel["launches"]:
                try:
                    written, best = Replay(code, name_expression(kernel["name"]), launch, capture).times(may_reshape)
                except Exception as error:
                    raise Failure(f"Kernel Tuner on {kernel['name']}: {error!r}") from error
                before.append(launch["count"] * written)
                after.append(launch["count"] * best)
    return math.fsum(before) / math.fsum(after)
