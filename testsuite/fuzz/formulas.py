"""Random float kernels, in the forms that decide which multiplies nvcc fuses into adds."""

from __future__ import annotations

import random

PARAMETERS = "const float *a, const float *b, const float *c, float *o, float s, int m, int n"
CONSTANTS = ["0.5f", "2.0f", "3", "0.299f", "1.5f", "1.0f", "0.25f", "7.3f", "2", "0.1f", "4"]
DOUBLES = ["0.5", "1.0", "0.1", "2.0", "1.5"]
# Each keeps its argument in its domain, so that few results are NaNs.
PLAIN_FUNCTIONS = [
    "expf(-fabsf({}))",
    "expf({})",
    "__expf({})",
    "logf(fabsf({}) + 1.0f)",
    "__logf(fabsf({}) + 0.5f)",
    "__sinf({})",
    "sinf({})",
    "cosf({})",
    "sqrtf(fabsf({}))",
    "rsqrtf(fabsf({}) + 0.1f)",
    "floorf({})",
    "fabsf({})",
    "fmaxf({}, 0.0f)",
    "__fdividef({}, s + 2)",
]
FUNCTIONS = [
    *PLAIN_FUNCTIONS,
    "tanhf({})",
    "erff({})",
    "normcdff({})",
    "powf(fabsf({}), 1.7f)",
    "atanf({})",
    "(float)exp(-fabs((double){}))",
]
HELPERS = """
__device__ inline float square(float x) { return x * x; }
__device__ inline float blend(float x, float y, float t) { return x + t * (y - x); }
__device__ inline float cross(float x, float y, float z, float w) { return x * y - z * w; }
"""


class Formula:
    """With `plain`, it has no halves, doubles or long functions, so that sass.py can run its machine code.

    With `straight`, it has no branch, call or loop of unknown length either.
    """

    def __init__(self, number: int, plain: bool, straight: bool = False) -> None:
        self.name, self.rng, self.plain, self.straight = f"k{number}", random.Random(number), plain, straight
        self.values: list[str] = []
        self.counters: list[str] = []
        self.lines: list[str] = []
        self.names = 0
        kinds = [self.declare] * 4 + [self.update, self.short_loop]
        if not straight:
            kinds += [self.branch, self.long_loop, self.array, self.orbit, self.store, self.rotate, *[self.stencil] * 2]
        if not plain:
            kinds += [self.halves]
        for _ in range(self.rng.randint(0, 4)):
            self.rng.choice(kinds)()
        self.lines.append(f"o[i] = {' + '.join([self.sum(2), *self.values])};")

    def text(self) -> str:
        head = ["int i = blockIdx.x * blockDim.x + threadIdx.x;", "if (i >= n) return;"]
        return f'extern "C" __global__ void {self.name}({PARAMETERS}) {{\n  ' + "\n  ".join(head + self.lines) + "\n}\n"

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def leaf(self) -> str:
        rng = self.rng
        offset = rng.choice(["", "", "", " + 1", " + 2", *(f" + {counter}" for counter in self.counters * 3)])
        choices = [f"{rng.choice('abc')}[i{offset}]"] * 4 + ["s"] + self.values[-3:]
        return rng.choice(choices + [f"(float){counter}" for counter in self.counters])

    def factor(self, depth: int) -> str:
        rng, draw = self.rng, self.rng.random()
        if depth == 0 or draw < 0.55:
            return self.leaf()
        if draw < 0.75 or self.straight:
            return f"({self.sum(depth - 1)})"
        if draw < 0.92:
            return rng.choice(PLAIN_FUNCTIONS if self.plain else FUNCTIONS).format(
                self.term(depth - 1) if rng.random() < 0.5 else self.leaf()
            )
        if draw < 0.96:
            return f"({self.leaf()} > 0 ? {self.term(depth - 1)} : {self.term(depth - 1)})"
        name, count = rng.choice([("square", 1), ("blend", 3), ("cross", 4)])
        return f"{name}({', '.join(self.leaf() for _ in range(count))})"

    def term(self, depth: int) -> str:
        rng = self.rng
        constant = rng.choice(DOUBLES if not self.plain and rng.random() < 0.1 else CONSTANTS)
        forms = ["{0}"] * 3 + ["{0} * {1}"] * 5 + ["{2} * {0}"] * 2 + ["-{0} * {1}", "{0} * {1} * {2}", "{0} / 2"]
        if not self.straight:
            forms += ["{0} / {2}", "{0} / (1 + fabsf({1}))"]
        return rng.choice(forms).format(self.factor(depth), self.factor(depth), constant)

    def sum(self, depth: int) -> str:
        text = self.term(depth)
        for _ in range(self.rng.choice([1, 1, 1, 2, 3])):
            text += f" {self.rng.choice('++-')} {self.term(depth) if self.rng.random() < 0.85 else '1.0f'}"
        return text

    def declare(self, value: str = "") -> str:
        name = self.fresh("v")
        self.lines.append(f"float {name} = {value or self.rng.choice([self.term, self.term, self.sum])(1)};")
        self.values.append(name)
        return name

    def update(self) -> None:
        target = self.rng.choice(self.values) if self.values else self.declare()
        self.lines.append(f"{target} {self.rng.choice(['+=', '-=', '*='])} {self.term(1)};")

    def branch(self) -> None:
        target = self.declare()
        line = f"if ({self.leaf()} > {self.rng.choice(['0', '0.4f', self.leaf()])}) {target} += {self.term(1)};"
        self.lines.append(line + (f" else {target} = {self.sum(0)};" if self.rng.random() < 0.4 else ""))

    def loop(self, bound: str) -> None:
        rng, total, counter = self.rng, self.declare(self.rng.choice(["0", "0", self.leaf()])), self.fresh("k")
        self.values.pop()
        power = self.declare("1") if rng.random() < 0.15 else ""
        self.counters.append(counter)
        body = rng.choice(
            [f"{total} += {self.term(1)};"] * 3 + [f"{total} = {total} * {self.leaf()} + {self.term(0)};"]
        )
        if power:
            body += f" {power} *= {self.leaf()};"
        self.counters.pop()
        self.lines.append(f"for (int {counter} = 0; {counter} < {bound}; {counter}++) {{ {body} }}")
        self.values.append(total)

    def short_loop(self) -> None:
        self.loop(str(self.rng.choice([2, 3, 4, 7])))

    def long_loop(self) -> None:
        self.loop(self.rng.choice(["m", "m", "40"]))

    def array(self) -> None:
        name, counter = self.fresh("w"), self.fresh("k")
        items = self.rng.choice([", ".join(self.term(0) for _ in range(3)), "1, 2, 1", "0.25f, 0.5f, 0.3f"])
        self.lines.append(f"const float {name}[3] = {{{', '.join(f'(float)({item})' for item in items.split(', '))}}};")
        total = self.declare("0")
        self.lines.append(
            f"for (int {counter} = 0; {counter} < 3; {counter}++) {total} += {name}[{counter}] * b[i + {counter}];"
        )

    def halves(self) -> None:
        x, y, z = (f"__float2half({self.leaf()})" for _ in range(3))
        form = self.rng.choice(
            ["{0} * {1} + {2}", "{2} - {0} * {1}", "{0} * {1} + {2} * {0}", "__hadd(__hmul({0}, {1}), {2})"]
        )
        self.declare(f"__half2float({form.format(x, y, z)})")

    def orbit(self) -> None:
        x, y, counter = self.declare("0"), self.declare("0"), self.fresh("k")
        self.lines.append(
            f"for (int {counter} = 0; {counter} < m && {x} * {x} + {y} * {y} < 4; {counter}++) "
            f"{{ float t = {x} * {x} - {y} * {y} + a[i]; {y} = 2 * {x} * {y} + b[i]; {x} = t; }}"
        )

    def rotate(self) -> None:
        angle, x, y = self.declare(self.leaf()), self.leaf(), self.leaf()
        self.declare(f"{x} * cosf({angle}) - {y} * sinf({angle})")
        self.declare(f"{x} * sinf({angle}) + {y} * cosf({angle})")

    def stencil(self) -> None:
        """Few weights and few cells, so that its sums are much alike. nvcc moves a weight into a test's arms."""
        rng = self.rng
        weights = rng.sample([*CONSTANTS[2:], "s"], 2)
        taps = [f"(i + {step} < n ? {name}[i + {step}] : 0)" for name in "ab" for step in (1, 2)]
        taps += [
            "(i > 0 ? a[i - 1] : 0)",
            "(i > 1 ? a[i - 2] : 1.5f)",
            "(i % 2 == 0 ? b[i] : a[i])",
            "a[max(i - 1, 0)]",
        ]
        taps += [
            "a[min(i + 1, n - 1)]",
            "a[min(i + 2, n - 1)]",
            "a[i + 1 == n ? 0 : i + 1]",
            "a[i + 2 < n ? i + 2 : i]",
        ]
        taps += ["a[i]", "o[i]", "s", "(c[i] > 0 ? c[i] : 0)", *self.values[-1:]]
        for _ in range(rng.randint(1, 3)):
            terms = [
                f"{rng.choice(['', '-'])}{rng.choice(weights)} * {rng.choice(taps)}" for _ in range(rng.randint(2, 6))
            ]
            self.lines.append(f"o[i] = {' + '.join(terms)};")
            self.declare("o[i]")

    def store(self) -> None:
        self.lines += [f"o[i] = {self.term(0)};", f"o[i] += {self.term(0)};"]
        self.declare("o[i]")
