"""What the parts of a random kernel with barriers share: its block, its positions and its arrays."""

from __future__ import annotations

from dataclasses import dataclass

from frame import Dice

Lines = list[str]
BARRIER = "__syncthreads();"
SHAPES = [(8, 8), (8, 8), (8, 4), (16, 4), (4, 4), (6, 5), (32, 4), (16, 1), (32, 1), (64, 1), (128, 1), (24, 1)]
SHAPES += [(10, 10), (120, 1)]  # merged threads then lie no whole warps apart


@dataclass(frozen=True)
class Array:
    """Shared memory of rows and columns, in one of the ways in which people lay it out."""

    pattern: str

    def __call__(self, row: str | int, column: str | int) -> str:
        return self.pattern.format(row=row, column=column)


class BlockFrame:
    """Every thread runs all that follows `lines`, and adds what it finds to `total`."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.width, self.height = dice.choice(SHAPES)
        self.threads = self.width * self.height
        self.kind = dice.pick("float", "float", "int")
        self.index = dice.pick("int", "int", "int", "unsigned")
        # Threads along the far edges of such a block only load.
        self.apron = dice.pick(0, 0, 0, 0, 2) if min(self.width, self.height if self.height > 1 else 8) > 4 else 0
        self.step = (self.width - self.apron, self.height - self.apron if self.height > 1 else 1)
        self.columns = dice.pick("(int)blockDim.x", str(self.width), str(self.width))
        self.rows = dice.pick("(int)blockDim.y", str(self.height), str(self.height))
        self.pooled = 0
        self.names = 0
        self.lines = [
            f"const {self.index} tx = threadIdx.x, ty = threadIdx.y;",
            f"const int t = {dice.commute('+', f'ty * {self.columns}', 'tx')};",
            f"const int x0 = blockIdx.x * {self.step[0] if self.apron else self.columns};",
            f"const int y0 = blockIdx.y * {self.step[1] if self.apron else self.rows};",
            "const int x = x0 + tx, y = y0 + ty;",
            f"{self.kind} total = 0;",
        ]

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def array(self, rows: int, columns: int) -> Array:
        dice, name = self.dice, self.name("tile")
        pitch = columns + dice.pick(0, 0, 0, 1, 2)
        way = dice.pick("rows", "rows", "rows", "flat", "pool", "turned", "reversed", "member")
        if way == "pool":
            self.lines += [f"extern __shared__ {self.kind} pool_{self.kind}[];"] * (self.pooled == 0)
            self.lines.append(f"{self.kind} *{name} = pool_{self.kind} + {self.pooled};")
            self.pooled += rows * pitch
            return Array(f"{name}[({{row}}) * {pitch} + ({{column}})]")
        declarator, pattern = {
            "rows": (f" {name}[{rows}][{pitch}]", "[{row}][{column}]"),
            "flat": (f" {name}[{rows * pitch}]", f"[({{column}}) + {pitch} * ({{row}})]"),
            "turned": (f" {name}[{columns}][{rows + pitch - columns}]", "[{column}][{row}]"),
            "reversed": (f" {name}[{rows}][{pitch}]", f"[{{row}}][{columns - 1} - ({{column}})]"),
            "member": (f"2 {name}[{rows}][{pitch}]", "[{row}][{column}].y"),
        }[way]
        self.lines.append(f"__shared__ {self.kind}{declarator};")
        return Array(name + pattern)

    def fill(self, place: str, row: str, column: str) -> Lines:
        """Sets `place` from the element of an input at a position that may lie outside it."""
        dice, at = self.dice, self.name("at")
        buffer = dice.pick("a", "a", "b")
        tests = [f"{at}_y >= 0", f"{at}_y < h", f"{at}_x >= 0", f"{at}_x < w"]
        inside, value = " && ".join(tests), f"{buffer}[{at}_y * w + {at}_x]"
        value = dice.pick(value, value, value, f"{value} / 2 + s", f"({value} > 0 ? {value} : {at}_x)")
        outside = f"({self.kind}){dice.pick(0, 0, 0, -1, 's')}"
        body = dice.pick(
            [f"if ({inside}) {place} = {value};", f"else {place} = {outside};"],
            [f"if (!({inside})) {place} = {outside};", f"else {place} = {value};"],
            [f"{place} = {inside} ? {value} : {outside};"],
            [f"{place} = {outside};", f"if ({inside}) {place} = {value};"],
            [f"{self.kind} {at} = {outside};", f"if ({inside}) {at} = {value};", f"{place} = {at};"],
            [f"{place} = {buffer}[bounded({at}_y, h) * w + bounded({at}_x, w)];"],
        )
        return [f"int {at}_y = {row}, {at}_x = {column};", *body]

    def own_value(self) -> str:
        return f"a[bounded(y, h) * w + bounded(x + {self.dice.randint(0, 3)}, w)]"

    def add(self, term: str) -> str:
        return self.dice.pick(f"total += {term};", f"total += {term};", f"total = total / 2 + {term};")
