"""Random sorting networks and transforms for cycles.py: each step works on pairs of cells that differ in one bit."""

from __future__ import annotations

import random

# What a kernel is told of its step's bit, how the host says it, and how the kernel gets the pair's distance from that.
ARGUMENTS = [
    ("1 << bit", "told"),
    ("bit", "1 << told"),
    ("bit + 1", "(1 << told) >> 1"),
    ("2 << bit", "told / 2"),
    ("(1 << bit) - 1", "told + 1"),
    ("levels - bit", "(size & -size) >> told"),
]
# Each sets `low` and `high` from the thread's index `i`, and runs BODY. The first group has a thread for each cell.
BY_CELL = [
    "INT low = i, high = i ^ span; if (i < size && high > low) { BODY }",
    "if (i >= size || (i ^ span) < i) return; INT low = i, high = i | span; BODY",
    "if (i < size && (i & span)) { INT low = i - span, high = i; BODY }",
    "if (i >= size) return; int high = -1, low = i; if (i < i / (2 * span) * (2 * span) + span) high = i + span; "
    "if (high >= 0) { BODY }",
    "if (i < size && i / span % 2 == 0) { INT low = i, high = i + span; BODY }",
]
BY_PAIR = [
    "if (i >= size / 2) return; INT low = 2 * i - (i & (span - 1)), high = low + span; BODY",
    "if (i < size / 2) { INT low = i / span * 2 * span + i % span, high = low + span; BODY }",
    "if (i < size >> 1) { INT low = ((i & ~(span - 1)) << 1) | (i & (span - 1)), high = low ^ span; BODY }",
    "if (2 * i < size) { INT low = i + i / span * span, high = low | span; BODY }",
]
# These have no pairs of that kind, and must not be taken for them.
IMPOSTORS = [
    "INT low = i, high = i ^ (2 * span - 1); if (i < size && high > low) { BODY }",
    "if (i >= size / 2) return; INT low = 2 * i - (i & (span - 1)), high = low + span; if (span == 64) high ^= 1; BODY",
]


class Network:
    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)
        self.type = self.rng.choice(["unsigned", "unsigned", "float", "double", "unsigned char"])
        self.layout = self.rng.choice(["array", "array", "structs", "two arrays", "halves"])

    def cell(self, member: int, index: str) -> str:
        if self.layout == "structs":
            return f"a[3 * {index} + {2 * member}]"
        return f"{'ab'[member]}[{index}]"

    def exchange(self, member: int) -> str:
        low, high, kind = self.cell(member, "low"), self.cell(member, "high"), self.type
        swap = f"{{ {kind} kept = {low}; {low} = {high}; {high} = kept; }}"
        scale = "0.25f * " if kind in ("float", "double") else ""
        weight = self.rng.choice(["1", "weight[low % span]", "weight[i]", "(turn + 1)"])
        if member == 1 and self.rng.random() < 0.5:
            return self.ride(swap)
        return self.rng.choice(
            [
                f"if (({low} > {high}) == ((low & run) == 0)) {swap}",
                f"{{ bool up = !(low & run); if ((up && {low} > {high}) || (!up && {low} < {high})) {swap} }}",
                f"if (low / run % 2) {{ if ({low} < {high}) {swap} }} else if ({high} < {low}) {swap}",
                f"{{ {kind} x = {low}, y = {high} * ({weight} % 3); "
                f"{low} = {scale}(x + y); {high} = {scale}(x - y); }}",
                f"{low} = {scale}({low} + {high} + {self.cell(0, 'high')});",
                f"{{ {high} += {scale}{low}; if (turn == 1) {low} = {high}; }}",
            ]
        )

    def ride(self, swap: str) -> str:
        """The second member is used only under a test of the first, as the values of a sort by key are."""
        low, high = self.cell(1, "low"), self.cell(1, "high")
        test = f"({self.cell(0, 'low')} > {self.cell(0, 'high')}) != ((low + turn) % 3 == 0)"
        return f"if ({test}) " + self.rng.choice(
            [
                *[swap] * 3,
                f"{low} = {high};",
                f"{{ {self.type} x = {low}, y = {high}; {low} = turn ? y : x; {high} = x; }}",
                f"{low} = {high} + 1;",
                f"{{ {swap} {self.cell(0, 'low')} = {low}; }}",
            ]
        )

    def text(self) -> str:
        rng, kind, name = self.rng, self.type, f"step{self.number}_0"
        told, span = rng.choice(ARGUMENTS)
        frame = rng.choice([*BY_CELL, *BY_PAIR, rng.choice(IMPOSTORS)])
        body = " ".join(self.exchange(member) for member in range(1 if self.layout == "array" else 2))
        code = f"INT i = blockIdx.x * blockDim.x + threadIdx.x, span = {span}; {frame.replace('BODY', body)}"
        parameters = f"{kind} *a, {kind} *b, const unsigned char *weight, int size, int told, int run, int turn"
        launch = f"{name}<<<blocks, 64>>>(a, b, weight, size, {told}, 2 << stage, turn);"
        loops = rng.choice(
            [
                "for (int stage = 0; stage < levels; stage++) for (int bit = stage; bit >= 0; bit--)",
                "for (int bit = 0, stage = 3; bit < levels; bit++)",
                "for (int stage = 0, bit = 0; stage < 20; stage++, bit = (bit * 5 + stage) % levels)",
            ]
        )
        return f"""__global__ void {name}({parameters}) {{
  {code.replace("INT", rng.choice(["int", "unsigned"]))}
}}
static void scene{self.number}(int w, int h, int steps, int mode) {{
  const int levels = 3 + w % 11, size = (mode == 2 ? 3 : 1) << levels, count = 3 * size;
  const size_t bytes = count * sizeof({kind});
  {kind} *a, *other; unsigned char *weight;
  cudaMalloc(&a, bytes); cudaMalloc(&other, bytes); cudaMalloc(&weight, size);
  {kind} *b = {"a + size" if self.layout == "halves" else "steps == 11 ? a : other"};
  cudaMemcpy(a, noise<{kind}>(count, 1).data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(other, noise<{kind}>(count, 2).data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(weight, noise<unsigned char>(size, 3).data(), size, cudaMemcpyHostToDevice);
  const int blocks = (size + 63) / 64 - (mode == 1 && size > 64 ? h % 2 * size / 256 * 3 : 0);
  for (int turn = 0; turn < 2; turn++) {{
    {loops} {launch}
  }}
  show({self.number}, a, bytes); show({self.number}, other, bytes);
  cudaFree(a); cudaFree(other); cudaFree(weight);
}}"""
