"""Random counts of equal and unequal bytes, among statements that disturb the count or its operands."""

from __future__ import annotations

from frame import Dice
from kernel import BINS, definition
from launches import as_line

ROW = 16


class MatchKernel:
    """Each thread compares a row of `a` with one of `b`, or with its own row a little further on."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.dice = dice = Dice(f"matches {number}")
        kind = dice.pick("signed char", "unsigned char", "unsigned char")
        self.types = [kind, dice.pick(kind, kind, kind, "signed char")]
        self.other = dice.pick("b[i * 16 + K]", "b[K]", "a[i * 16 + (K ^ 1)]", "a[i * 16 + K]")
        self.form = self.update()

    def update(self) -> str:
        test = self.dice.pick("P != Q", "P == Q", "P ^ Q", "!(P - Q)", "(P ^ Q) == 0")
        return str(
            self.dice.pick(
                f"count += (bool)({test});",
                f"if ({test}) count++;",
                f"count = ({test}) ? count : count + 1;",
                f"if ({test}) count--;",
                f"count = s + count + (bool)({test});",
                "count += abs(P - Q);",
            )
        )

    def trip(self, k: str) -> str:
        dice = self.dice
        update = self.update() if dice.chance(0.05) else self.form
        change = dice.pick(*[""] * 24, "if (s > 0) p += 256;", "q = p;", "count *= 3;", "out[i] += count;", "last = p;")
        operands = dice.pick(*[("p", "q")] * 12, ("p", "last"), ("q", "p"))
        loads = f"int p = a[i * {ROW} + {k}], q = {self.other.replace('K', k)};"
        return f"{{ {loads} {change} {update.replace('P', operands[0]).replace('Q', operands[1])} }}"

    def source(self) -> str:
        dice = self.dice
        kind = dice.pick("int", "int", "unsigned", "unsigned char", "signed char", "short", "long long")
        lines = ["int i = blockIdx.x * blockDim.x + threadIdx.x;", "if (i >= w) return;", "int last = 0;"]
        lines.append(f"{kind} count = {dice.pick('0', '0', 's', '125', '254')};")
        trips = dice.pick(4, 8, 16, 16, 7)
        if dice.chance(0.5):
            row = [f"for (int k = 0; k < {trips}; ++k) {self.trip('k')}"]
        else:
            row = [self.trip(str(k)) for k in range(trips)]
        lines += ["for (int round = 0; round < h; ++round) {", *row, "}"] if dice.chance(0.3) else row
        lines.append("out[i] += count + last;")
        return definition(self.number, [*self.types, "unsigned", "int"], "int", "int", lines)

    def launches(self, count: int) -> list[str]:
        """The first is the sample."""
        dice, lines = Dice(f"launches of matches {self.number}"), []
        for index in range(count):
            w = dice.pick(256, 300, 517) if index else 1024
            memory = [(0, 0, w * ROW, 1), (1, 0, w * ROW, 1), (2, 0, 4 * w, 4), (3, 0, 4, 4), (4, 0, 4 * BINS, 4)]
            integers = [w, 37, 1, 1, 1, 1, dice.pick(-3, 0, 5)]
            grid, block = [-(-w // 64), 1, 1], (64, 1, 1)
            lines.append(as_line([(self.number, dice.getrandbits(31)), grid, block, integers, *memory]))
        return lines
