"""Parts of random kernels whose threads compute in shared memory, or pass values by shuffles."""

from __future__ import annotations

from block_frame import BARRIER, BlockFrame, Lines


def own_cells(frame: BlockFrame) -> Lines:
    """Each thread works in a row of its own, and may then look at another's."""
    dice, count = frame.dice, frame.dice.pick(1, 3, 5)
    tile = frame.array(frame.threads, count)
    lines = [f"for (int k = 0; k < {count}; ++k) {{", *frame.fill(tile("t", "k"), "y", "x + k"), "}"]
    best = frame.name("best")
    lines += dice.pick(
        [f"{tile('t', 0)} += {tile('t', count - 1)};"],
        [f"{tile('t', f'(unsigned)(int){frame.own_value()} % {count}')} *= 3;"],
        [
            f"int {best} = 0;",
            f"for (int k = 1; k < {count}; ++k) if ({tile('t', 'k')} < {tile('t', best)}) {best} = k;",
            f"{tile('t', best)} = {tile('t', 0)};",
        ],
    )
    owner = dice.pick("t", "t", "t", "t / 2", "tx")
    lines += [BARRIER] * (owner != "t" or dice.chance(0.3))
    return [*lines, f"for (int k = 0; k < {count}; ++k) {frame.add(tile(owner, 'k'))}"]


def combination(frame: BlockFrame, left: str, right: str) -> str:
    return frame.dice.pick(*[f"{left} + {right}"] * 4, f"max({left}, {right})", f"{left} / 2 - {right}")


def tree(frame: BlockFrame) -> Lines:
    dice = frame.dice
    by_rows = frame.height > 1 and frame.width >= 32 and dice.chance(0.7)
    rows, cells, row, t = (frame.height, frame.width, "ty", "tx") if by_rows else (1, frame.threads, "0", "t")
    tile, count = frame.array(rows, cells), 1 << cells.bit_length() - 1
    header, test = dice.pick(
        (f"int gap = {count} / 2; gap > 0; gap >>= 1", f"{t} < gap"),
        (f"int gap = 1; gap < {count}; gap *= 2", f"{t} % (2 * gap) == 0 && {t} < {count}"),
    )
    update = f"if ({test}) {tile(row, t)} = {combination(frame, tile(row, t), tile(row, f'{t} + gap'))};"
    rounds = dice.pick(
        [f"for ({header}) {{", BARRIER, update, "}"], [BARRIER, f"for ({header}) {{", update, BARRIER, "}"]
    )
    result = frame.add(tile(row, dice.pick("0", "0", "0", "0", "1", t)))
    if dice.chance(0.3):
        own, takes_part = tile(row, t), f"{t} < {count}"
        both = f"{takes_part} ? {combination(frame, own, tile(row, f'{t} ^ gap'))} : 0"
        rounds = [f"for ({header}) {{", BARRIER, f"{frame.kind} both = {both};", BARRIER]
        rounds += [f"if ({takes_part}) {own} = both;", "}"]
        result = frame.add(tile(row, dice.pick(t, t, f"{t} / 2", "0")))
    return [f"{tile(row, t)} = {frame.own_value()};", *rounds, BARRIER, result]


def scan(frame: BlockFrame) -> Lines:
    dice, count = frame.dice, frame.threads
    if count & (count - 1) == 0 and dice.chance(0.3):
        return sweeps(frame)
    tile = frame.array(1, count)
    own, last = tile(0, "t"), dice.pick(count, count, count, count // 2)
    update = dice.pick(f"{own} += left;", f"if (t >= gap) {own} = {combination(frame, own, 'left')};")
    body = [f"{frame.kind} left = t >= gap ? {tile(0, 't - gap')} : 0;", BARRIER, update, BARRIER]
    lines = [f"{own} = {frame.own_value()};", BARRIER, f"for (int gap = 1; gap < {last}; gap *= 2) {{", *body, "}"]
    return [*lines, frame.add(dice.pick(own, own, f"{own} - {tile(0, count - 1)}"))]


def sweeps(frame: BlockFrame) -> Lines:
    """An exclusive scan of two cells a thread, up a tree and down again."""
    count = 2 * frame.threads
    tile = frame.array(1, count)
    low, high = tile(0, "gap * (2 * t + 1) - 1"), tile(0, "gap * (2 * t + 2) - 1")
    has_work = f"if (t < {count} / (2 * gap))"
    return [
        *[f"{tile(0, at)} = {frame.own_value()};" for at in ("2 * t", "2 * t + 1")],
        *[f"for (int gap = 1; gap < {count}; gap *= 2) {{", BARRIER, f"{has_work} {high} += {low};", "}"],
        f"if (t == 0) {tile(0, count - 1)} = {frame.dice.pick(0, 0, 0, 1)};",
        *[f"for (int gap = {count // 2}; gap > 0; gap /= 2) {{", BARRIER],
        f"{has_work} {{ {frame.kind} moved = {low}; {low} = {high}; {high} += moved; }}",
        *["}", BARRIER, frame.add(f"{tile(0, 't')} + {tile(0, f't + {frame.threads}')}")],
    ]


def shuffles(frame: BlockFrame) -> Lines:
    if frame.threads % 32:
        return relaxation(frame)
    dice, value, tile = frame.dice, frame.name("value"), frame.array(1, frame.threads // 32)
    moved = f"__shfl_{dice.pick('down', 'up', 'xor')}_sync(0xffffffff, {value}, gap)"
    lines = [
        f"{frame.kind} {value} = {frame.own_value()};",
        f"for (int gap = 16; gap > 0; gap /= 2) {value} += {moved};",
    ]
    lines += [f"if (t % 32 == 0) {tile(0, 't / 32')} = {value};", BARRIER]
    return [*lines, frame.add(f"{value} + {tile(0, f't % {frame.threads // 32}')}")]


def relaxation(frame: BlockFrame) -> Lines:
    """Steps in shared memory, with a thread's state carried from one to the next."""
    dice, tile, kept = frame.dice, frame.array(frame.height, frame.width), frame.name("kept")
    own, beside = tile("ty", "tx"), tile(f"(ty + 1) % {frame.height}", "max((int)tx - 1, 0)")
    step = [f"{kept}[step & 1] = ({own} + {beside} + {kept}[0]) / 3;", BARRIER]
    step += dice.pick(
        [], [], ["if (step == s) break;"], [f"if ({tile(0, 0)} > 0) {{", BARRIER, "total += 1;", "}", BARRIER]
    )
    step += [f"{own} = {kept}[step & 1];", BARRIER]
    lines = [f"{frame.kind} {kept}[2] = {{1, 2}};", f"{own} = {frame.own_value()};", BARRIER]
    return [*lines, f"for (int step = 0; step < {dice.pick(3, 'r')}; ++step) {{", *step, "}", frame.add(beside)]


def table(frame: BlockFrame) -> Lines:
    """The block copies a stretch of an input. A thread may use the cells that it copied itself at once."""
    dice, count = frame.dice, frame.dice.pick(4, 8, 12, 6)
    tile = frame.array(1, count)
    step = dice.pick(frame.threads, frame.threads, f"{frame.columns} * {frame.rows}")
    fill = f"for ({frame.index} k = t; k < {count}; k += {step}) {tile(0, 'k')} = a[k + {dice.pick(0, 0, 1)}];"
    own = dice.pick([], [f"if (t < {count}) {frame.add(tile(0, 't'))}"])
    return [f"if (w * h > {count}) {{", fill, *own, BARRIER, frame.add(tile(0, f"(t + 1) % {count}")), "}"]


def through_global(frame: BlockFrame) -> Lines:
    """The barrier orders nothing but global memory."""
    owns = f"x < w && y < h && tx < {frame.step[0]} && ty < {frame.step[1]}"
    return [f"if ({owns}) aux[y * w + x] = total + x;", BARRIER, f"if ({owns}) {frame.add('aux[y0 * w + x0]')}"]
