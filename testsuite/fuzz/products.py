"""Random products of matrices of bytes. Their sums are exact, so tensor cores have to give the same bytes."""

from __future__ import annotations

from math import prod

from frame import Dice
from kernel import BINS, definition
from launches import as_line

BLOCK = (8, 4)


class ProductKernel:
    """It has h x w sums of `pitch` terms, d times over. Each input is just as large as its reads need."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.dice = dice = Dice(f"products {number}")
        self.types = [dice.pick("signed char", "unsigned char") for _ in "ab"]
        self.is_flat, self.has_taps = dice.chance(0.3), dice.chance(0.35)
        self.layouts = [self.layout(("y", "h")), self.layout(("x", "w"))]
        # With taps, one input is read at its neighbours too, and the other has a value for each tap.
        self.shifted = dice.randrange(2)
        if self.has_taps:
            self.layouts[1 - self.shifted].insert(dice.randrange(3), ("tap + 1", "3"))

    def layout(self, own: tuple[str, str]) -> list[tuple[str, str]]:
        """Indices and their extents, the slowest first."""
        return [*[("z", "d")] * self.dice.chance(0.6), *self.dice.sample([own, ("k", "pitch")], 2)]

    def element(self, side: int) -> str:
        index = "0"
        for name, extent in self.layouts[side]:
            is_moved = self.has_taps and side == self.shifted and name in "xy"
            index = f"({index}) * {extent} + {name}{' + tap' * is_moved}"
        element = f"{'ab'[side]}[{index}]"
        return self.dice.pick(*[element] * 6, f"({self.types[side]})({element} + s)")

    def source(self) -> str:
        dice, kind = self.dice, self.dice.pick("int", "int", "unsigned")
        if self.is_flat:
            lines = ["int at = blockIdx.x * blockDim.x + threadIdx.x;", "if (at >= w * h * d) return;"]
            lines.append("int x = at % w, y = at / w % h, z = at / (w * h);")
        else:
            lines = ["int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"]
            lines += ["int z = blockIdx.z;", f"if (x >= w || y >= h{dice.pick('', '', '', ' || x < r')}) return;"]
        place = dice.pick("out[(z * h + y) * w + x]", "out[(z * w + x) * h + y]")
        total = dice.pick("sum", "sum", "sum", place)
        lines.append(f"{kind} sum = {dice.pick('0', '0', 's', place)};")
        first, counter = dice.pick("0", "0", "0", "r", "y % 2"), dice.pick("int", "int", "unsigned", "size_t")
        first, end = dice.pick(*[(first, "pitch")] * 4, ("y", "pitch"), (first, "pitch - x"), ("x / 2", "pitch - y"))
        loops = [f"for ({counter if end == 'pitch' else 'int'} k = {first}; k < {end}; ++k) {{"]
        tests = dice.pick(*[list[str]()] * 5, ["k != 3"], ["k < y"], ["k + x < pitch"], ["x + y != k"])
        if self.has_taps:
            at, extent = ("y", "h") if self.shifted == 0 else ("x", "w")
            loops.insert(dice.randrange(2), "for (int tap = -1; tap <= 1; ++tap) {")
            tests = [f"{at} + tap >= 0", f"{at} + tap < {extent}", *tests]
        term = dice.commute("*", self.element(0), self.element(1))
        update = f"if ({' && '.join(tests) or 'true'}) {total} {dice.pick(*['+='] * 7, '-=')} {term};"
        ending = dice.pick(f"{place} += sum;", f"{place} += max((int)sum, 0) / 3 + x;", f"if (sum & 1) {place} += sum;")
        lines += [*loops, update, *["}"] * len(loops), ending]
        return definition(self.number, [*self.types, "int", "int"], "int", "int", lines)

    def launches(self, count: int) -> list[str]:
        """The first is the sample."""
        dice, lines = Dice(f"launches of products {self.number}"), []
        sides = dice.pick((16, 32, 48, 80), (17, 32, 35, 70))
        for index in range(count):
            choices = (3, 19, 64) if index and dice.chance(0.2) else sides
            sizes = {name: dice.choice(choices) for name in ("w", "h", "pitch")} | {"d": dice.pick(2, 2, 3), "3": 3}
            w, h, d = sizes["w"], sizes["h"], sizes["d"]
            spare = dice.pick(0, 0, 0, 0, 1, -1) if index else 0
            grid = [-(-w * h * d // 32), 1, 1] if self.is_flat else [-(-w // BLOCK[0]), -(-h // BLOCK[1]), d]
            grid[0] = max(grid[0] + spare, 1)
            block = (32, 1, 1) if self.is_flat else (*BLOCK, 1)
            integers = [w, h, d, sizes["pitch"], dice.pick(0, 0, 0, 1), 1, dice.pick(-3, 0, 5)]
            memory = [
                (side, dice.pick(*[0] * 7, 4), prod(sizes[extent] for _, extent in layout), 1)
                for side, layout in enumerate(self.layouts)
            ]
            memory += [(2, 0, 4 * w * h * d, 4), (3, 0, 4, 4), (4, 0, 4 * BINS, 4)]
            lines.append(as_line([(self.number, dice.getrandbits(31)), grid, block, integers, *memory]))
        return lines
