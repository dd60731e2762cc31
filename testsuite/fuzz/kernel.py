"""Random kernels that have no races, so that any order of their threads gives the same bytes."""

from __future__ import annotations

from collections.abc import Callable

from frame import EXTENTS, POSITIONS, Dice, Frame
from values import BUFFERS, COMMON_TYPES, ELEMENTS, Scope, Values

BINS = 256
MOST_TRIPS = 50
PRELUDE = """#include "harness.h"

__constant__ float taps[7] = {1, -2, 3.5f, 4, 0, 6, 0.1f};
__device__ short bias[8] = {3, -1, 4, 1, -5, 9, 2, 6};

__device__ int bounded(int at, int extent) {
  if (at < 0) at = 0;
  if (at >= extent) at = extent - 1;
  return at;
}
__device__ int mirror(int at, int extent) {
  if (at < 0) return -at;
  return at < extent ? at : 2 * extent - 2 - at;
}
"""
Lines = list[str]


def definition(number: int, elements: list[str], size: str, scalar: str, lines: Lines, shared_bytes: int = 0) -> str:
    """A kernel with these types of parameters, and the function that launches it."""
    types = [f"{'const ' * (name in 'ab')}{kind} *" for name, kind in zip(BUFFERS, elements, strict=True)]
    types.append("unsigned *")
    pointers = [kind + name for kind, name in zip(types, [*BUFFERS, "counts"], strict=True)]
    sizes = [f"{size} {name}" for name in [*EXTENTS, "pitch"]] + ["int r", "int channels", f"{scalar} s"]
    text, depth = f"__global__ void k{number}({', '.join(pointers + sizes)}) {{\n", 1
    for line in lines:
        text += "  " * (depth - line.startswith("}")) + line + "\n"
        depth += line.count("{") - line.count("}")
    arguments = [f"({kind})m[{i}]" for i, kind in enumerate(types)] + [f"n[{i}]" for i in range(7)]
    launch = f"k{number}<<<grid, block, {shared_bytes}>>>({', '.join(arguments)});"
    # The front end does not see the first launch, and so leaves it alone.
    return f"""{text}}}
void run{number}(dim3 grid, dim3 block, const fuzz::Memory &m, const long *n, bool original) {{
#ifdef WITH_ORIGINALS
  if (original) {launch}
#endif
  if (!original) {launch}
}}
"""


class Kernel:
    """The number decides everything."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.dice = dice = Dice(number)
        self.frame = Frame(dice)
        self.values = Values(dice, self.frame)
        # Atomics of one group commute.
        self.atomics = dice.pick(["Add"], ["Add"], ["Add", "Sub"], ["Max"], ["Min"], ["Or"], ["And"], ["Xor"])
        self.counts = dice.pick("counts", "counts", "((int *)counts)")
        self.names = 0
        scope = Scope(variables=["received"] * self.frame.cooperates)
        if dice.chance(0.4):
            body = dice.pick(self.reduce, self.reduce, self.sort, self.curve, self.dot, self.dot, self.tally)(scope, 0)
        else:
            body = self.statements(scope, dice.pick(0, 1, 1, 1, 2, 2, 3), 2)
        ending = dice.pick(*[self.store] * 6, self.each_channel, self.each_channel, self.count)
        self.lines = [*self.frame.lines, *body, *ending(scope, 0), *["}"] * self.frame.open_braces]

    def source(self) -> str:
        types = [self.values.element_type(name) for name in BUFFERS]
        return definition(self.number, types, self.frame.size_type, self.frame.scalar_type, self.lines)

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def statements(self, scope: Scope, count: int, depth: int) -> Lines:
        kinds: list[Callable[[Scope, int], Lines]] = [self.declare, self.assign, self.store, self.store]
        kinds += [self.assign_both] * self.dice.chance(0.5)
        kinds += [self.count] * self.dice.chance(0.3) + [self.leave] * scope.can_break
        if depth > 0:
            kinds += [self.branch, self.branch, self.each_channel]
        if depth > 0 and scope.trips < 8:
            kinds += [*[self.reduce] * 4, self.loop, self.loop, self.dot, self.sort, self.table, self.search]
            kinds += [self.curve, self.walk, self.tally, self.dot]
        return [line for _ in range(count) for line in self.dice.choice(kinds)(scope, depth - 1)]

    def block(self, scope: Scope, depth: int) -> Lines:
        return self.statements(scope.inner(), self.dice.pick(1, 1, 2, 3), depth)

    def declare(self, scope: Scope, _depth: int) -> Lines:
        name, value = self.name("v"), self.values.value(scope)
        scope.variables.append(name)
        return [f"{self.dice.pick('int', 'auto', *COMMON_TYPES)} {name} = {value};"]

    def assign_both(self, scope: Scope, _depth: int) -> Lines:
        """Integers that branches set from each other and from positions."""
        dice, names = self.dice, [self.name("p"), self.name("p")]
        lines = [f"int {name} = {self.values.position(scope)} % 999;" for name in names]
        scope.variables += names

        def arm() -> Lines:
            sources = [*names, f"{names[0]} + 1", f"{names[1]} - {names[0]}", self.values.position(scope)]
            return [f"{dice.choice(names)} = {dice.choice(sources)};" for _ in range(dice.pick(0, 1, 2, 3))]

        test = dice.pick(self.values.condition(scope), f"{names[0]} < {names[1]}", f"{names[0]} > 3")
        return [*lines, f"if ({test}) {{", *arm(), "} else {", *arm(), "}"]

    def assign(self, scope: Scope, depth: int) -> Lines:
        if not scope.variables:
            return self.declare(scope, depth)
        value = self.dice.pick(self.values.value(scope, 1), self.values.value(scope, 1), "1", "r")
        return [f"{self.dice.choice(scope.variables)} {self.dice.pick('=', '+=', '+=', '-=')} {value};"]

    def store(self, scope: Scope, _depth: int) -> Lines:
        value = self.values.value(scope, self.dice.pick(0, 1, 2))
        if scope.variables:
            value = self.dice.pick(scope.variables[-1], f"{scope.variables[-1]} + {value}", " + ".join(scope.variables))
        target = self.values.own(self.dice.pick("out", "out", "out", "aux"), scope)
        again = [f"{target} {self.dice.pick('+=', '*=')} {self.dice.pick('r', 's', 0, 1)};"] * self.dice.chance(0.08)
        return [f"{target} {self.dice.pick('=', '=', '=', '+=')} {value};", *again]

    def count(self, scope: Scope, _depth: int) -> Lines:
        value = f"(int){self.values.value(scope, self.dice.pick(0, 0, 1))}"
        slot = self.dice.pick("0", "r", f"(unsigned char){value}", f"{value} & 63", f"(unsigned){value} % w % {BINS}")
        amount = self.dice.pick("1", "1", f"(int){self.values.leaf(scope)}")
        test = self.dice.pick("", "", f"if ({self.values.condition(scope)}) ")
        return [f"{test}atomic{self.dice.choice(self.atomics)}(&{self.counts}[{slot}], {amount});"]

    def leave(self, scope: Scope, _depth: int) -> Lines:
        return [f"if ({self.values.condition(scope)}) {self.dice.pick('break', 'continue', 'continue')};"]

    def branch(self, scope: Scope, depth: int) -> Lines:
        lines = [f"if ({self.values.condition(scope)}) {{", *self.block(scope, depth)]
        if self.dice.chance(0.1) and not self.frame.in_loop:
            lines.append("return;")
        return [*lines, *(["} else {", *self.block(scope, depth)] if self.dice.chance(0.5) else []), "}"]

    def each_channel(self, scope: Scope, depth: int) -> Lines:
        """A loop within the thread's own cells, whose trips may depend on each other."""
        count, name = self.values.channels, self.name("c")
        inner = scope.inner(4 if count in ("8", "12") else 2)
        header, others = self.dice.pick(
            *[(f"int {name} = 0; {name} < {count}; ++{name}", list[str]())] * 2,
            (f"int {name} = 0; {name} < {count}; ++{name}", [f"{count} - 1 - {name}", "0", f"({name} + 1) % {count}"]),
            (f"int {name} = 1; {name} < {count}; ++{name}", [f"{name} - 1"]),
            (f"int {name} = 0; {name} + 1 < {count}; {name} += 2", [f"{name} + 1"]),
            (f"int {name} = {count} - 2; {name} >= 0; --{name}", [f"{name} + 1"]),
        )
        inner.channels = [name, name, *others, *others, *scope.channels[:1]]
        inner.counters.append(name)
        body = self.statements(inner, self.dice.pick(0, 1), depth)
        if self.dice.chance(0.4):
            terms = [self.values.own(buffer, inner) for buffer in ("out", self.dice.pick("out", "aux"), "a")]
            body.append(f"{terms[0]} = {terms[1]} / 2 + {terms[2]};")
        else:
            body += self.store(inner, 0)
        return [f"for ({header}) {{", *body, "}"]

    def window(self, scope: Scope) -> tuple[Lines, Scope]:
        """The headers of loops over neighbours, each with one open brace."""
        dice, radius = self.dice, self.frame.radius
        axes = [axis for axis in reversed(range(self.frame.rank)) if dice.chance(0.75)] or [0]
        side = 2 * (2 if radius == "r" else int(radius)) + 1
        while len(axes) > 1 and scope.trips * side ** len(axes) > MOST_TRIPS:
            axes.remove(dice.choice(axes))
        inner, headers = scope.inner(side ** len(axes)), []
        if len(axes) == 2 and dice.chance(0.1):
            name, width = self.name("t"), f"(2 * {radius} + 1)"
            inner.offsets |= {axes[0]: f"{name} / {width} - {radius}", axes[1]: f"{name} % {width} - {radius}"}
            return [f"for (int {name} = 0; {name} < {width} * {width}; ++{name}) {{"], inner
        for axis in dice.pick(axes, axes, axes, axes[::-1]):
            name, at = self.name("j"), f"(int){POSITIONS[axis]}"
            header, inner.offsets[axis] = dice.pick(
                *[(f"int {name} = -{radius}; {name} <= {radius}; ++{name}", name)] * 4,
                (f"int {name} = {radius}; {name} >= -{radius}; --{name}", name),
                (f"int {name} = -{radius}; {name} <= {radius}; {name} += 2", name),
                (f"int {name} = 0; {name} < 2 * {radius} + 1; ++{name}", f"{name} - {radius}"),
                (f"unsigned {name} = 0; {name} <= {radius}; {name}++", f"(int){name}"),
                (f"int {name} = {at} - {radius}; {name} <= {at} + {radius}; ++{name}", f"{name} - {at}"),
            )
            inner.counters.append(name)
            if dice.chance(0.12):
                start, test, step = header.split(";")
                extra = dice.pick(f"{name} <= {at}", f"{at} + {name} < {EXTENTS[axis]}", f"{name} < s", f"{name} > -s")
                header = f"{start};{test} && {extra};{step}"
            headers.append(f"for ({header}) {{")
        return headers, inner

    def accumulate(self, total: str, term: str) -> str:
        order = self.dice.pick("<", ">")
        return self.dice.pick(
            *[f"{total} += {term};"] * 3,
            f"{total} = {self.dice.pick('min', 'max')}((int){total}, (int){term});",
            f"{total} = {total} * 0.5f + {term};",
            f"if ({term} {order} 100) {total} += 1;",
            f"{total} = {self.dice.pick('min', 'max')}((int){total}, (int){term});",
            f"if ({term} {order} {total}) {total} = {term};",
            f"{total} = {term} {order} {total} ? {term} : {total};",
        )

    def accumulator(self, scope: Scope) -> tuple[str, Lines]:
        """A new variable or an element of the output, and the code that starts it."""
        start = self.dice.pick("0", "0", "255", self.values.own("a", scope))
        if self.dice.chance(0.25):
            total = self.values.own(self.dice.pick("out", "out", "aux"), scope)
            return total, self.dice.pick([], [f"{total} = {start};"])
        total = self.name("total")
        scope.variables.append(total)
        return total, [f"{self.dice.pick('int', 'float', self.values.types['a'])} {total} = {start};"]

    def reduce(self, scope: Scope, depth: int) -> Lines:
        headers, inner = self.window(scope)
        total, lines = self.accumulator(scope)
        before = [self.skip_taps(inner)] if self.dice.chance(0.25) else []
        if self.dice.chance(0.12):
            before += self.fold_to_centre(inner)
        load, test = self.values.tap("a", inner)
        term = self.dice.pick(load, load, load, f"({load} * {self.values.position(inner)})")
        body = [self.accumulate(total, term)]
        if self.dice.chance(0.2):
            taps = self.name("taps")
            lines.append(f"int {taps} = 0;")
            body.append(f"++{taps};")
            scope.variables.append(taps)
        if test:
            body = self.dice.pick([f"if ({test}) {{", *body, "}"], [f"if (!({test})) continue;", *body])
        extra = self.block(inner, depth) if self.dice.chance(0.15) else []
        return [*lines, *headers, *before, *extra, *body, *["}"] * len(headers)]

    def skip_taps(self, scope: Scope) -> str:
        offsets = [f"({offset})" for offset in scope.offsets.values()]
        test = self.dice.pick(
            " && ".join(f"{offset} == 0" for offset in offsets),
            " + ".join(f"{offset} * {offset}" for offset in offsets) + f" > {self.dice.pick(1, 'r * r', 's')}",
            f"(int)x + {offsets[-1]} < 0",
            self.values.condition(scope),
        )
        return f"if ({test}) {self.dice.pick('continue', 'continue', 'break')};"

    def fold_to_centre(self, scope: Scope) -> Lines:
        axes = range(self.frame.rank)
        scope.folded = at = [self.name("u") for _ in axes]
        outside = " || ".join(f"{at[i]} < 0 || {at[i]} >= (int){EXTENTS[i]}" for i in axes)
        starts = [f"int {at[i]} = (int){POSITIONS[i]} + {scope.offsets.get(i, 0)};" for i in axes]
        return [*starts, f"if ({outside}) {{", *(f"{at[i]} = {POSITIONS[i]};" for i in axes), "}"]

    def loop(self, scope: Scope, depth: int) -> Lines:
        name = self.name("n")
        headers, inner = self.window(scope)
        if self.dice.chance(0.5):
            begin = self.dice.pick("0", "0", "1", "-2", "r", "(int)s / 2", "(int)(x % 3)")
            end = self.dice.pick("3", "6", "r", "r - 2", "(int)s / 2", "r * 3", "(int)(x % 5)", "(int)(w % 7)")
            step = self.dice.pick("1", "1", "1", "2", "r + 1")
            headers, inner = [f"for (int {name} = {begin}; {name} < {end}; {name} += {step}) {{"], scope.inner(5)
            inner.counters.append(name)
        inner.can_break = True
        return [*headers, *self.block(inner, depth), *["}"] * len(headers)]

    def dot(self, scope: Scope, _depth: int) -> Lines:
        """A long loop along one axis."""
        dice, values, name = self.dice, self.values, self.name("n")
        axis = dice.randrange(self.frame.rank)
        at: list[str] = list(POSITIONS[: self.frame.rank])
        here, extent, at[axis] = at[axis], f"(int){EXTENTS[axis]}", name
        end = dice.pick(f"min({extent}, 19)", f"{extent} % 23", f"{extent} / 4", f"(int){here} % 11", extent, extent)
        header = dice.pick(
            *[f"{dice.pick('int', 'unsigned', 'size_t')} {name} = {dice.pick(0, 0, 1, 'r')}; {name} < {end}; ++{name}"]
            * 3,
            f"int {name} = {end} - 1; {name} >= 0; --{name}",
            f"int {name} = max((int){here} - 9, 0); {name} < min((int){here} + r, {extent}); ++{name}",
        )
        values.shared.add("b")
        term = values.element("b", values.cell("b", at), scope) + dice.pick("", f" * {values.own('a', scope)}")
        total, lines = self.accumulator(scope)
        return [*lines, f"for ({header}) {self.accumulate(total, f'({term})')}"]

    def tally(self, scope: Scope, _depth: int) -> Lines:
        """Private arrays of sums over a window, indexed by data."""
        dice, size = self.dice, self.dice.pick(4, 8, 16, 64)
        names = [self.name("bins") for _ in range(dice.pick(1, 2, 3))]
        types = ["int", "int", "unsigned char", "short", "float"]
        lines = [f"{dice.choice(types)} {name}[{size}] = {{}};" for name in names]
        headers, inner = self.window(scope)
        load, test = self.values.tap("a", inner)
        value, best, each = self.name("v"), self.name("best"), self.name("n")
        terms = ["+= 1", f"+= {value}", f"+= {value} >> 5", f"+= {value} - 9", f"= {value}"]
        body = [f"int {value} = (int){load} & 255;"]
        body += [f"{name}[{value} & {size - 1}] {dice.choice(terms)};" for name in names]
        lines += [*headers, *([f"if ({test}) {{", *body, "}"] if test else body), *["}"] * len(headers)]
        lines.append(f"int {best} = {dice.pick(0, f'(int)x & {size - 1}')};")
        if dice.chance(0.7):
            better = f"{names[0]}[{each}] {dice.pick('>', '>=', '<')} {names[0]}[{best}]"
            header = f"for (int {each} = {dice.pick(0, 1)}; {each} < {size}; ++{each})"
            most = self.name("most")
            running = f"{names[0]}[{each}] {dice.pick('>', '>=')} {most}"
            lines.append(
                dice.pick(
                    f"{header} if ({better}) {best} = {each};",
                    f"{header} {best} = {better} ? {best} : {each};",
                    f"int {most} = {dice.pick(-1, 0, 2)}; "
                    f"{header} if ({running}) {{ {most} = {names[0]}[{each}]; {best} = {each}; }}",
                )
            )
        total = self.name("total")
        scope.variables.append(total)
        return [*lines, f"float {total} = {best} + {' + '.join(f'{name}[{best}]' for name in names)};"]

    def walk(self, scope: Scope, _depth: int) -> Lines:
        """Steps through the start of b with a pointer or an index of its own."""
        dice, values, at, name = self.dice, self.values, self.name("at"), self.name("n")
        values.shared.add("b")
        member, step = ".x" * ("b" in values.vectors), dice.pick(1, 1, 2)
        start, term = dice.pick((f"auto {at} = b + x / 4", f"{at}[0]"), (f"int {at} = x / 4", f"b[{at}]"))
        total, lines = self.accumulator(scope)
        body = dice.sample([self.accumulate(total, term + member), f"{at} += {step};"], 2)
        end = dice.pick("(int)w / 4", "min((int)s, (int)w / 4)", "min((int)w / 4, 9)")
        return [
            f"{start};",
            *lines,
            f"for (int {name} = 0; {name} < {end}; {name} += {dice.pick(1, 1, 3)}) {{",
            *body,
            "}",
        ]

    def curve(self, scope: Scope, _depth: int) -> Lines:
        """A costly function of a byte, in several statements."""
        dice, key, level = self.dice, self.name("key"), self.name("level")
        source = dice.pick(self.values.own("a", scope), self.values.neighbour(scope), self.values.position(scope))
        lines = [
            f"{dice.pick('unsigned char', 'signed char')} {key} = (int){source};",
            f"float {level} = {key} / 255.0f;",
        ]
        for _ in range(dice.pick(1, 2, 3)):
            test = dice.pick("", "", "", f"if ({self.values.condition(scope)}) ")
            update = dice.pick(
                f"{level} = powf(fabsf({level}), 0.45f) * 200",
                f"{level} = {key} > s ? sqrtf({level} + 1) : {level}",
                f"{level} += sinf({key} * r) * 90",
                f"{key} += 3",
                f"{level} /= 1.5f",
            )
            lines.append(f"{test}{update};")
        scope.variables += [key, level]
        return lines

    def sort(self, scope: Scope, _depth: int) -> Lines:
        dice, array, size, kind = self.dice, self.name("sorted"), self.dice.pick(2, 3, 4, 5, 9), self.values.types["a"]
        lines = [f"{kind} {array}[{size}] = {{}};"]
        lines += [f"{array}[{i}] = {self.values.neighbour(scope)};" for i in range(size) if dice.chance(0.9)]
        first, second, loops = dice.pick(
            ("p", "q", f"for (int p = 0; p < {size}; ++p) for (int q = p + 1; q < {size}; ++q)"),
            ("q", "q + 1", f"for (int p = {size - 1}; p > 0; --p) for (int q = 0; q < p; ++q)"),
        )
        low, high, saved = f"{array}[{first}]", f"{array}[{second}]", dice.pick(kind, kind, "int", "unsigned char")
        swap = f"{{ {saved} t = {low}; {low} = {high}; {high} = t; }}"
        scope.variables += [f"{array}[{dice.pick(0, 'r % 2', 'x % 2')}]", f"{array}[{size // 2}]"]
        order, below, each = dice.pick("<", ">", ">="), f"{array}[q - 1]", f"for (int p = 1; p < {size}; ++p)"
        insertion = [f"{each} {{", f"{saved} t = {array}[p];", "int q = p;"]
        insertion += [f"for (; q > 0 && {below} {order} t; --q) {array}[q] = {below};", f"{array}[q] = t;", "}"]
        sinking = f"for (int q = p; q > 0 && {below} {order} {array}[q]; --q)"
        sinking += f" {{ {saved} t = {below}; {below} = {array}[q]; {array}[q] = t; }}"
        exchange = [f"{loops} if ({low} {order} {high}) {swap}"]
        selection = [f"for (int p = 0; p < {dice.pick(size, size // 2 + 1, size // 2)}; ++p) {{", "int m = p;"]
        selection += [f"for (int q = p + 1; q < {size}; ++q) if ({array}[q] {order} {array}[m]) m = q;"]
        selection += [f"{saved} t = {array}[p]; {array}[p] = {array}[m]; {array}[m] = t;", "}"]
        return lines + dice.pick(exchange, exchange, insertion, [each, sinking], selection)

    def table(self, scope: Scope, _depth: int) -> Lines:
        dice, array = self.dice, self.name("weights")
        kind = dice.choice(list(ELEMENTS))
        entries = ", ".join(f"({kind}){dice.randint(-3, 9)}" for _ in range(7))
        headers, inner = self.window(scope)
        total, lines = self.accumulator(scope)
        slot = dice.pick(*[f"{offset} + 3" for offset in inner.offsets.values()] * 2, "x % 7")
        update = f"{total} += {array}[{slot}] * {self.values.neighbour(inner)};"
        return [f"const {kind} {array}[7] = {{{entries}}};", *lines, *headers, update, *["}"] * len(headers)]

    def search(self, scope: Scope, depth: int) -> Lines:
        """A loop whose trips depend on the data."""
        name, inner = self.name("steps"), scope.inner(4)
        inner.counters.append(name)
        inner.can_break = True
        header = f"while ({name} < 4 && ({self.values.condition(inner)})) {{"
        scope.variables.append(name)
        return [f"int {name} = 0;", header, f"++{name};", *self.block(inner, depth), "}"]


def program(sources: dict[int, str]) -> str:
    cases = "".join(f"  if (l.kernel == {k}) run{k}(grid, block, m, l.integers, original);\n" for k in sources)
    return f"""{PRELUDE}
{"".join(sources.values())}
void fuzz::launchKernel(const Launch &l, const Memory &m, bool original) {{
  const dim3 grid(l.grid[0], l.grid[1], l.grid[2]), block(l.block[0], l.block[1], l.block[2]);
{cases}}}
"""
