"""Random kernels whose threads walk rows of their own, even or ragged, and may end in a loop around atomicCAS."""

from __future__ import annotations

from frame import Dice
from kernel import BINS, definition
from launches import as_line

SIZES = {"unsigned char": 1, "unsigned": 4, "float": -4, "double": -8}
# Each leaves the greatest or the least `v` at `p`, whose bits `q` points to.
SWAPS = [
    "int old = *q, was; do { was = old; old = atomicCAS(q, was, __float_as_int(FN(v, __int_as_float(was)))); } "
    "while (was != old);",
    "int old = *q; while (v OP __int_as_float(old)) { int was = old; "
    "if ((old = atomicCAS(q, was, __float_as_int(v))) == was) break; }",
    "int old = __float_as_int(*p); while (v OP __int_as_float(old)) old = atomicCAS(q, old, __float_as_int(v));",
    "for (int old = 7, now;; old = now) { now = atomicCAS(q, old, __float_as_int(FN(__int_as_float(old), v))); "
    "if (now == old) break; }",
    "int old = *q, was; do { was = old; if (!(v OP __int_as_float(was))) break; "
    "old = atomicCAS(q, was, __float_as_int(v)); } while (old != was);",
    "int old = *q, was; do { was = old; float seen = __int_as_float(was); "
    "old = atomicCAS(q, was, __float_as_int(v OP seen ? v : seen)); } while (old != was);",
]


class RowKernel:
    """It has w x h rows, in arrays of w x h x pitch elements."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.dice = dice = Dice(f"rows {number}")
        self.types = [dice.choice(list(SIZES)), "unsigned", dice.choice(list(SIZES)[1:]), "float"]
        self.is_flat = dice.chance(0.7)

    def walk(self) -> list[str]:
        dice, counter = self.dice, self.dice.pick("int", "int", "unsigned", "size_t", "long long")
        start = "row * pitch + (row > 0 && row < w * h ? b[row] % pitch : 0)"
        end = start.replace("row", "(row + 1)")
        first, last, at = dice.pick(
            (start, end, "k"),
            (start, end, "k"),
            (start, f"min((int)({end}), (row + 1) * pitch)", "k"),
            ("0", "pitch", "row * pitch + k"),
            ("r", "b[row] % pitch", "row * pitch + k"),
            ("0", "pitch / 2", "(size_t)row * pitch + 2 * k + 1"),
            ("0", "pitch - shift", "base + k"),
        )
        term = dice.pick(f"a[{at}]", f"a[{at}] * (b[{at}] % 3)", f"a[b[{at}] % (w * h)]", f"(k % 2 ? a[{at}] : 1)")
        kind = self.types[2]
        steps = [f"total = total * ({kind}){'0.5' if SIZES[kind] < 0 else '3'} + {term};"]
        if kind == "unsigned" and SIZES[self.types[0]] < 0:
            steps = [f"total = total * 3 + ({term} > 0);"]
        stores = [f"out[{at}] = total;", f"if (b[{at}] & 1) out[{at}] = total;", "out[row] += total;"]
        steps += dice.pick([], [], *([store] for store in stores))
        counted = dice.pick("1", "1", "k", "total > 1")
        steps += dice.pick(
            [], [], [f"atomicAdd(&counts[b[{at}] % {BINS}], {counted});"], [f"if (b[{at}] % 5 == 0) total = s & 3;"]
        )
        order, entry = dice.pick("<", "<=", ">", ">="), dice.pick(f"a[{at}]", f"(float)(b[{at}] % 7) - 3")
        guard = dice.pick("", "k % 3 != 1 && ", "total != 0 && ")
        steps += dice.pick(
            [],
            [f"if ({guard}{entry} {order} best) best = {entry}, place = k;"],
            [f"float e = {entry}; bool wins = best {order} e; best = wins ? e : best; place = wins ? k + 1 : place;"],
            [f"float e = {entry}; place = e {order} best ? b[{at}] % 99 : place; best = e {order} best ? e : best;"],
        )
        loop = f"for ({counter} k = {first}; k < ({counter})({last}); ++k) {{ {' '.join(steps)} }}"
        result = [] if any(step.count("out[") for step in steps) else ["out[row] = total;"]
        return [
            f"{kind} total = 1; const int shift = b[row] % 4, base = row * pitch + shift;",
            f"float best = {dice.pick('0', '3', '-3', 'a[row]')}; int place = -1;",
            dice.pick("", "", "", "if (x % 50 != 7)", "for (int twice = 0; twice < 2; ++twice)") + f" {loop}",
            *result,
            f"atomicAdd(&counts[(place + 1) % {BINS}], row + (best > 1));",
        ]

    def swap(self) -> str:
        function, order = self.dice.pick(("fmaxf", ">"), ("fminf", "<"))
        place = self.dice.pick("0", "0", "b[row] % 8")
        loop = self.dice.choice(SWAPS).replace("FN", function).replace("OP", order)
        return f"{{ float *p = aux + {place}, v = b[row] % 1000 - 499.5f; int *q = (int *)p; {loop} }}"

    def source(self) -> str:
        lines = ["int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"]
        lines += (
            ["if (x >= w * h) return;", "int row = x;"]
            if self.is_flat
            else ["if (x >= w || y >= h) return;", "int row = y * w + x;"]
        )
        lines += [*self.walk(), *[self.swap()] * self.dice.chance(0.4)]
        return definition(self.number, self.types, "int", "int", lines)

    def launches(self, count: int) -> list[str]:
        """The first is the sample."""
        dice, lines = Dice(f"launches of rows {self.number}"), []
        for index in range(count):
            w, h, pitch = dice.pick(32, 64, 70), dice.pick(2, 3), dice.pick(*(5, 16, 19, 64, 75)[index == 0 :])
            grid, block = ([-(-w * h // 64), 1, 1], (64, 1, 1)) if self.is_flat else ([-(-w // 32), h, 1], (32, 1, 1))
            grid[0] = max(grid[0] + (dice.pick(0, 0, 0, 1, -1) if index else 0), 1)
            sizes = [SIZES[kind] for kind in self.types]
            memory = [(at, 0, abs(size) * (8 if at == 3 else w * h * pitch), size) for at, size in enumerate(sizes)]
            if index and sizes[0] == sizes[2] and dice.chance(0.1):
                memory[2] = (0, memory[0][2], *memory[2][2:])
            integers = [w, h, 1, pitch, dice.pick(0, 0, 3), 1, dice.pick(-3, 0, 5)]
            memory.append((4, 0, 4 * BINS, 4))
            lines.append(as_line([(self.number, dice.getrandbits(31)), grid, block, integers, *memory]))
        return lines
