"""Random stencils in loops that swap two buffers, for sequences.py."""

from __future__ import annotations

import random

Tap = tuple[int, ...]

# How a point treats the neighbours that lie outside. A wrap reads no near neighbour, so it must be declined.
BORDERS = ["interior", "interior", "shifted", "copy", "test", "clamp", "choose", "mirror", "wrap"]
# In the sizes of sequences.py: mode 1 cuts the grid short, 2 changes an argument on the way, 3 leaves the loop early.
LOOPS = [
    "for (int t = 0; t < steps; t++) {{ {step}(a, b); {between} std::swap(a, b); }}",
    "for (int t = 0; t < steps; t++) {{ {step}(a, b); {between} auto *held = a; a = b; b = held; }}",
    "for (int t = 0; t < steps; t += 2) {{ {step}(a, b); {between} {step}(b, a); }}",
    "for (int t = 0; t < steps; t++) {{ if (t % 2) {step}(b, a); else {step}(a, b); {between} }}",
    "for (int t = 0; t < steps; t++) {{ auto *in = t & 1 ? b : a, *out = t & 1 ? a : b; {step}(in, out); {between} }}",
    "for (int t = 0; t < steps; t++) {launch};",
    "int t = 0; do {{ {step}(a, b); {between} std::swap(a, b); }} while (++t < steps);",
    "for (int t = 0; t < steps; t++) {{ {step}(a, b); {between} auto *held = a; a = b; b = c; c = held; }}",
    "for (int t = 0; t < steps; t++) {{ {step}(a, b); {between} if (t != 4) std::swap(a, b); }}",
]
BETWEEN = [
    "",
    "",
    "cudaDeviceSynchronize();",
    'printf("{number} error %d\\n", (int)cudaGetLastError());',
    "if (mode == 3 && t == 4) break;",
    "if (mode == 2 && t == 4) knobs.bias += 1;",
    "if (mode == 2 && t == 2) grid.x -= 1;",
]


class TimeLoop:
    """A function that steps a field of two or three dimensions, and prints digests of all its buffers."""

    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)
        rng = self.rng
        self.axes = "xyz"[: rng.choice([2, 3])]
        self.type = rng.choice(["float", "float", "double", "int", "unsigned char"])
        self.border = rng.choice(BORDERS)
        self.reach = rng.choice([1, 1, 1, 2])
        self.is_signed = self.border in ("clamp", "mirror", "wrap") or rng.random() < 0.7
        self.taps = sorted({self.some_tap() for _ in range(rng.choice([2, 4, 6, 9]))})
        self.threads = rng.sample(self.axes, len(self.axes)) if rng.random() < 0.2 else list(self.axes)
        self.is_one_index = number % 5 == 4 and self.border != "shifted"
        # Each thread then takes a whole column along the last axis.
        self.walks = number % 5 == 2
        if self.walks:
            self.threads.remove(self.axes[-1])

    def some_tap(self) -> Tap:
        along = self.rng.choice(self.axes) if self.number % 3 else self.axes
        return tuple(self.rng.randint(-self.reach, self.reach) if axis in along else 0 for axis in self.axes)

    def element(self, point: list[str]) -> str:
        rows = f"(({point[2]}) * ny + ({point[1]}))" if len(point) == 3 else f"({point[1]})"
        return f"{rows} * pitch + ({point[0]})"

    def moved(self, axis: str, step: int) -> str:
        plain, size = f"{axis} {'-' if step < 0 else '+'} {abs(step)}", f"n{axis}"
        spellings = {
            "clamp": f"min(max({plain}, 0), {size} - 1)",
            "choose": f"{self.fits(axis, step)} ? {plain} : {axis}",
            "mirror": f"abs({plain})" if step < 0 else f"{plain} < {size} ? {plain} : 2 * {size} - 2 - ({plain})",
            "wrap": f"({plain} + 2 * {size}) % {size}",
        }
        return spellings.get(self.border, plain) if step else axis

    def fits(self, axis: str, step: int) -> str:
        if abs(step) == 1 and self.number % 2:
            return f"{axis} != 0" if step < 0 else f"{axis} != n{axis} - 1"
        return f"{axis} >= {-step}" if step < 0 else f"{axis} + {step} < n{axis}"

    def read(self, tap: Tap) -> str:
        steps = list(zip(self.axes, tap, strict=True))
        load = f"in[{self.element([self.moved(axis, step) for axis, step in steps])}]"
        tests = [self.fits(axis, step) for axis, step in steps if step and self.border == "test"]
        return f"({' && '.join(tests)} ? {load} : 7)" if tests else load

    def kernel(self) -> str:
        rng, here = self.rng, self.element(list(self.axes))
        terms = [f"{rng.randint(1, 5)} * {self.read(tap)}" for tap in self.taps]
        extras = [f"other[{here}]", "other[x]", f"(x + 2 * {self.axes[-1]}) % 5", f"(x > 3 ? other[{here} - 1] : 0)"]
        terms += ["knobs.bias", *rng.sample(extras, rng.choice([0, 0, 1, 2]))]
        store = f"out[{here}] = ({self.type})(({' + '.join(terms)}) / {2 * len(terms) + 1});"
        if self.type == "int" and rng.random() < 0.3:
            store = f"out[{here}] = ({' + '.join(terms)} + other[in[{here}] % nx]) % 1000;"
        first = self.reach if self.border == "shifted" else 0
        lines = [
            f"{'int' if self.is_signed else 'unsigned'} {axis} = blockIdx.{side} * blockDim.{side} + threadIdx.{side}"
            f" + {first};"
            for axis, side in zip(self.threads, "xyz", strict=False)
        ]
        if self.is_one_index:
            index = f"{'int' if self.is_signed else 'unsigned'} i = blockIdx.x * blockDim.x + threadIdx.x;"
            rest = "y = i / nx" if len(self.axes) == 2 else "y = i / nx % ny, z = i / nx / ny"
            count = " * ".join(f"n{axis}" for axis in self.axes)
            lines = [index, f"if (i >= {count}) return;", f"const auto x = i % nx, {rest};"]
        inner = " && ".join(f"{axis} >= {self.reach} && {axis} + {self.reach} < n{axis}" for axis in self.axes)
        last = self.axes[-1]
        if self.walks:
            lines.append(f"for ({'int' if self.is_signed else 'unsigned'} {last} = 0; {last} < n{last}; {last}++) {{")
        if self.border in ("interior", "shifted"):
            lines.append(f"if ({inner}) {store}")
        else:
            lines.append(f"if ({' || '.join(f'{axis} >= n{axis}' for axis in self.axes)}) return;")
            if self.number % 3 == 1:
                lines.append(f"if ({last} == 0) out[{self.element([*self.axes[:-1], '0'])}] = 5; else")
            lines.append(f"if ({inner}) {store} else out[{here}] = in[{here}];" if self.border == "copy" else store)
        if self.walks:
            lines = [line.replace("return;", "continue;") for line in lines] + ["}"]
        buffers = f"const {self.type} *in, {self.type} *out, const {self.type} *other"
        head = f"__global__ void k{self.number}({buffers}, int nx, int ny, int nz, int pitch, Knobs{self.number} knobs)"
        return "\n  ".join([f"{head} {{", *lines]) + "\n}"

    def text(self) -> str:
        rng, number, is_flat = self.rng, self.number, len(self.axes) == 2
        sizes = "nx = width * 9 + 2, ny = height + 2, nz = 1" if is_flat else "nx = width + 2, ny = height + 8, nz = 7"
        grid = ", ".join(f"(n{axis} + 3) / 4" for axis in self.threads)
        block = f"dim3({', '.join('4' for _ in self.threads)})"
        if self.walks:
            sizes = sizes.replace("height + 2", "height + 36").replace("nz = 7", "nz = 37")
        if self.is_one_index:
            grid, block = "(nx * ny * nz + 31) / 32", "32"
        launch = f"k{number}<<<grid, {block}>>>(IN, OUT, other, nx, ny, nz, pitch, knobs)"
        by_parity = launch.replace("IN, OUT", "t % 2 ? b : a, t % 2 ? a : b")
        between = rng.choice(BETWEEN).format(number=number)
        lines = [
            f"struct Knobs{number} {{ int bias; }};",
            self.kernel(),
            f"#define STEP{number}(IN, OUT) {launch}",
            f"void scene{number}(int width, int height, int mode) {{",
            f"  const int {sizes}, pitch = nx + {rng.choice([0, 0, 3])}, count = pitch * ny * nz;",
            f"  const int steps = {rng.choice([4, 5, 7, 10])}, bytes = count * sizeof({self.type});",
            f"  {self.type} *all[4];",
            "  for (int i = 0; i < 4; i++) {",
            "    cudaMalloc(&all[i], bytes);",
            f"    cudaMemcpy(all[i], noise<{self.type}>(count, i).data(), bytes, cudaMemcpyHostToDevice);",
            "  }",
            f"  {self.type} *a = all[0], *b = all[1], *c = all[2], *other = all[3];",
            f"  Knobs{number} knobs = {{3}};",
            f"  dim3 grid({grid});",
            "  grid.x -= mode == 1;",
            "  " + rng.choice(LOOPS).format(step=f"STEP{number}", launch=by_parity, between=between),
            f'  printf("{number} error %d\\n", (int)cudaGetLastError());',
            f"  for (int i = 0; i < 3; i++) show({number}, all[i], bytes);",
        ]
        return "\n".join([*lines, "}"])
