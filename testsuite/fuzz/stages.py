"""Random kernels for sequences of launches. Each is free of races as long as its output is not one of its inputs."""

from __future__ import annotations

import random
from dataclasses import dataclass

POSITION = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
INDEX = "blockIdx.x * blockDim.x + threadIdx.x"
# Kinds whose threads read only the elements that they write, so that they may work in place.
POINTWISE = ["point", "flat", "strided", "sometimes"]
KINDS = [*POINTWISE, *POINTWISE, "window", "window", "window", "line", "resample", "gather", "rows", "tally", "tree"]


@dataclass(frozen=True)
class Stage:
    """A kernel `name(a, b, out, w, h, n)`, where n is w * h, and the threads that it needs along x and y."""

    name: str
    body: str
    threads: tuple[str, str]
    block: tuple[int, int]
    shared: str = "0"


class StageWriter:
    def __init__(self, rng: random.Random, out_type: str, channels: int) -> None:
        self.rng, self.out_type, self.channels = rng, out_type, channels

    def at(self, buffer: str, pixel: str) -> str:
        return f"{buffer}[{pixel}]" if self.channels == 1 else f"{buffer}[({pixel}) * {self.channels} + c]"

    def read(self, buffer: str, pixel: str) -> str:
        return f"((int){self.at(buffer, pixel)} & 1023)"

    def store(self, pixel: str, value: str, before: str = "") -> str:
        mask = self.rng.choice(["& 1", "& 127", "& 255", "% 300 - 150", "& 4095", ""])
        if self.out_type == "unsigned char":
            mask = "& 255"
        statement = f"{before} {self.at('out', pixel)} = ({self.out_type})(({value}) {mask});"
        return f"{{ {statement} }}" if self.channels == 1 else self.each_channel(statement)

    def each_channel(self, statement: str) -> str:
        return f"for (int c = 0; c < {self.channels}; c++) {{ {statement} }}"

    def mix(self, pixel: str) -> str:
        a, b = self.read("a", pixel), self.read("b", pixel)
        return self.rng.choice(
            [f"{a} * 3 + 1", f"{a} + {b}", f"{a} > 90 ? {b} : 7", f"abs({a} - {b})", f"{a} + ({pixel})"]
        )

    def guarded(self, statement: str) -> str:
        forms = [f"if (x < w && y < h) {statement}", f"if (x >= w || y >= h) return; {statement}"]
        return f"{POSITION} {self.rng.choice(forms)}"

    def window(self) -> str:
        rx, ry = self.rng.choice([(1, 0), (0, 1), (1, 1), (2, 1), (4, 3)])
        border = self.rng.choice(["clamp", "skip", "select", "inside", "wrap", "spill", "fix", "choose", "mirror"])
        inside, tap = "u >= 0 && u < w && v >= 0 && v < h", self.read("a", "v * w + u")
        add = {
            "clamp": f"s += {self.read('a', 'min(max(v, 0), h - 1) * w + min(max(u, 0), w - 1)')};",
            "choose": f"u = u < 0 ? 0 : u >= w ? w - 1 : u; v = v > h - 1 ? h - 1 : v < 0 ? 0 : v; s += {tap};",
            "mirror": f"u = abs(u); if (u >= w) u = max(2 * w - 2 - u, 0); v = min(abs(v), h - 1); s += {tap};",
            "skip": f"if (u < 0 || u >= w || v < 0 || v >= h) continue; s += {tap} * (i + 3);",
            "select": f"s += {inside} ? {tap} : 5;",
            "inside": f"s += {tap};",
            "wrap": f"s += {self.read('a', '((v + 4 * h) % h) * w + (u + 4 * w) % w')};",
            "spill": f"if (v * w + u >= 0 && v * w + u < w * h) s += {tap};",
            "fix": f"if (u < 0) u = 0; if (u >= w) u = w - 1; if (v < 0) v = 0; if (v >= h) v = h - 1; s += {tap};",
        }[border]
        loops = f"for (int j = -{ry}; j <= {ry}; j++) for (int i = -{rx}; i <= {rx}; i++)"
        statement = self.store("y * w + x", "s", f"int s = 0; {loops} {{ int u = x + i, v = y + j; {add} }}")
        if border == "inside":
            return f"{POSITION} if (x >= {rx} && y >= {ry} && x < w - {rx} && y < h - {ry}) {statement}"
        return self.guarded(statement)

    def planar(self, kind: str) -> str:
        if kind == "window":
            return self.window()
        here = "y * w + x"
        if kind == "sometimes":
            return self.guarded(f"if ((int)a[({here}) * {self.channels}] % 3 != 0) {self.store(here, self.mix(here))}")
        sources = {
            "point": [here],
            "resample": ["(y / 2) * w + x / 2", "x * h + y", "y * w + (w - 1 - x)", "min(2 * y, h - 1) * w + x", "0"],
            "gather": [f"y * w + min({self.read('b', here)}, w - 1)"],
        }
        return self.guarded(self.store(here, self.mix(self.rng.choice(sources[kind]))))

    def linear(self, kind: str) -> str:
        index = self.rng.choice(["int", "int", "unsigned", "size_t"])
        first = f"(int)a[i * {self.channels}]"
        if kind == "strided":
            loop = f"for (int i = {INDEX}; i < n; i += gridDim.x * blockDim.x)"
            return f"{loop} {self.store('i', self.mix('i'))}"
        if kind == "line":
            taps = f"{self.read('a', 'max(i - 1, 0)')} + (i + 2 < n ? {self.read('a', 'i + 2')} : 0)"
            return f"int i = {INDEX}; if (i < n) {self.store('i', taps)}"
        if kind == "rows":
            add = f"s += {self.read('a', 'i * w + j')};"
            loop = f"for (int j = 0; j < w; j++) {self.store('i * w + j', 's', add)}"
            return f"int i = {INDEX}, s = 0; if (i < h) {loop}"
        if kind == "tally":
            cell = self.rng.choice(["0", f"({first} & 7) % n"])
            return f"int i = {INDEX}; if (i < n) atomicAdd(&out[{cell}], {first} & 15);"
        if kind == "tree":
            return (
                f"extern __shared__ int part[]; int i = {INDEX}; part[threadIdx.x] = i < n ? {first} & 63 : 0;"
                " for (int k = blockDim.x / 2; k > 0; k /= 2) { __syncthreads();"
                " if (threadIdx.x < k) part[threadIdx.x] += part[threadIdx.x + k]; }"
                " if (threadIdx.x == 0 && i < n) out[blockIdx.x] = part[0] & 127;"
            )
        return f"{index} i = {INDEX}; if (i < n) {self.store('i', self.mix('(int)i'))}"

    def write(self, name: str, kind: str) -> Stage:
        if kind in ("point", "sometimes", "window", "resample", "gather"):
            return Stage(name, self.planar(kind), ("w", "h"), self.rng.choice([(16, 16), (16, 16), (32, 2), (8, 4)]))
        block = self.rng.choice([64, 64, 128])
        threads = {"strided": self.rng.choice(["200", "n"]), "rows": "h"}.get(kind, "n")
        return Stage(name, self.linear(kind), (threads, "1"), (block, 1), f"{4 * block}" if kind == "tree" else "0")
