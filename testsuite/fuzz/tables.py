"""Random recurrences for cycles.py: each step fills a row or a diagonal of a table from those before it."""

from __future__ import annotations

import random


class Table:
    """The table has a frame of three cells, which steps read and do not write."""

    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)
        self.type = self.rng.choice(["unsigned", "unsigned", "float", "double", "unsigned char"])
        self.order = self.rng.choice(["rows", "rows", "rows upwards", "diagonals", "diagonals", "diagonals by column"])
        # With no frame at the sides, an unguarded load goes round to another row.
        self.is_tight = self.order.startswith("rows") and self.rng.random() < 0.5
        self.edges = self.rng.choice(["tests", "tests", "clamps", "branches"])
        self.tables = "ab"[: self.rng.choice([1, 1, 2])]

    @staticmethod
    def cell(table: str, down: int = 0, across: int = 0) -> str:
        return f"{table}[(y + {down}) * pitch + x + {across}]"

    def neighbour(self) -> str:
        rng, table = self.rng, self.rng.choice(self.tables)
        if self.order.startswith("diagonals"):
            return self.cell(table, *rng.choice([(-1, 0), (0, -1), (-1, -1), (-1, -1), (-2, -1), (0, -2)]))
        across = rng.randint(-2, 2)
        back = rng.choice([1, 1, 2] if across or not self.is_tight else [1, 2, 3])
        value = self.cell(table, back if self.order == "rows upwards" else -back, across)
        if not self.is_tight or (back == 2 and rng.random() < 0.2):
            return value
        if self.edges == "clamps" and abs(across) == 1:
            clamps = ["max(x - 1, 0)", "(x ? x - 1 : 0)"] if across < 0 else ["min(w - 1, x + 1)"]
            return value.replace(f"x + {across}]", f"{rng.choice(clamps)}]")
        return f"(x + {across} >= 0 && x + {across} < w ? {value} : 1)"

    def store(self, table: str) -> str:
        rng = self.rng
        terms = [self.neighbour() for _ in range(rng.randint(1, 3))]
        terms += rng.choice([[], ["weight[x]"], ["(weight[y] % 4)"], ["step"]])
        # Its own cell: one that it has just stored, or seldom the old value, which no block may compute twice.
        terms += [self.cell("a")] if rng.random() < (0.5 if table == "b" else 0.05) else []
        if self.type in ("float", "double"):
            value = " + ".join(f"{1 / (len(terms) + 1):.3f}f * {term}" for term in terms)
        else:
            value = " + ".join(f"{rng.choice([1, 3, 5])}u * {term}" for term in terms)
        store = f"{self.cell(table)} = {value};"
        if self.edges == "branches":
            test, spelled = rng.choice([("x == 3", "x + "), ("y == 3", "(y + ")])
            at_edge = f"{self.cell(table)} = {self.neighbour()} + 1;".replace(spelled, spelled.replace(test[0], "3"))
            store = f"{{ if ({test}) {at_edge} else {store} }}"
        looked_up = f"{self.cell(table)} = weight[(unsigned){terms[0]} % 256];"
        return rng.choice([store] * 4 + [f"if (weight[x + y] > 60) {store}", f"if (x % 3) {store} else {looked_up}"])

    def text(self) -> str:
        rng, kind, name = self.rng, self.type, f"step{self.number}_0"
        side = 0 if self.is_tight else 3
        if self.order.startswith("rows"):
            row = "h + 2 - step" if self.order == "rows upwards" else "step + 3"
            place, guard, lines = f"x = t + {side}, y = {row}", "t < w", "h"
            span = "first = 0, points = w"
        else:
            is_by_row = self.order == "diagonals"
            one, other, length, limit = ("y", "x", "h", "w") if is_by_row else ("x", "y", "w", "h")
            lines, guard = "w + h - 1", "t < points"
            place = f"{one} = first + t + 3, {other} = step + 6 - {one}"
            span = f"first = std::max(0, step - {limit} + 1), points = std::min(step + 1, {length}) - first"
            if rng.random() < 0.3:
                span, guard = f"first = 0, points = {length}", f"t < points && {other} >= 3 && {other} < {limit} + 3"
        numbers = "int w, int h, int pitch, int step, int first, int points"
        skip = rng.choice(["", "", "if (step % 29 == 13) continue;", f"if (step == 50) show({self.number}, a, bytes);"])
        return f"""__global__ void {name}({kind} *a, {kind} *b, const unsigned char *weight, {numbers}) {{
  const int t = blockIdx.x * blockDim.x + threadIdx.x, {place};
  if ({guard}) {{ {" ".join(map(self.store, self.tables))} }}
}}
static void scene{self.number}(int w, int h, int steps, int mode) {{
  if (steps == 14) w *= {5 if self.order.startswith("rows") else 4}, h *= {3 if self.order.startswith("rows") else 6};
  const int pitch = w + {2 * side}, count = pitch * (h + 6);
  const size_t bytes = count * sizeof({kind});
  {kind} *a, *b; unsigned char *weight;
  cudaMalloc(&a, bytes); cudaMalloc(&b, bytes); cudaMalloc(&weight, w + h + 256);
  cudaMemcpy(a, noise<{kind}>(count, 1).data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(b, noise<{kind}>(count, 2).data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(weight, noise<unsigned char>(w + h + 256, 3).data(), w + h + 256, cudaMemcpyHostToDevice);
  for (int step = 0; step < {lines}; step++) {{
    {skip}
    const int {span}, blocks = (points + 31) / 32 - (mode == 1 && points > 32);
    {name}<<<blocks, 32>>>(a, mode == 2 ? a : b, weight, w, h, pitch, step, first, points);
  }}
  show({self.number}, a, bytes); show({self.number}, b, bytes);
  cudaFree(a); cudaFree(b); cudaFree(weight);
}}"""
