"""The part of a random kernel that turns a thread into positions: index spellings, launch shapes and guards."""

from __future__ import annotations

from random import Random
from typing import TypeVar

T = TypeVar("T")
POSITIONS = "xyz"
EXTENTS = "whd"


class Dice(Random):
    def pick(self, *choices: T) -> T:
        return self.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def commute(self, operator: str, *operands: str) -> str:
        return f" {operator} ".join(self.sample(operands, len(operands)))


class Frame:
    """Code after `lines` runs at most once for each position (x, y, z), and only for those within (w, h, d)."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.rank = dice.pick(1, 1, 2, 2, 2, 2, 3)
        self.index_type = dice.pick(*["int"] * 6, "unsigned", "unsigned", "size_t", "long long")
        self.size_type = dice.pick("int", "int", self.index_type, self.index_type, self.index_type, "unsigned", "long")
        self.scalar_type = dice.pick("int", "int", "int", "unsigned", "size_t", "size_t", "long long", "short")
        self.radius = dice.pick("1", "1", "2", "r", "r", "3" if self.rank < 3 else "1")
        self.shape = dice.pick(*["direct"] * 6, "flat", "flat", "strided", "flat strided", "rows", *["serial"] * 2)
        self.guard = dice.pick("if", "if", "if", "return", "return", "nested", "none")
        # Whether positions keep `radius` away from the edges.
        self.interior = dice.chance(0.25)
        # The dimension of the grid that covers each axis.
        self.dimensions = dice.sample(range(self.rank), self.rank) if dice.chance(0.25) else list(range(self.rank))
        self.fixed_block = dice.pick(4, 8, 16) if dice.chance(0.08) else 0
        self.cooperates = dice.chance(0.05)
        self.lines = self.exchange() if self.cooperates else []
        self.open_braces = 0
        self.in_loop = False
        if self.shape != "direct" and self.guard == "none":
            self.guard = "if"
        if self.shape.startswith("flat"):
            self.split_flat_index()
        elif self.shape == "rows":
            self.give_blocks_rows()
        elif self.shape == "serial" and self.rank > 1:
            self.give_threads_rows()
        else:
            self.cover_axes()
        if self.interior:
            self.keep_if([test for axis in range(self.rank) for test in self.inside(axis)])
        if dice.chance(0.12):
            at = dice.choice(POSITIONS[: self.rank])
            value = dice.pick(f"{at} * 2", f"{at} * 3 + s", f"{at} - s", f"{at} / 2", f"s - {at}", f"x + {at}", at)
            self.keep_if([self.below(*dice.sample([value, dice.pick("w", "s", "w - s", "w / 2", "w / (r + 1)")], 2))])

    def exchange(self) -> list[str]:
        """Gives each thread a value from another in its block, which ties the kernel to its geometry."""
        return [
            "__shared__ int posted[512];",
            "int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;",
            "posted[rank] = rank * 3 + blockIdx.x;",
            "__syncthreads();",
            f"int received = posted[{self.dice.pick('rank / 2', 'blockDim.x - 1 - threadIdx.x')}];",
        ]

    def thread_index(self, dimension: int) -> str:
        letter = POSITIONS[dimension]
        size = str(self.fixed_block) if self.fixed_block and dimension == 0 else f"blockDim.{letter}"
        widened = self.dice.pick("", "", f"({self.index_type})")
        start = widened + self.dice.commute("*", f"blockIdx.{letter}", size)
        if self.dice.chance(0.05):
            start = f"__umul24(blockIdx.{letter}, {size})"
        return self.dice.commute("+", start, f"threadIdx.{letter}")

    def open(self, header: str) -> None:
        self.lines.append(header + " {")
        self.open_braces += 1

    def stride_over(self, name: str, dimension: int, end: str) -> None:
        step = self.dice.commute("*", f"blockDim.{POSITIONS[dimension]}", f"gridDim.{POSITIONS[dimension]}")
        start = self.thread_index(dimension) + self.dice.pick("", "", "", " + 1")
        if self.dice.chance(0.2):
            self.lines.append(f"{self.index_type} first_{name} = {start};")
            start = f"first_{name}"
            self.keep_if([self.below(start, self.dice.pick(end, end, "s"))])
        self.open(f"for ({self.index_type} {name} = {start}; {name} < {end}; {name} += {step})")
        self.in_loop = True

    def below(self, value: str, end: str) -> tuple[str, str]:
        """A test and its opposite."""
        return self.dice.pick(
            (f"{value} < {end}", f"{value} >= {end}"),
            (f"{value} < {end}", f"!({value} < {end})"),
            (f"{end} > {value}", f"{end} <= {value}"),
            (f"{value} + 1 <= {end}", f"{value} + 1 > {end}"),
            (f"{value} <= {end} - 1", f"{value} > {end} - 1"),
        )

    def inside(self, axis: int) -> list[tuple[str, str]]:
        at, extent, radius = POSITIONS[axis], EXTENTS[axis], self.radius
        far = self.dice.pick(self.below(at, f"{extent} - {radius}"), self.below(f"{at} + {radius}", extent))
        return [(f"{at} >= {radius}", f"{at} < {radius}"), far]

    def keep_if(self, tests: list[tuple[str, str]]) -> None:
        if not tests:
            return
        if self.guard == "return":
            leave = "continue" if self.in_loop else "return"
            self.lines.append(f"if ({' || '.join(opposite for _, opposite in tests)}) {leave};")
        elif self.guard == "nested":
            for test, _ in tests:
                self.open(f"if ({test})")
        else:
            self.open(f"if ({' && '.join(test for test, _ in tests)})")

    def cover_axes(self) -> None:
        tests = []
        for axis in reversed(range(self.rank)):
            at, extent, dimension = POSITIONS[axis], EXTENTS[axis], self.dimensions[axis]
            if self.shape == "strided" and self.dice.chance(0.8):
                self.stride_over(at, dimension, extent)
                continue
            index = self.thread_index(dimension)
            if self.dice.chance(0.06):
                self.lines.append(f"{self.index_type} back_{at} = {index}, {at} = {extent} - 1 - back_{at};")
                tests.append(self.below(f"back_{at}", extent))
                continue
            shift = self.dice.pick(*[""] * 9, " + 1", " + r") if self.guard != "none" else ""
            self.lines.append(f"{self.index_type} {at} = {index}{shift};")
            tests.append(self.below(at, extent))
        if self.guard != "none":
            self.keep_if(tests)

    def split_flat_index(self) -> None:
        total, kind = " * ".join(EXTENTS[: self.rank]), self.index_type
        if self.shape == "flat":
            self.lines.append(f"{kind} i = {self.thread_index(0)};")
            self.keep_if([self.below("i", total)])
        else:
            self.stride_over("i", 0, total)
        splits = [
            ["x = i"],
            ["x = i % w, y = i / w", "y = i / w, x = i - y * w", "y = i % h, x = i / h"],
            ["x = i % w, y = i / w % h, z = i / (w * h)", "z = i / w / h, y = i % (w * h) / w, x = i % w"],
        ]
        self.lines.append(f"{kind} {self.dice.choice(splits[self.rank - 1])};")

    def give_threads_rows(self) -> None:
        axes = range(1, self.rank)
        self.lines += [f"{self.index_type} {POSITIONS[axis]} = {self.thread_index(axis - 1)};" for axis in axes]
        self.keep_if([self.below(POSITIONS[axis], EXTENTS[axis]) for axis in axes])
        begin, end = self.dice.pick(
            *[(begin, "w") for begin in ("0", "0", "1", "r", "y", "y + r")],
            ("0", "min((int)w, (int)y * 5)"),
            ("y * 2", "min((int)w, (int)y * 2 + 32)"),
        )
        self.open(f"for ({self.index_type} x = {begin}; x < {end}; ++x)")
        self.in_loop = True

    def give_blocks_rows(self) -> None:
        axes = range(1, self.rank)
        self.lines += [f"{self.index_type} {POSITIONS[axis]} = blockIdx.{POSITIONS[axis - 1]};" for axis in axes]
        self.keep_if([self.below(POSITIONS[axis], EXTENTS[axis]) for axis in axes])
        if self.rank > 1 and self.dice.chance(0.5):
            self.open(f"for ({self.index_type} x = threadIdx.x; x < w; x += blockDim.x)")
            self.in_loop = True
        else:
            self.lines.append(f"{self.index_type} x = {'threadIdx.x' if self.rank > 1 else 'blockIdx.x'};")
            self.keep_if([self.below("x", "w")])
