"""Random launches under which a kernel stays in bounds and free of races."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from math import prod

from frame import Dice
from kernel import BINS, Kernel
from values import BUFFERS, ELEMENTS

# The widths, heights and depths to choose from, for kernels of each rank.
SIZES = {
    1: [(64, 96, 128, 131, 256, 257, 400), (1,), (1,)],
    2: [(16, 32, 32, 35, 48, 64, 64, 70), (8, 12, 13, 16, 19), (1,)],
    3: [(16, 16, 19, 32), (8, 9), (8, 9)],
}


@dataclass(frozen=True)
class Buffer:
    allocation: int
    offset: int
    size: int
    element: int


@dataclass(frozen=True)
class Choices:
    extents: tuple[int, ...]
    padding: int
    radius: int
    channels: int
    # The argument s, on which no access relies to stay in bounds.
    scalar: int
    block: tuple[int, ...]
    # Blocks beyond those that cover the extents; -1 truncates.
    spare_blocks: int
    # In elements.
    offsets: tuple[int, ...]
    overlap: str


def choose(kernel: Kernel, dice: Dice) -> Choices:
    frame = kernel.frame
    rank = 1 if frame.shape.startswith("flat") or frame.shape == "rows" else frame.rank
    block = [frame.fixed_block or dice.pick(4, 8, 8, 16, 16, 5, 32), dice.pick(1, 2, 3, 4, 4), dice.pick(1, 2, 4)]
    if frame.shape == "serial":
        rank = max(rank - 1, 1)
    if frame.shape == "rows":
        block[0] = dice.pick(16, 32, 64) if frame.rank > 1 else 1
    return Choices(
        extents=tuple(dice.choice(sizes) for sizes in SIZES[frame.rank]),
        padding=dice.pick(0, 0, 16, 16, 3),
        radius=dice.pick(0, 1, 1, 2, 2, 3),
        channels=dice.pick(1, 2, 3, 4, 8),
        scalar=dice.pick(-9, -2, -1, 0, 0, 1, 1, 2, 3, 5, 8, 20),
        block=tuple(block[:rank] + [1] * (3 - rank)),
        spare_blocks=dice.pick(0, 0, 0, 0, 1, -1),
        offsets=tuple(dice.pick(*[0] * 12, 1, 2, 3, 4) for _ in BUFFERS),
        overlap=dice.pick(*["none"] * 5, "adjacent", "a=b", "a=out", "a=out", "b=out", "out=aux", "a=aux"),
    )


def vary(kernel: Kernel, sample: Choices, dice: Dice) -> Choices:
    """Changes only some choices, so that the launcher's checks often still pass."""
    other = choose(kernel, dice)
    resized = tuple(
        max(4, dice.pick(size, new, size + dice.randint(-5, 5), size + 16 * (axis == 0), dice.randint(4, size)))
        if axis < kernel.frame.rank
        else 1
        for axis, (size, new) in enumerate(zip(sample.extents, other.extents, strict=True))
    )
    changes = {name: getattr(other, name) for name in vars(other) if dice.chance(0.4 if name == "overlap" else 0.2)}
    return replace(sample, **{**changes, "extents": resized if dice.chance(0.7) else sample.extents})


def geometry(kernel: Kernel, choices: Choices, dice: Dice) -> tuple[list[int], list[int]]:
    frame, block, threads = kernel.frame, list(choices.block), [1, 1, 1]
    if frame.shape == "rows":
        rows = choices.extents[1 : frame.rank] or choices.extents[:1]
        return [*(size + choices.spare_blocks for size in rows), 1, 1][:3], block
    if frame.shape.startswith("flat"):
        threads[0] = prod(choices.extents)
    elif frame.shape == "serial" and frame.rank > 1:
        threads[:2] = choices.extents[1:]
    else:
        for axis, dimension in enumerate(frame.dimensions):
            threads[dimension] = choices.extents[axis]
    grid = [1, 1, 1]
    for dimension, count in enumerate(threads):
        if count == 1:
            continue
        if frame.guard == "none":
            block[dimension] = min(block[dimension], count)
            grid[dimension] = count // block[dimension]
        elif "strided" in frame.shape:
            grid[dimension] = dice.pick(1, 2, 3, 7)
        else:
            grid[dimension] = max(1, -(-count // block[dimension]) + choices.spare_blocks)
    return grid, block


def may_coincide(kernel: Kernel, first: str, second: str) -> bool:
    values = kernel.values
    if values.element_type(first) != values.element_type(second):
        return False
    return second == "b" or (values.layouts[first] == values.layouts[second] and first not in values.shared)


def buffers(kernel: Kernel, choices: Choices, cells: int) -> list[Buffer]:
    values, placed, end = kernel.values, {}, 0
    channels = int(values.channels) if values.channels.isdigit() else choices.channels
    for number, name in enumerate(BUFFERS):
        element = ELEMENTS[values.types[name]]
        unit = abs(element) * (channels if name in values.vectors else 1)
        size = cells * channels * abs(element)
        if choices.overlap == "adjacent":
            placed[name] = Buffer(0, -(-end // unit) * unit, size, element)
            end = placed[name].offset + size
        else:
            placed[name] = Buffer(number, choices.offsets[number] * unit, size, element)
    first, _, second = choices.overlap.partition("=")
    if second and may_coincide(kernel, first, second):
        placed[second] = placed[first]
    return [*placed.values(), Buffer(len(BUFFERS), 0, 4 * BINS, 4)]


def as_line(groups: Sequence[Sequence[int]]) -> str:
    """As launch.h reads it."""
    return "  ".join(" ".join(map(str, group)) for group in groups) + "\n"


def line(kernel: Kernel, choices: Choices, dice: Dice) -> str:
    width, height, depth = choices.extents
    pitch = width + choices.padding * (kernel.values.pitch == "pitch")
    grid, block = geometry(kernel, choices, dice)
    integers = [*choices.extents, pitch, choices.radius, choices.channels, choices.scalar]
    memory = [astuple(buffer) for buffer in buffers(kernel, choices, pitch * height * depth)]
    return as_line([(kernel.number, dice.getrandbits(31)), grid, block, integers, *memory])


def launches(kernel: Kernel, count: int) -> list[str]:
    """The first is the sample for which the kernel is rewritten."""
    dice = Dice(f"launches of {kernel.number}")
    sample = choose(kernel, dice)
    return [line(kernel, vary(kernel, sample, dice) if index else sample, dice) for index in range(count)]
