"""Random windows whose taps apply one function to their elements, which a block may compute once for each."""

from __future__ import annotations

from itertools import product

from frame import Dice
from kernel import BINS, definition
from launches import as_line

BLOCK = (8, 4)
SIZES = {"unsigned char": 1, "short": 2, "float": 4}


class WindowKernel:
    """Each input is just as large as its reads need: padded for the taps, unless those are clamped or skipped."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.dice = dice = Dice(f"windows {number}")
        self.type, self.channels = dice.pick(*SIZES), dice.pick(1, 1, 2, 3)
        self.border = dice.pick("padded", "padded", "clamped", "skipped")
        self.reach = {"x": dice.pick(0, 1, 1, 2, 3), "y": dice.pick(0, 1, 1, 2)}
        self.step = dice.pick(1, 1, 1, 1, 2) if self.border == "padded" else 1
        self.is_turned, self.has_trips, self.by_channel = dice.chance(0.15), dice.chance(0.3), dice.chance(0.3)

    def pad(self, axis: str) -> int:
        return 2 * self.reach[axis] if self.border == "padded" else 0

    def element(self, buffer: str, at: dict[str, str], channel: int | str) -> str:
        sides = {axis: f"({extent} * {self.step} + {self.pad(axis)})" for axis, extent in ("xw", "yh")}
        slow, fast = "xy" if self.is_turned else "yx"
        plane = "trip" if self.has_trips and buffer == "b" else "z"
        pixel = f"({plane} * {sides[slow]} + {at[slow]}) * {sides[fast]} + {at[fast]}"
        return f"{buffer}[({pixel}) * {self.channels} + {channel}]"

    def tap(self, offsets: dict[str, str], function: str, update: str) -> str:
        at, tests = {}, []
        for axis, extent in ("xw", "yh"):
            place = f"({axis} * {self.step} + {offsets[axis]} + {self.pad(axis) // 2})"
            at[axis] = f"min(max({place}, 0), {extent} - 1)" if self.border == "clamped" else place
            tests += [f"{place} >= 0 && {place} < {extent}"] * (self.border == "skipped")
        last = "channel" if self.by_channel else self.channels - 1
        loads = f"p = {self.element('a', at, 0)}, q = {self.element('a', at, last)}"
        loads += f", o = {self.element('b', at, 0)}"
        weighted = update.replace("WEIGHT", f"({offsets['x']} - 2 * {offsets['y']})")
        return f"if ({' && '.join(tests) or 'true'}) {{ int {loads}; int v = {function}; {weighted} }}"

    def source(self) -> str:
        dice = self.dice
        function = dice.pick(
            "(p * 77 + q * 150 + o * 29) >> 8",
            "abs(p - o) + abs(q - s) / 3",
            "(int)sqrtf((float)abs(p + q))",
            "p > o ? (p - o) / 3 : (q ^ s) & 63",
            "(p & 7) ? q / (p & 7) : o % 5 + p",
            "(p + q + o) / 3 + x",
            "(int)(((long long)p * q + o) % 1021)",
        )
        update = dice.pick(
            "sum += v;",
            "sum = sum * 3 + v;",
            "sum += v * WEIGHT; most = max(most, p);",
            "if (v > most) { most = v; sum += q; }",
            "most = min(most, v); sum ^= v + 1;",
        )
        if dice.chance(0.3):
            taps = list(product(*(range(-reach, reach + 1) for reach in self.reach.values())))
            taps = [tap for tap in taps if 0 in tap] if dice.chance(0.4) else taps
            window = [self.tap({"x": f"({i})", "y": f"({j})"}, function, update) for i, j in taps]
        else:
            window, offsets = [], {}
            for axis in dice.sample("xy", 2):
                reach, stride = self.reach[axis], dice.pick(1, 1, 1, 1, 1, 2)
                window.append(f"for (int d{axis} = {-reach}; d{axis} <= {reach}; d{axis} += {stride})")
                offsets[axis] = dice.pick(f"d{axis}", f"d{axis}", f"(-d{axis})")
            window.append(self.tap(offsets, function, update))
        if self.by_channel:
            first, step = dice.pick((0, 1), (0, 1), (1, 1), (0, 2))
            window = [f"for (int channel = {first}; channel < {self.channels}; channel += {step}) {{", *window, "}"]
        lines = ["int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"]
        lines += ["int z = blockIdx.z;", "if (x >= w || y >= h) return;", "unsigned sum = 0; int most = s;"]
        lines += ["for (int trip = 0; trip < pitch; ++trip) {", *window, "}"] if self.has_trips else window
        lines.append("out[(z * h + y) * w + x] = sum + most;")
        return definition(self.number, [self.type, self.type, "int", "int"], "int", "int", lines)

    def launches(self, count: int) -> list[str]:
        """The first is the sample."""
        dice, lines, size = Dice(f"launches of windows {self.number}"), [], SIZES[self.type]
        d = dice.pick(1, 1, 2)
        for index in range(count):
            w, h = (dice.pick(9, 24, 37, 48, 52, 72) if index else side for side in (80, 48))
            trips = dice.pick(0, 1, 3) if index else 37
            grid = [max(-(-w // BLOCK[0]) + (dice.pick(0, 0, 0, 1, -1) if index else 0), 1), -(-h // BLOCK[1]), d]
            plane = (w * self.step + self.pad("x")) * (h * self.step + self.pad("y")) * self.channels * size
            memory = [(0, 0, plane * d, size), (1, 0, plane * (max(trips, 1) if self.has_trips else d), size)]
            memory += [(2, 0, 4 * w * h * d, 4), (3, 0, 4, 4), (4, 0, 4 * BINS, 4)]
            integers = [w, h, d, trips, 1, 1, dice.pick(-3, 0, 5)]
            lines.append(as_line([(self.number, dice.getrandbits(31)), grid, (*BLOCK, 1), integers, *memory]))
        return lines
