"""Random kernels whose threads update a row or a column in place, or go over data that they all read."""

from __future__ import annotations

from frame import Dice
from kernel import BINS, definition
from launches import as_line

SIZES = {"unsigned": 4, "float": -4, "double": -8}
# Cells that a trip may reach before its own, and after.
REACH = 3


class WalkKernel:
    """Each of its w threads has h cells of `out`, which no other touches."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.dice = dice = Dice(f"walks {number}")
        self.kind = dice.choice(list(SIZES))
        self.types = [self.kind, "unsigned", self.kind, "float"]
        self.layout = dice.pick("({k}) * pitch + i", "i * h + ({k})", "(size_t)(h - 1 - ({k})) * pitch + i")

    def cell(self) -> str:
        shift = self.dice.pick("", "", "", " - 1", " + 1", " + 2", " - 3", " + r", " - r")
        return f"out[{self.layout.format(k='k' + shift)}]"

    def term(self) -> str:
        own = self.layout.format(k="k")
        return self.dice.pick(
            f"a[{own}]", "a[k]", "a[k] * a[i]", "a[b[k] % w]", f"(b[k] & 1 ? a[{own}] : 2)", "table[b[k] % 6]", "k"
        )

    def statement(self, in_place: bool, depth: int = 0) -> str:
        dice = self.dice
        forms = [
            f"total = total / 2 + {self.term()};",
            f"total += {self.term()};",
            f"{{ {self.kind} t = {self.term()} + 1; other += t * t; total -= t; }}",
            f"{{ {self.kind} t = {self.term()}; if (k & 2) t += 3; other = other / 2 + t; t = 1; total += t; }}",
            "count += b[k] % 5;",
            "if (b[k] % 97 > best) best = b[k] % 97, place = k;",
        ]
        if in_place:
            forms += [
                f"total = total / 2 + {self.cell()};",
                f"{self.cell()} = total;",
                f"{self.cell()} += {self.term()};",
                f"for (int j = 0; j < 2; ++j) {dice.pick('total += ' + self.cell(), self.cell() + ' += j')};",
                f"atomicAdd(&counts[b[k] % {BINS}], 1);",
            ]
        if depth == 2 or dice.chance(0.7):
            return str(dice.choice(forms))
        test = dice.pick("k != i", "b[k] % 3", "a[k] > a[i]", "total > 2", "count & 1", "s > 0", "k + s < h")
        sides = [" ".join(self.statement(in_place, depth + 1) for _ in range(dice.pick(1, 2))) for _ in range(2)]
        return f"if ({test}) {{ {sides[0]} }}" + dice.pick("", "", f" else {{ {sides[1]} }}", " else continue;")

    def table(self) -> list[str]:
        dice = self.dice
        entry = dice.pick("j * 3", "j + s", "a[j]", "a[j] + r", "j * r + channels", "j + i")
        fill = f"for (int j = 0; j < 6; ++j) {{ table[j] = {entry}; scale += table[j]; }}"
        after = dice.pick(
            "", "", "table[2] += scale;", "table[s & 3] = 1;", "total += scale;", "total += table[i & 3]; table[0] = 5;"
        )
        return [f"{self.kind} table[6]{dice.pick('', ' = {1, 2}')}, scale = 1;", fill, after]

    def loop(self) -> str:
        dice, in_place = self.dice, self.dice.chance(0.5)
        body = " ".join(self.statement(in_place) for _ in range(dice.pick(1, 2, 3)))
        head = dice.pick(
            *[f"{kind} k = {REACH}; k < h - {REACH}; ++k" for kind in ("int", "int", "unsigned", "long long")],
            f"int k = h - 1 - {REACH}; k >= {REACH}; --k",
            f"int k = {REACH} + i % 2; k < h - {REACH}; k += {dice.pick('2', 'channels')}",
            f"int k = {REACH}; k < h - {REACH} - (int)(b[i] % 9); ++k",
        )
        return f"for ({head}) {{ {body} }}"

    def scratch(self) -> list[str]:
        """An array that is declared outside the loop over points. It may keep values from one to the next."""
        dice = self.dice
        filled, read = dice.pick("4", "4", "channels", "3"), dice.pick("b[i] % 4", "0", "channels - 1", "3")
        return [f"for (int j = 0; j < {filled}; ++j) kept[j] = a[i] + j;", f"total += kept[{read}];"][
            :: dice.pick(1, 1, -1)
        ]

    def source(self) -> str:
        dice, first = self.dice, "blockIdx.x * blockDim.x + threadIdx.x"
        strides = dice.chance(0.3)
        lines = [f"{self.kind} kept[4] = {{0}};", f"for (int i = {first}; i < w; i += gridDim.x * blockDim.x) {{"]
        lines = lines if strides else [f"int i = {first};", "if (i < w) {"]
        lines += [f"{self.kind} total = 1, other = 0;", "unsigned count = 0, best = 0; int place = 0;"]
        lines += [*self.table(), *(self.scratch() if strides else []), self.loop()]
        lines += [f"out[{self.layout.format(k='0')}] = total + other;", "aux[i] = count % 1000 + best + place;", "}"]
        return definition(self.number, self.types, "int", "int", lines)

    def launches(self, count: int) -> list[str]:
        """The first is the sample."""
        dice, lines = Dice(f"launches of walks {self.number}"), []
        for index in range(count):
            w, h = dice.pick(7, 32, 45), dice.pick(*(6, 9, 38, 70, 83)[2 * (index == 0) :])
            pitch = w + dice.pick(0, 0, 3)
            grid = [max(-(-w // 16) + dice.pick(0, 0, 1, -1), 1), 1, 1]
            sizes = [SIZES[kind] for kind in self.types]
            memory = [(at, 0, abs(size) * h * pitch, size) for at, size in enumerate(sizes)]
            integers = [w, h, 1, pitch, dice.pick(0, 1, 2, REACH), dice.pick(1, 2, 4), dice.pick(0, 1, 5)]
            memory.append((4, 0, 4 * BINS, 4))
            lines.append(as_line([(self.number, dice.getrandbits(31)), grid, (16, 1, 1), integers, *memory]))
        return lines
