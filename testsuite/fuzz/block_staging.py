"""Parts of random kernels that pass global data through shared memory."""

from __future__ import annotations

from itertools import product

from block_frame import BARRIER, Array, BlockFrame, Lines


def fill_all(frame: BlockFrame, tile: Array, rows: int, columns: int, top: str, left: str) -> Lines:
    """The block copies a rectangle of any size."""
    i, j, cells = frame.name("i"), frame.name("j"), rows * columns
    body = frame.fill(tile(i, j), f"{top} + (int){i}", f"{left} + (int){j}")
    split = frame.dice.pick(f"{j} = at % {columns}", f"{j} = at - {i} * {columns}")
    flat = [f"int {i} = at / {columns}, {split};", *body]
    trips = -(-cells // frame.threads)
    return frame.dice.pick(
        [
            f"for ({frame.index} {i} = ty; {i} < {rows}; {i} += {frame.rows}) {{",
            f"for ({frame.index} {j} = tx; {j} < {columns}; {j} += {frame.columns}) {{",
            *body,
            "}}",
        ],
        [f"for (int at = t; at < {cells}; at += {frame.threads}) {{", *flat, "}"],
        [
            f"for (int trip = 0; trip < {trips}; ++trip) {{",
            f"int at = {frame.dice.pick(f't + trip * {frame.threads}', f't * {trips} + trip')};",
            f"if (at < {cells}) {{",
            *flat,
            "}}",
        ],
    )


def fill_by_pieces(frame: BlockFrame, tile: Array, across: int, down: int) -> Lines:
    """Each thread loads its own cell, and those near an edge load the halo."""

    def pieces(thread: str, size: int, radius: int) -> list[tuple[str, int]]:
        far = frame.dice.pick((f"{thread} < {radius}", size), (f"{thread} >= {size - radius}", radius))
        return [("true", 0), *[(f"{thread} < {radius}", -radius), far] * (radius > 0)]

    lines = []
    for (high, dy), (wide, dx) in product(pieces("ty", frame.height, down), pieces("tx", frame.width, across)):
        body = frame.fill(tile(f"ty + {down + dy}", f"tx + {across + dx}"), f"y + {dy}", f"x + {dx}")
        lines += [f"if ({high} && {wide}) {{", *body, "}"]
    return lines


def window(frame: BlockFrame) -> Lines:
    dice, across = frame.dice, frame.dice.pick(1, 1, 2)
    down = across if frame.height > 1 and dice.chance(0.7) else 0
    if frame.apron:
        across, down = 1, int(frame.height > 1)
        tile = frame.array(frame.height, frame.width)
        lines = frame.fill(tile("ty", "tx"), f"y - {down}", "x - 1")
    else:
        rows, columns = frame.height + 2 * down, frame.width + 2 * across
        tile = frame.array(rows, columns)
        whole = fill_all(frame, tile, rows, columns, f"y0 - {down}", f"x0 - {across}")
        lines = dice.pick(whole, whole, fill_by_pieces(frame, tile, across, down))
    taps = dice.pick(
        [
            f"for (int dy = -{down}; dy <= {down}; ++dy)",
            f"for (int dx = -{across}; dx <= {across}; ++dx)",
            frame.add(f"{tile(f'ty + {down} + dy', f'tx + {across} + dx')} * (dx + 2 * dy + 9)"),
        ],
        [frame.add(tile(f"ty + {dice.randint(0, 2 * down)}", f"tx + {dice.randint(0, 2 * across)}")) for _ in "abc"],
    )
    return [*lines, BARRIER, f"if (tx < {frame.step[0]} && ty < {frame.step[1]}) {{", *taps, "}"]


def product_in_tiles(frame: BlockFrame) -> Lines:
    """A loop over tiles along a row. Cells beyond its end are padded, left alone, or never read."""
    if frame.width > 32:  # A square of that side may not fit in shared memory.
        return window(frame)
    dice, length = frame.dice, frame.width
    first, second = frame.array(frame.height, length), frame.array(length, frame.width)
    tile = frame.name("tile")
    header, start = dice.pick(
        (f"int {tile} = 0; {tile} < (w + {length - 1}) / {length}; ++{tile}", f"{tile} * {length}"),
        (f"{frame.index} {tile} = 0; {tile} < w; {tile} += {length}", f"(int){tile}"),
        (f"int {tile} = y0 * w; {tile} < y0 * w + w; {tile} += {length}", f"({tile} - y0 * w)"),
        (f"int {tile} = 0; {tile} < s; ++{tile}", f"{tile} * {length}"),
    )
    fill = frame.fill(first("ty", "tx"), "y", f"{start} + tx")
    before: Lines = []
    inner, is_padded = f"for (int k = 0; k < {length}; ++k)", dice.chance(0.6)
    if not is_padded:
        fill = [f"if ({start} + (int)tx < w) {{", *fill, "}"]
        before = [f"{first('ty', 'tx')} = 1;"] * dice.chance(0.5)
    if not is_padded and not (before and dice.chance(0.5)):
        inner = dice.pick(f"{inner} if ({start} + k < w)", f"for (int k = 0; k < min({length}, w - {start}); ++k)")
    factor = dice.pick(second("k", "tx"), second("k", "tx"), "tx", first("0", "k"))
    fill += fill_all(frame, second, length, frame.width, start, "x0")
    term = frame.add(f"{first('ty', 'k')} * ({frame.kind})({factor}) / 64")
    return [*before, f"for ({header}) {{", *fill, BARRIER, f"{inner} {term}", BARRIER, "}"]


def permutation(frame: BlockFrame) -> Lines:
    dice, tile = frame.dice, frame.array(frame.height, frame.width)
    is_square = frame.width == frame.height
    row, column = dice.pick(
        ("tx", "ty") if is_square else (f"t % {frame.height}", f"t / {frame.height}"),
        ("ty", f"{frame.width - 1} - tx"),
        (f"(ty + 1) % {frame.height}", "tx ^ (tx > 1 ? 0 : 1)"),
        ("0", f"(unsigned)(int){frame.own_value()} % {frame.width}"),
        ("ty", "max((int)tx - 1, 0)"),
    )
    top, left = dice.pick(("y", "x"), ("x0 + ty", "y0 + tx"))
    return [*frame.fill(tile("ty", "tx"), top, left), BARRIER, frame.add(tile(row, column))]


def scatter(frame: BlockFrame) -> Lines:
    """Stores in arbitrary patterns, which overwrite each other and are kept only if their threads do not meet."""
    dice, size = frame.dice, 3 * frame.threads
    tile = frame.array(1, size)
    lines = [*fill_all(frame, tile, 1, size, "y0", "x0"), BARRIER]

    def pattern() -> str:
        strides = (-2, -1, 0, 1, 1, 2, 3, frame.width, frame.width + 1, frame.height, frame.threads)
        return f"{dice.randrange(size)} + " + " + ".join(f"{dice.choice(strides)} * {name}" for name in ("u", "v", "k"))

    def guard() -> str:
        return dice.pick("1", "1", f"u < {dice.randint(1, 6)}", f"v >= {dice.randint(0, 2)}", "u + v == 2", "k != u")

    def cells(index: str, test: str, trips: int) -> list[tuple[int, tuple[int, int]]]:
        code = compile(f"({index}) if {test} else None", "pattern", "eval")
        points = product(range(frame.width), range(frame.height), range(trips))
        found = [(eval(code, {"u": u, "v": v, "k": k}), (u, v)) for u, v, k in points]
        return [(cell, thread) for cell, thread in found if cell is not None]

    for _ in range(dice.pick(1, 1, 2, 3)):
        owners: dict[int, tuple[int, int]] = {}
        trips, wanted = dice.pick(1, 1, 2, 3), dice.pick(1, 1, 2)
        stores: list[Lines] = []
        for _ in range(60):
            index, test, claimed = pattern(), guard(), dict(owners)
            made = cells(index, test, trips)
            if len(stores) < wanted and all(0 <= at < size and claimed.setdefault(at, by) == by for at, by in made):
                owners, test = claimed, test + dice.pick("", "", " && x < w", " && s > 0")
                stores.append([f"if ({test}) {{", *frame.fill(tile(0, index), "y + k", "x - k"), "}"])
        body = [line for store in stores for line in store]
        lines += [f"for (int k = 0; k < {trips}; ++k) {{", "int u = tx, v = ty;", *body, "}", BARRIER]
    for index, test, trips in [(pattern(), guard(), dice.pick(1, 2, 4)) for _ in range(12)][: dice.pick(4, 12)]:
        if all(0 <= at < size for at, _ in cells(index, test, trips)):
            read = f"if ({test}) {frame.add(tile(0, index))}"
            lines += [f"for (int k = 0; k < {trips}; ++k) {{", "int u = tx, v = ty;", read, "}"]
    return [*lines, frame.add(tile(0, dice.pick("t", "3 * t + 1", f"{size - 1} - t")))]
