"""Random kernels with barriers, shared arrays and shuffles. They have no races, and read no unwritten cell."""

from __future__ import annotations

from block_exchanges import own_cells, relaxation, scan, shuffles, table, through_global, tree
from block_frame import BARRIER, BlockFrame, Lines
from block_staging import permutation, product_in_tiles, scatter, window
from frame import Dice
from kernel import BINS, definition
from launches import as_line

STAGING = [window, window, window, product_in_tiles, product_in_tiles, permutation, scatter, scatter, own_cells]
EXCHANGES = [tree, tree, scan, scan, shuffles, relaxation, own_cells, through_global, table]
ELEMENT_BYTES = 4


class BlockKernel:
    """The number decides everything."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.frame = frame = BlockFrame(Dice(f"blocks {number}"))
        dice = frame.dice
        kinds = dice.pick(STAGING, STAGING, EXCHANGES, STAGING + EXCHANGES)
        body = [line for _ in range(dice.pick(1, 1, 1, 2)) for line in self.repeated(dice.choice(kinds)(frame))]
        owns = "x < w && y < h" + f" && tx < {frame.step[0]} && ty < {frame.step[1]}" * bool(frame.apron)
        ending = dice.pick(
            *["out[y * w + x] = total;"] * 3,
            "out[x * h + y] += total;",
            "atomicAdd(counts, (int)total);",
            f"atomicAdd(&counts[x / 5 % {BINS}], (int)total);",
        )
        leave = dice.pick(*[list[str]()] * 5, ["if (x0 >= w) return;"])
        self.lines = [*frame.lines, *leave, *body, f"if ({owns}) {ending}"]

    def repeated(self, part: Lines) -> Lines:
        headers = [f"for (int again = 0; again < {trips}; ++again)" for trips in ("2", "r")] + ["if (s > 0)"]
        header = self.frame.dice.pick(*headers, *[""] * 12)
        return [f"{header} {{", *part, *[BARRIER] * bool(header), "}"]

    def source(self) -> str:
        frame = self.frame
        text = definition(self.number, [frame.kind] * 4, "int", "int", self.lines, frame.pooled * ELEMENT_BYTES)
        # That is what a block of cooperative groups waits with.
        return text.replace(BARRIER, "__barrier_sync(0);") if self.number % 4 == 3 else text

    def launches(self, count: int) -> list[str]:
        """The first is the sample."""
        dice, frame, lines = Dice(f"launches of blocks {self.number}"), self.frame, []
        radius = dice.pick(1, 2, 3)
        for index in range(count):
            width = frame.step[0] * dice.randint(2, 5) + dice.pick(0, 0, 1, -3, 3)
            height = frame.step[1] * dice.randint(2, 5) + dice.pick(0, 0, 1, -1)
            if index and dice.chance(0.15):
                width, height = dice.randint(1, width), dice.randint(1, height)
            sizes = zip((width, height), frame.step, strict=True)
            grid = [max(-(-size // step) + dice.pick(0, 0, 0, 0, 1, -1), 1) for size, step in sizes]
            integers = [width, height, 1, width, dice.pick(radius, radius, radius, 0), 1, dice.pick(-1, 0, 1, 2, 3, 5)]
            element = -ELEMENT_BYTES if frame.kind == "float" else ELEMENT_BYTES
            size = width * height * ELEMENT_BYTES
            buffers = [(number, dice.pick(0, 0, 0, 0, ELEMENT_BYTES), size, element) for number in range(4)]
            buffers[1] = dice.pick(buffers[1], buffers[1], buffers[0])
            groups = [(self.number, dice.getrandbits(31)), (*grid, 1), (frame.width, frame.height, 1), integers]
            memory = [*buffers, (4, 0, 4 * BINS, 4)]
            lines.append(as_line([*groups, *memory]))
        return lines
