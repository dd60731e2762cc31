"""Random simulations for cycles.py: a grid of cells, the kernels of a step, and the host's loop around them."""

from __future__ import annotations

import random

EDGES = ["skip", "margin", "branches", "copy", "clamp", "remainder", "choice", "mirror", "zero"]
SCHEMES = ["swap", "swap", "copy back", "copy", "rotate", "leapfrog", "leapfrog", "turns"]
LAYOUTS = ["array", "array", "padded", "bytes", "structs", "planes"]
# The parameters that every kernel has, and what the host gives them.
COMMON, GIVEN = (
    "const unsigned char *weight, int w, int h, int d, int pitch, int cells",
    "weight, w, h, d, pitch, w * h * d - mode * mode",
)


class Simulation:
    """Every kernel writes only its own cell, and reads neighbours only in buffers that it does not write."""

    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)
        rng = self.rng
        self.is_line = rng.random() < 0.15
        self.is_volume = not self.is_line and rng.random() < 0.3
        self.size = "w * h * d" if self.is_volume else "w * h"
        self.weight = "weight[(z * h + y) * w + x]" if self.is_volume else "weight[y * w + x]"
        self.type = rng.choice(["unsigned", "unsigned", "float", "double", "unsigned char"])
        self.edge, self.scheme = rng.choice(EDGES), rng.choice(SCHEMES)
        self.layout = rng.choice(["array", "structs", "planes"] if self.is_line else LAYOUTS)
        self.members = rng.choice([2, 3]) if self.layout in ("structs", "planes") else 1
        self.reach = rng.choice([1, 1, 1, 2])
        self.is_flat = not self.is_line and rng.random() < 0.25
        # With a count of its own, a flat launch may end within a row.
        self.cells = rng.choice([self.size, "cells"])
        self.is_masked = rng.random() < 0.25
        if self.scheme == "turns":
            self.layout, self.members = "array", 1
        self.kernels: list[str] = []

    def cell(self, buffer: str, member: int, x: str = "x", y: str = "y", z: str = "z") -> str:
        if self.is_volume:
            y = f"({z}) * h + ({y})"
        at = f"({x})" if self.is_line else f"({y}) * w + ({x})"
        if self.scheme == "turns":
            at += f" + turn * {self.size}" if buffer == "in" else f" + (1 - turn) * {self.size}"
        return {
            "array": f"{buffer}[{at}]",
            "padded": f"{buffer}[({y}) * pitch + ({x})]",
            "bytes": f"(({self.type} *)((char *){buffer} + (size_t)({y}) * pitch))[{x}]",
            "structs": f"{buffer}[({at}) * {self.members} + {member}]",
            "planes": f"{buffer}[{member} * {self.size} + {at}]",
        }[self.layout]

    def moved(self, axis: str, size: str, step: int) -> str:
        plain = f"{axis} + {step}"
        if step == 0:
            return axis
        if self.edge == "clamp":
            return f"min({plain}, {size} - 1)" if step > 0 else f"max({plain}, 0)"
        if self.edge == "remainder":
            return f"({plain} + {size}) % {size}" if step < 0 or self.rng.random() < 0.5 else f"({plain}) % {size}"
        if self.edge == "choice" and abs(step) == 1:
            return f"{axis} == {size} - 1 ? 0 : {plain}" if step > 0 else f"{axis} == 0 ? {size} - 1 : {plain}"
        if self.edge == "choice":
            return (
                f"{plain} >= {size} ? {plain} - {size} : {plain}"
                if step > 0
                else f"{plain} < 0 ? {plain} + {size} : {plain}"
            )
        if self.edge == "mirror":
            return f"{plain} >= {size} ? 2 * {size} - 2 - ({plain}) : {plain}" if step > 0 else f"abs({plain})"
        return plain

    def neighbour(self, buffer: str) -> str:
        rng = self.rng
        dx, dy = rng.randint(-self.reach, self.reach), 0 if self.is_line else rng.randint(-self.reach, self.reach)
        dz = rng.randint(-1, 1) if self.is_volume else 0
        place = self.moved("x", "w", dx), self.moved("y", "h", dy), self.moved("z", "d", dz)
        value = self.cell(buffer, rng.randrange(self.members), *place)
        if self.edge != "zero":
            return value
        test = f"x + {dx} >= 0 && x + {dx} < w && y + {dy} >= 0 && y + {dy} < h"
        return f"({test}{f' && z + {dz} >= 0 && z + {dz} < d' * self.is_volume} ? {value} : 0)"

    def blend(self, terms: list[str]) -> str:
        rng = self.rng
        terms = terms + rng.choice([[], [], [self.weight], ["t"], ["rate"]])
        if self.type in ("float", "double"):
            return " + ".join(f"{rng.choice([-1, 1, 2]) / (len(terms) + 1):.3f}f * {term}" for term in terms)
        return " + ".join(f"{rng.choice([1, 3, 5])}u * (unsigned){term}" for term in terms)

    def kernel(self, stores: list[str], at_border: list[str]) -> str:
        name, r = f"step{self.number}_{len(self.kernels)}", self.reach
        place = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
        guard = "x < w && y < h"
        if self.is_line:
            place, guard = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = 0;", "x < w"
        elif self.is_flat:
            place, guard = "int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % w, y = i / w;", f"i < {self.cells}"
        inner = f"x >= {r} && x < w - {r}" + ("" if self.is_line else f" && y >= {r} && y < h - {r}")
        if self.is_volume:
            inner += " && z >= 1 && z < d - 1"
            if self.is_flat:
                place = place.replace("y = i / w", self.rng.choice(["y = i / w % h", "y = i % (w * h) / w"]))
                place += " int z = i / (w * h);"
            else:
                place += " int z = blockIdx.z * blockDim.z + threadIdx.z;"
                guard += " && z < d"
        body = " ".join(stores)
        if self.is_masked and at_border:
            body = f"if ({self.weight} % 4) {{ {body} }} else {{ {' '.join(at_border) * self.rng.randrange(2)} }}"
        if self.edge == "margin" and at_border and not self.is_flat:
            place += f" x += {r};" + f" y += {r};" * (not self.is_line)
            guard = f"x < w - {r}" + f" && y < h - {r}" * (not self.is_line)
            if self.is_volume:
                place, guard = f"{place} z += 1;", f"{guard} && z < d - 1"
        elif self.edge in ("skip", "margin") and at_border:
            guard += f" && {inner}"
        elif self.edge == "branches" and at_border:
            body = f"{self.edge_branches()} if ({inner}) {{ {body} }}"
            guard = "true" if self.is_line else guard
        elif self.edge == "copy" and at_border:
            body = f"if ({inner}) {{ {body} }} else {{ {' '.join(at_border)} }}"
        parameters = f"{self.type} *out, const {self.type} *in, const {self.type} *old, {COMMON}, int t, float rate"
        parameters += ", int turn"
        self.kernels.append(f"__global__ void {name}({parameters}) {{\n  {place}\n  if ({guard}) {{ {body} }}\n}}")
        return name

    def edge_branches(self) -> str:
        """Each spells its cell by the edge's position, and ends in `else`."""
        edges = [("x == 0", ("0", "y"), ("1", "y")), ("x == w - 1", ("w - 1", "y"), ("w - 2", "y"))]
        if not self.is_line:
            edges += [("y == 0", ("x", "0"), ("x", "1")), ("x == 0 && y == h - 1", ("0", "h - 1"), ("1", "h - 2"))]
        branches = []
        for test, own, near in self.rng.sample(edges, self.rng.randint(1, len(edges))):
            member = self.rng.randrange(self.members)
            value = self.rng.choice(["t % 7", self.cell("in", member, *near)])
            branches.append(f"if ({test}) {self.cell('out', member, *own)} = {value}; else")
        return " ".join(branches)

    def stencil(self, own: str | None) -> str:
        """`own` names a buffer of which it also reads its own cell."""
        stores, copies = [], []
        for member in range(self.members):
            terms = [self.neighbour("in") for _ in range(self.rng.randint(1, 4))]
            terms += [self.cell(own, member)] if own else []
            store = f"{self.cell('out', member)} = {self.blend(terms)};"
            stores.append(f"if ({self.weight} > 40) {store}" if self.rng.random() < 0.1 else store)
            copies.append(f"{self.cell('out', member)} = {self.cell('in', member)};")
        return self.kernel(stores, copies)

    def boundary(self) -> str:
        """Its rows leave the corners and their neighbours to its columns, so that no two threads share a cell."""
        rng, name, member = self.rng, f"boundary{self.number}", self.rng.randrange(self.members)
        shift = rng.choice(["0", "w"])
        # Ghost cells of a periodic grid come from its far side.
        order = rng.choice([1, 1, -1])
        rows = list(zip([("i", "0"), ("i", "h - 1")], [("i", "1"), ("i", "h - 2")][::order], strict=True))
        columns = list(zip([("0", "j"), ("w - 1", "j")], [("1", "j"), ("w - 2", "j")][::order], strict=True))

        def rules(edges: list[tuple[tuple[str, str], tuple[str, str]]]) -> str:
            stores = []
            for own, inner in rng.sample(edges, rng.choice([1, 2, 2])):
                cell, near = self.cell("out", member, *own), self.cell("out", member, *inner)
                forms = [
                    f"{cell} = {near};",
                    f"{cell} = t % 4;",
                    f"{{ auto near = {near}; {cell} += near + weight[0]; }}",
                ]
                stores.append(rng.choice(forms))
            return " ".join(stores)

        body = f"if (i >= 2 && i < w - 2) {{ {rules(rows)} }} if (j >= 0 && j < h) {{ {rules(columns)} }}"
        if self.is_line:
            body = rules(columns)
        elif self.is_volume:
            body = f"int z = blockIdx.y * blockDim.y + threadIdx.y; if (z < d) {{ {body} }}"
            if rng.random() < 0.4:
                lid, near = (
                    self.cell("out", member, "i", "z", plane) for plane in ("d - 1", ("d - 2", "1")[order < 0])
                )
                body = f"int z = blockIdx.y * blockDim.y + threadIdx.y; if (i < w && z < h) {lid} = {near};"
        parameters = f"{self.type} *out, const unsigned char *weight, int w, int h, int d, int pitch, int t"
        place = "int j = 0;" if self.is_line else f"int i = blockIdx.x * blockDim.x + threadIdx.x, j = i - {shift};"
        self.kernels.append(f"__global__ void {name}({parameters}) {{\n  {place}\n  {body}\n}}")
        return name

    def launch(self, kernel: str, out: str, source: str, old: str = "nullptr") -> str:
        check = self.rng.choice(["", "", " cudaDeviceSynchronize();", " if (cudaGetLastError()) exit(3);"])
        return f"{kernel}<<<grid, block>>>({out}, {source}, {old}, {GIVEN}, t, 0.5f * t, t % 2);{check}"

    def step(self) -> list[str]:
        if self.scheme == "turns":
            return [self.launch(self.stencil(None), "a", "a")]
        if self.scheme == "swap":
            lines = [self.launch(self.stencil(None), "b", "a"), "std::swap(a, b);"]
        elif self.scheme == "copy back":
            copies = [f"{self.cell('out', member)} = {self.cell('in', member)};" for member in range(self.members)]
            lines = [self.launch(self.stencil(None), "b", "a"), self.launch(self.kernel(copies, []), "a", "b")]
        elif self.scheme == "copy":
            copy = self.rng.choice(["cudaMemcpy(@);", "if (cudaMemcpyAsync(@) != cudaSuccess) exit(3);"])
            lines = [
                self.launch(self.stencil(None), "b", "a"),
                copy.replace("@", "a, b, bytes, cudaMemcpyDeviceToDevice"),
            ]
        elif self.scheme == "rotate":
            lines = [self.launch(self.stencil("old"), "c", "a", "b"), "{ auto *kept = b; b = a; a = c; c = kept; }"]
        else:
            lines = [self.launch(self.stencil("out"), "b", "a"), self.launch(self.stencil("out"), "a", "b")]
        if self.rng.random() < 0.3:
            geometry = "1, 1" if self.is_line else "(2 * (w + h) + 31) / 32 - (mode == 1), 32"
            if self.is_volume:
                geometry = "dim3((2 * (w + h) + 31) / 32 - (mode == 1), (h + d) / 2), dim3(32, 2)"
            lines.append(f"{self.boundary()}<<<{geometry}>>>(a, weight, w, h, d, pitch, t);")
        if self.rng.random() < 0.3:
            name = f"source{self.number}"
            store = f"{self.cell('out', self.members - 1)} += t % 5;"
            parameters = f"{self.type} *out, int x, int y, int z, int w, int h, int d, int pitch, int t"
            self.kernels.append(f"__global__ void {name}({parameters}) {{ {store} }}")
            lines.append(f"{name}<<<1, 1>>>(a, mode == 2 ? 0 : w / 2, h / 2, d / 2, w, h, d, pitch, t);")
        return lines

    def loop(self, step: list[str]) -> list[str]:
        rng, show = self.rng, f"show({self.number}, a, bytes);"
        step = step + rng.choice(
            [
                [],
                [],
                [f"if (t == 9) {show}"],
                ["if (mode == 2 && t == 8) break;"],
                [f"if (t % 9 == 8) {{ {show} continue; }}"],
            ]
        )
        form = rng.choice(["for", "for", "while", "nested", "lambda"])
        if form == "while":
            return ["int t = -1;", "while (++t < steps) {", *step, "}"]
        if form == "nested":
            return ["for (int run = 0; run < 2; run++) {", "for (int t = 0; t < steps; t++) {", *step, "}", show, "}"]
        if form == "lambda":
            launches = [line for line in step if "break" not in line and "show" not in line]
            return ["const auto advance = [&](int t) {", *launches, "};", "for (int t = 0; t < steps; t++) advance(t);"]
        return ["for (int t = 0; t < steps; t++) {", *step, "}"]

    def text(self) -> str:
        loop = self.loop(self.step())
        element = f"(int)sizeof({self.type})"
        pitch = {"padded": "w + 3", "bytes": f"(w + 5) * {element}"}.get(self.layout, "w")
        row = {"padded": "pitch", "bytes": "(w + 5)"}.get(self.layout, "w")
        # The last row has its padding only if that is copied.
        elements = f"h * d * {row}" if self.scheme == "copy" else f"(h * d - 1) * {row} + w"
        geometry = "block(16, 8), grid((w + 15) / 16, (h + 7) / 8)"
        if self.is_volume:
            geometry = "block(16, 2, 2), grid((w + 15) / 16, (h + 1) / 2, (d + 1) / 2)"
        if self.is_line or self.is_flat:
            geometry = "block(64), grid((w * h * d + 63) / 64)"
        lines = [
            "w *= h, h = 1;" if self.is_line else "",
            "const int d = h / 5 + 4; h = h / 3 + 4, w = w / 2 + 3;" if self.is_volume else "const int d = 1;",
            f"const int pitch = {pitch}, count = ({elements}) * {2 if self.scheme == 'turns' else self.members};",
            f"const size_t bytes = count * sizeof({self.type});",
            f"{self.type} *a, *b, *c; unsigned char *weight;",
            "cudaMalloc(&a, bytes); cudaMalloc(&b, bytes); cudaMalloc(&c, bytes); cudaMalloc(&weight, w * h * d);",
            *(
                f"cudaMemcpy({name}, noise<{self.type}>(count, {seed}).data(), bytes, cudaMemcpyHostToDevice);"
                for seed, name in enumerate("abc")
            ),
            "cudaMemcpy(weight, noise<unsigned char>(w * h * d, 7).data(), w * h * d, cudaMemcpyHostToDevice);",
            f"dim3 {geometry};",
            "if (mode == 1 && grid.x > 1) grid.x--;",
            *loop,
            *(f"show({self.number}, {name}, bytes); cudaFree({name});" for name in "abc"),
            "cudaFree(weight);",
        ]
        head = f"static void scene{self.number}(int w, int h, int steps, int mode) {{"
        return "\n".join([*self.kernels, head, *(f"  {line}" for line in lines), "}"])
