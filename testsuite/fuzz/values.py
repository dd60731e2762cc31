"""Random expressions whose loads stay inside their buffers."""

from __future__ import annotations

from dataclasses import dataclass, field

from frame import EXTENTS, POSITIONS, Dice, Frame

# The size of each element type, negated for floats.
ELEMENTS = {
    "unsigned char": 1,
    "signed char": 1,
    "short": 2,
    "unsigned short": 2,
    "int": 4,
    "unsigned": 4,
    "long long": 8,
    "float": -4,
    "double": -8,
}
COMMON_TYPES = [*ELEMENTS, *["unsigned char"] * 6, *["float"] * 4, "int", "int"]
BUFFERS = ["a", "b", "out", "aux"]
VECTORS = {"unsigned char": "uchar", "short": "short", "int": "int", "float": "float"}


@dataclass
class Scope:
    variables: list[str] = field(default_factory=list)
    # Integers that may not be assigned.
    counters: list[str] = field(default_factory=list)
    # For each axis, an int that lies within the radius.
    offsets: dict[int, str] = field(default_factory=dict)
    # Channels that may be accessed here, besides constant ones.
    channels: list[str] = field(default_factory=list)
    # A position that is known to be inside.
    folded: list[str] = field(default_factory=list)
    can_break: bool = False
    # Roughly how often a thread gets here.
    trips: int = 1

    def inner(self, trips: int = 1) -> Scope:
        lists = list(self.variables), list(self.counters)
        return Scope(*lists, dict(self.offsets), self.channels, self.folded, self.can_break, self.trips * trips)


class Values:
    """Each buffer has a cell of `channels` elements for each position. A thread writes only its own cells."""

    def __init__(self, dice: Dice, frame: Frame) -> None:
        self.dice, self.frame = dice, frame
        common = dice.choice(COMMON_TYPES)
        self.types = {name: common if dice.chance(0.8) else dice.choice(COMMON_TYPES) for name in BUFFERS}
        self.channels = dice.pick(*["1"] * 9, "2", "3", "3", "4", "4", "8", "12", "channels", "channels")
        self.is_planar = dice.chance(0.2)
        self.pitch = dice.pick("w", "w", "pitch") if frame.rank > 1 else "w"
        layouts = ["plain"] * 20 + ["mirrored"] + ["flipped", "transposed"] * (frame.rank == 2)
        self.layouts = {name: dice.choice(layouts) for name in BUFFERS}
        self.cells = " * ".join([self.pitch, *EXTENTS[1 : frame.rank]])
        has_members = self.channels in ("2", "3", "4") and dice.chance(0.3)
        self.vectors = {name for name in BUFFERS if has_members and self.types[name] in VECTORS}
        self.border = dice.pick("test", "test", "clamp", "clamp", "choose", "wrap", "mirror", "flat", "centre")
        self.is_pointwise = dice.chance(0.25)
        # The inputs that a thread reads beyond its own cell.
        self.shared: set[str] = set()

    def element_type(self, buffer: str) -> str:
        return VECTORS[self.types[buffer]] + self.channels if buffer in self.vectors else self.types[buffer]

    def cell(self, buffer: str, at: list[str]) -> str:
        if self.layouts[buffer] == "transposed":
            return f"({at[0]}) * h + ({at[1]})"
        if self.layouts[buffer] == "flipped":
            return f"(h - 1) * {self.pitch} + (int)({at[1]}) * -(int){self.pitch} + ({at[0]})"
        if self.layouts[buffer] == "mirrored":
            at = [f"w - 1 - ({at[0]})", *at[1:]]
        if len(at) == 1:
            return at[0]
        row = f"({at[1]})" if len(at) == 2 else f"(({at[2]}) * h + ({at[1]}))"
        widened = "(size_t)" if self.dice.chance(0.08) else ""
        return self.dice.commute("+", widened + self.dice.commute("*", row, self.pitch), f"({at[0]})")

    def element(self, buffer: str, cell: str, scope: Scope) -> str:
        known = self.dice.randrange(int(self.channels)) if self.channels.isdigit() else 0
        if buffer in self.vectors:
            return f"{buffer}[{cell}].{'xyzw'[known]}"
        if self.channels == "1":
            return self.dice.pick(*[f"{buffer}[{cell}]"] * 5, f"(*({buffer} + ({cell})))")
        channel = self.dice.choice(scope.channels) if scope.channels else known
        start = self.dice.commute("*", f"({cell})", self.channels)
        if self.is_planar:
            return f"{buffer}[({channel}) * {self.cells} + {cell}]"
        return self.dice.pick(f"{buffer}[{start} + {channel}]", f"({buffer} + {start})[{channel}]")

    def own(self, buffer: str, scope: Scope) -> str:
        return self.element(buffer, self.cell(buffer, list(POSITIONS[: self.frame.rank])), scope)

    def offsets(self, scope: Scope) -> list[str]:
        radius = self.frame.radius
        fixed = ["0", "0", radius, f"-{radius}", *(["1", "-1"] if radius != "r" or not self.frame.interior else [])]
        chosen = []
        for axis in range(self.frame.rank):
            moving = scope.offsets.get(axis)
            sign = self.dice.pick("", "", "", "", "-")
            chosen.append(f"{sign}({moving})" if moving else "0" if scope.offsets else self.dice.choice(fixed))
        return chosen

    def folded(self, at: str, extent: str) -> str:
        """An int position brought back inside."""
        last = f"(int){extent} - 1"
        if self.border == "wrap":
            return self.dice.pick(*[f"({at} + {extent}) % {extent}"] * 2, f"(({at}) & ({extent} - 1))")
        if self.border == "mirror":
            return self.dice.pick(f"mirror({at}, {extent})", f"({last} - abs({last} - abs({at})))")
        if self.border == "choose":
            return f"({at} < 0 ? 0 : {at} > {last} ? {last} : {at})"
        by_floats = f"(int)fminf(fmaxf({at}, 0), {last})"
        return self.dice.pick(
            by_floats, f"min(max({at}, 0), {last})", f"max(0, min({last}, {at}))", f"bounded({at}, {extent})"
        )

    def tap(self, buffer: str, scope: Scope) -> tuple[str, str]:
        """A neighbour's element, and the test that must guard it, if any."""
        if self.is_pointwise and buffer == "a":
            return self.own(buffer, scope), ""
        self.shared.add(buffer)
        frame, offsets = self.frame, self.offsets(scope)
        exact = frame.interior and frame.index_type != "unsigned"
        signed = "" if frame.index_type == "int" or exact else "(int)"
        at = [p if offset == "0" else f"{signed}{p} + {offset}" for p, offset in zip(POSITIONS, offsets, strict=False)]
        if scope.folded:
            return self.element(buffer, self.cell(buffer, scope.folded), scope), ""
        moved = [axis for axis in range(frame.rank) if offsets[axis] != "0" and not frame.interior]
        tests = []
        if self.border == "flat" and moved:
            cell = f"(int)({self.cell(buffer, at)})"
            return self.element(buffer, cell, scope), f"(unsigned){cell} < {self.cells}"
        for axis in moved:
            if self.border in ("test", "centre"):
                both = f"{at[axis]} >= 0 && {at[axis]} < {EXTENTS[axis]}"
                tests.append(self.dice.pick(both, both, both, f"(unsigned)({at[axis]}) < {EXTENTS[axis]}"))
            else:
                at[axis] = self.folded(at[axis], EXTENTS[axis])
        return self.element(buffer, self.cell(buffer, at), scope), " && ".join(tests)

    def neighbour(self, scope: Scope) -> str:
        buffer = self.dice.pick("a", "a", "a", "b")
        load, test = self.tap(buffer, scope)
        return f"({test} ? {load} : {self.own(buffer, scope) if self.border == 'centre' else 0})" if test else load

    def elsewhere(self, scope: Scope) -> str:
        """An element of b at a position that is no neighbour."""
        self.shared.add("b")
        at = list(POSITIONS[: self.frame.rank])
        axis = self.dice.randrange(self.frame.rank)
        here, extent = at[axis], EXTENTS[axis]
        gathered = f"(unsigned char)(int){self.own('a', scope)} % {extent}"
        at[axis] = self.dice.pick(
            f"(size_t)({here} + s) % {extent}",
            "0",
            f"{here} / 2",
            f"{here} & ~1",
            f"{here} % 3",
            f"{extent} - 1 - {here}",
            f"{here} >> 2",
            gathered,
        )
        return self.element("b", self.cell("b", at), scope)

    def position(self, scope: Scope) -> str:
        """An integer that depends on no data."""
        dice = self.dice
        name = dice.choice([*POSITIONS[: self.frame.rank], "x", *scope.counters])
        small = dice.pick(2, 2, 3, 4, 8)
        other = dice.pick("threadIdx.x", "blockIdx.x", "blockDim.x", "gridDim.x", "r", "s", "w", "x", "1", "5")
        return dice.pick(
            *[name] * 3,
            f"({name} % {small})",
            f"({name} & {small - 1})",
            f"(({name} {dice.pick('+', '-', '*')} {other}) {dice.pick('/', '%', '>>', '&', '+')} {small})",
            f"({dice.pick('unsigned char', 'signed char', 'unsigned', 'int', 'short')})({name} * {small} - {other})",
            other,
            self.scrambled(name),
        )

    def scrambled(self, name: str) -> str:
        """Arithmetic that is meant to wrap around."""
        factor = self.dice.pick("2654435761u", "1664525u", "0x9E3779B97F4A7C15ull", "1000003ull", "1u", "1ull")
        other = self.dice.pick("s", f"s * {factor}", f"{POSITIONS[self.frame.rank - 1]} * 19349663u", "1013904223u")
        mixed = f"({name} * {factor} + {other})" + self.dice.pick("", "", f" * {factor}")
        return f"(int)(({mixed}) {self.dice.pick('% w', '% 7', '>> 24 & 255', '& 1023', '/ w % 100', '< w')})"

    def leaf(self, scope: Scope) -> str:
        kind = self.dice.pick(*["variable"] * 5, *["neighbour"] * 4, "own", "own", "position", "constant", "other")
        if kind == "variable" and scope.variables:
            return self.dice.choice(scope.variables)
        if kind == "neighbour":
            return self.neighbour(scope)
        if kind == "position":
            return self.position(scope)
        if kind == "constant":
            return self.dice.pick(
                "0", "1", "2", "(-3)", "255", "7u", "0.5f", "1.25", "r", "s", "taps[r]", "bias[x % 8]"
            )
        if kind == "other" and self.dice.chance(0.6):
            return self.elsewhere(scope)
        return self.own(self.dice.pick("out", "aux") if kind == "other" else self.dice.pick("a", "a", "b"), scope)

    def condition(self, scope: Scope) -> str:
        dice = self.dice
        comparison = dice.pick("<", "<=", ">", ">=", "==", "!=")
        axis = dice.randrange(self.frame.rank)
        at, extent = POSITIONS[axis], EXTENTS[axis]
        kind = dice.pick("data", "data", "edge", "edge", "position", "uniform", "both")
        if kind == "data":
            return f"{self.leaf(scope)} {comparison} {dice.pick('0', '100', self.leaf(scope))}"
        if kind == "edge":
            edge = dice.pick("0", "1", "r", "s", f"{extent} - 1", f"{extent} - 2", f"{extent} - r", f"{extent} / 2")
            return f"{dice.pick(at, at, f'{at} - 1', f'2 * {at}', f'{at} + r', f'{at} / 2')} {comparison} {edge}"
        if kind == "position":
            return f"{self.position(scope)} {comparison} {dice.pick('0', '1', '2', self.position(scope))}"
        if kind == "uniform":
            value = dice.pick("r", "s", "w % 3", "((const void *)a == out)", *scope.counters)
            return f"{value} {comparison} {dice.pick(0, 1, 2)}"
        return f"({self.condition(scope)}) {dice.pick('&&', '||')} {dice.pick('', '!')}({self.condition(scope)})"

    def value(self, scope: Scope, depth: int = 2) -> str:
        dice = self.dice
        if depth == 0 or dice.chance(0.2):
            return self.leaf(scope)
        kind = dice.pick(*["sum"] * 5, "scale", "scale", "bits", "choice", "extreme", "cast", "call")
        left = self.value(scope, depth - 1)
        if kind == "scale":
            return (
                f"({left} {dice.pick('* 3', '/ 3', '/ 4', '* 0.25f', '* -2', '* r', '* s', '/ (r + 1)', '/ 255.0f')})"
            )
        if kind == "cast":
            return f"({dice.choice(list(ELEMENTS))})(int){left}"
        if kind == "call":
            return dice.pick(f"sqrtf(fabsf({left}))", f"abs((int){left})", f"(255 * powf(fabsf({left}) / 255, 0.4f))")
        right = self.value(scope, depth - 1)
        if kind == "bits":
            plain = f"((int){left} {dice.pick('>> 2', '& 15', '% 5', '& 255', '>> 8')})"
            return dice.pick(plain, plain, f"((unsigned)(int){left} {dice.pick('^', '|', '*')} (int){right})")
        if kind == "choice":
            return f"({self.condition(scope)} ? {left} : {right})"
        if kind == "extreme":
            ordered = f"({left} {dice.pick('<', '>=')} {right} ? {left} : {right})"
            return dice.pick(ordered, f"{dice.pick('min', 'max')}((int){left}, (int){right})")
        return f"({left} {dice.pick('+', '+', '-')} {right})"
