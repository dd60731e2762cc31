"""Random host code around launches, for hosts.py.

A scene's `mode` picks its run: 0 is the plain one, 1 starts with an error pending, 2 gives a launch a block that it
refuses, 3 takes the program's own conditions, and 4 makes a later call fail.
"""

from __future__ import annotations

import random
from collections.abc import Callable

MODES = range(5)
PRELUDE = """#include <host_library.h>
#include <cstring>
#include <utility>
using library::kBytes;
using library::kCount;

#define INDEX int i = blockIdx.x * blockDim.x + threadIdx.x
__global__ void twice(const unsigned *in, unsigned *out, int n) { INDEX; if (i < n) out[i] = 2 * in[i] + 1; }
__global__ void mix(const unsigned *in, unsigned *out, int n) { INDEX; if (i < n) out[i] = in[i] ^ (out[i] + i); }
__global__ void __launch_bounds__(64) bounded(const unsigned *in, unsigned *out, int n) {
  INDEX;
  if (i < n) out[i] = in[i] + 7;
}
__global__ void smooth(const unsigned *in, unsigned *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[y * w + x] = in[y * w + x - 1] + 3 * in[(y + 1) * w + x];
}

#define CHECK(call) do { cudaError_t status_ = (call); if (status_ != cudaSuccess) exit(int(status_)); } while (0)
#define TRY(call) do { cudaError_t status_ = (call); if (status_) return int(status_); } while (0)
static void check(cudaError_t status) { if (status != cudaSuccess) throw int(status); }
static void warn(cudaError_t status) { if (status) printf("warning %d\\n", int(status)); }
static void settle(bool waits) { if (waits) cudaDeviceSynchronize(); }
static unsigned first_of(const unsigned *data) { return data[0]; }
template <typename T> static void inspect(const T *data) {
  cudaDeviceSynchronize();
  printf("%x\\n", library::fetch(data));
}
struct Looks { ~Looks() { library::look(); } };
struct Quiet { int level; ~Quiet() {} };
static unsigned registered[kCount];
"""
# What a program does once a call has failed or a condition holds.
REACTIONS = [
    "return 5;",
    "throw 6;",
    "exit(7);",
    "{ cudaFree(b); return 8; }",
    "{ cudaFree(a); cudaFree(b); exit(9); }",
    "library::look();",
    "library::glance();",
    'puts("noted");',
    "{ cudaDeviceSynchronize(); cudaMemset(b, 1, kBytes); cudaDeviceSynchronize(); }",
    "cudaDeviceSynchronize();",
]
STATUSES = ["cudaGetLastError()", "cudaGetLastError()", "cudaPeekAtLastError()"]
CHECKS = [
    "CHECK(@);",
    "TRY(@);",
    "check(@);",
    "warn(@);",
    "@;",
    'printf("status %d\\n", int(@));',
    "if (@ != cudaSuccess) REACT",
    "if (cudaError_t status = @) REACT",
    "{ cudaError_t status = @; if (status == cudaSuccess) {} else REACT }",
    "{ cudaError_t status = @; if (mode == 3) status = cudaErrorUnknown; if (status) REACT }",
]
OBSERVERS = [
    "library::look();",
    "library::glance();",
    "inspect(b);",
    "{ Looks looks; }",
    "[&] { inspect(b); }();",
    "switch (mode) { case 3: inspect(b); default: break; }",
    "for (int k = 0; k < mode; k++) library::glance();",
    "mode == 3 ? library::look() : void();",
    "try { if (mode == 3) throw 1.0; } catch (double) { library::look(); }",
    "\n#ifndef __CUDA_ARCH__\nlibrary::look();\n#endif\n",
    "\n#ifdef TRACE\nlibrary::look();\n#endif\n",
]
HARMLESS = [
    'printf("mode %d\\n", mode);',
    'std::cout << "on " << mode << std::endl;',
    "{ Quiet quiet{mode}; }",
    "turns++;",
]
# Each reads what a wait has made visible.
READS = ["SEEN[3]", "first_of(SEEN)", "bound", "*(SEEN + 3)", "[&] { return SEEN[3]; }()"]
CONDITIONAL_WAITS = [
    "if (mode == 3) WAIT;",
    "settle(mode == 3);",
    "mode == 3 && WAIT;",
    "for (int k = 2; k < mode; k++) WAIT;",
]


class HostScene:
    """A function that launches a sequence, a loop of steps or a loop of copies, with host code all around."""

    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)
        rng = self.rng
        self.kind = rng.choice(["sequence"] * 5 + ["steps"] * 2 + ["copies"] * 2 + ["graph"])
        self.memory = (
            rng.choice(["device"] * 3 + ["managed"] * 2 + ["registered"]) if self.kind != "copies" else "device"
        )
        self.stream = {"graph": "s1", "copies": "0"}.get(self.kind, rng.choice(["0", "0", "s1"]))
        self.helpers: list[str] = []

    def wait(self) -> str:
        return self.rng.choice(["cudaDeviceSynchronize()", f"cudaStreamSynchronize({self.stream})"])

    def checked(self, call: str) -> str:
        return self.rng.choice(CHECKS).replace("@", call).replace("REACT", self.rng.choice(REACTIONS))

    def read(self) -> str:
        value = self.rng.choice(READS).replace("SEEN", "registered" if self.memory == "registered" else "b")
        use = self.rng.choice(
            [f'printf("read %x\\n", {value});', f"turns += {value};", f"turns += {value} % 2 ? 1 : 5;"]
        )
        return f"cudaDeviceSynchronize(); {use}"

    def fill(self) -> str:
        size = self.rng.choice(["kBytes", "mode == 4 ? 2 * kBytes : kBytes"])
        call = self.rng.choice([f"cudaMemset(spare, 0, {size})", f"cudaMemsetAsync(spare, 0, {size}, {self.stream})"])
        return self.checked(call)

    def statement(self) -> str:
        rng = self.rng
        makers: list[tuple[float, Callable[[], str]]] = [
            (6, lambda: self.checked(rng.choice(STATUSES))),
            (4, lambda: self.checked(self.wait())),
            (2, lambda: rng.choice(HARMLESS)),
            (1.5, lambda: f"if (mode == 3) {rng.choice(REACTIONS)}"),
            (1.5, lambda: rng.choice(CONDITIONAL_WAITS).replace("WAIT", self.wait())),
            (1.5, lambda: rng.choice(OBSERVERS)),
            (1, lambda: "std::cout << library::Element{b} << std::endl;"),
            (1.5, self.fill),
            (0.5, lambda: "cudaStreamSynchronize(s2);"),
            (0 if self.memory == "device" else 5, self.read),
        ]
        return rng.choices([make for _, make in makers], [weight for weight, _ in makers])[0]()

    def between(self) -> list[str]:
        return [self.statement() for _ in range(self.rng.choice([0, 1, 1, 2, 2, 3]))]

    def launch(self, source: str, target: str) -> str:
        rng = self.rng
        kernel = rng.choice(["twice", "mix", "bounded"])
        refused = "128" if kernel == "bounded" else "2048"
        block = rng.choice(["64", "64", f"mode == 2 ? {refused} : 64"])
        text = f"{kernel}<<<(kCount + 63) / 64, {block}, 0, {self.stream}>>>({source}, {target}, kCount);"
        spelling = rng.choice(["plain"] * 6 + ["helper"] * 3 + ["template", "lambda"])
        if spelling in ("plain", "lambda"):
            return text if spelling == "plain" else f"[&] {{ {text} }}();"
        name = f"run{self.number}_{len(self.helpers)}"
        head = "template <typename T> static void" if spelling == "template" else "static void"
        element = "T" if spelling == "template" else "unsigned"
        after = rng.choice(["", "CHECK(cudaGetLastError());", f"check({self.wait()});", "settle(mode == 3);"])
        parameters = f"{element} *{source}, {element} *{target}, int mode, cudaStream_t s1, cudaStream_t s2"
        self.helpers.append(f"{head} {name}({parameters}) {{ {text} {after} }}")
        return f"{name}({source}, {target}, mode, s1, s2);"

    def sequence(self) -> list[str]:
        lines = [self.launch("a", "b"), *self.between()]
        if self.stream == "s1" and self.rng.random() < 0.4:
            # Work on the default stream lies after the one stream's and before the other's.
            lines.append(self.rng.choice(["cudaMemset(spare, 0, kBytes);", "cudaDeviceSynchronize();"]))
            self.stream = "s2"
        lines.append(self.launch("b", "c"))
        if self.rng.random() < 0.4:
            lines += [*self.between(), self.launch("c", "b")]
        return lines

    def graph(self) -> list[str]:
        launch = "twice<<<(kCount + 63) / 64, 64, 0, s1>>>({}, kCount);"
        wait = self.rng.choice(["", "if (mode != 3) cudaStreamSynchronize(s1);", "settle(mode != 3);"])
        return [
            "if (mode == 3) cudaStreamBeginCapture(s1, cudaStreamCaptureModeGlobal);",
            *[launch.format("a, b"), wait, launch.format("b, c")],
            "if (mode == 3) {",
            "  cudaGraph_t graph; size_t nodes = 0;",
            "  warn(cudaStreamEndCapture(s1, &graph)); cudaGraphGetNodes(graph, nullptr, &nodes);",
            '  printf("%zu nodes\\n", nodes);',
            "}",
        ]

    def steps(self) -> list[str]:
        block = self.rng.choice(["dim3(4, 4)", "dim3(4, 4)", "dim3(4, mode == 2 && t == 3 ? 512 : 4)"])
        step = f"smooth<<<dim3(5, 4), {block}, 0, {self.stream}>>>(a, b, 20, 15);"
        leave = self.rng.choice(["", "", "if (mode == 3 && t == 4) break;", f"if (t == 4) {{ {self.statement()} }}"])
        return ["for (int t = 0; t < 8; t++) {", step, *self.between()[:2], leave, "std::swap(a, b);", "}"]

    def copies(self) -> list[str]:
        rng = self.rng
        calls = ["cudaMemcpy(a, input + t * kCount, kBytes, cudaMemcpyHostToDevice)"]
        calls.append("cudaMemcpy(output + t * kCount, b, kBytes, cudaMemcpyDeviceToHost)")
        upload, download = (self.checked(call) if rng.random() < 0.5 else f"{call};" for call in calls)
        show = 'printf("output %x\\n", library::digestOf(output, 6 * kCount));'
        uses = ["", "", "", "if (mode == 3 && t == 2) break;", "turns += output[t * kCount];", f"if (mode == 3) {show}"]
        uses.append("if (mode == 3 && t < 5) input[(t + 1) * kCount] = input[t * kCount]++;")
        launch = "twice<<<(kCount + 63) / 64, mode == 2 && t == 3 ? 2048 : 64>>>(a, b, kCount);"
        body = [upload, launch, *self.between()[:1], download, rng.choice(uses)]
        sums = "for (int k = 0; k < 6 * kCount; k++) turns = turns * 31 + output[k];"
        return ["for (int t = 0; t < 6; t++) {", *body, "}", sums, "free(input); free(output);"]

    def setup(self) -> list[str]:
        lines = ["unsigned *a, *b, *c, *spare, turns = 0;"]
        if self.kind == "copies":
            lines += ["unsigned *input = (unsigned *)malloc(6 * kBytes), *output = (unsigned *)calloc(6, kBytes);"]
            lines += ["for (int k = 0; k < 6 * kCount; k++) input[k] = k * k;", "library::glance();"]
        lines.append("cudaMalloc(&a, kBytes); cudaMalloc(&c, kBytes); cudaMalloc(&spare, kBytes);")
        lines += {
            "device": ["cudaMalloc(&b, kBytes);"],
            "managed": ["cudaMallocManaged(&b, kBytes);", "const unsigned &bound = b[3];"],
            "registered": [
                "cudaHostRegister(registered, kBytes, cudaHostRegisterMapped);",
                "cudaHostGetDevicePointer(&b, registered, 0);",
                "const unsigned &bound = registered[3];",
            ],
        }[self.memory]
        lines.append("library::fill(a, 1); library::fill(b, 2); library::fill(c, 3); library::tracked() = {a, b, c};")
        lines.append("cudaStream_t s1, s2; cudaStreamCreate(&s1); cudaStreamCreate(&s2);")
        return [*lines, "if (mode == 1) cudaSetDevice(9);"]

    def text(self) -> str:
        body = {"sequence": self.sequence, "graph": self.graph, "steps": self.steps, "copies": self.copies}[self.kind]()
        after = [*self.between(), self.rng.choice(["library::glance();", "", f"{self.wait()}; library::glance();"])]
        lines = [*self.setup(), *body, *after, "return int(turns % 1000);"]
        return "\n".join(
            [*self.helpers, f"static int scene{self.number}(int mode) {{", *(f"  {line}" for line in lines), "}"]
        )


class QueueScene(HostScene):
    """A function with a loop of any launches, and host code all through it."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.kind, self.stream = "steps", self.rng.choice(["0", "0", "s1"])

    def between(self) -> list[str]:
        usual = [self.checked(self.rng.choice([*STATUSES, self.wait()])) for _ in range(self.rng.choice([0, 1, 2]))]
        return super().between() if self.rng.random() < 0.3 else usual

    def move(self) -> str:
        moves = ["cudaMemsetAsync(a, t, kBytes / 2, STREAM)", "cudaMemcpyAsync(a, b, kBytes, KIND, STREAM)"]
        moves += [
            "cudaMemset(spare, t, mode == 4 && t == 3 ? 2 * kBytes : kBytes)",
            "cudaMemcpy(a, b, kBytes, KIND)",
        ] * (self.stream == "0")
        call = self.rng.choice(moves).replace("KIND", "cudaMemcpyDeviceToDevice").replace("STREAM", self.stream)
        return self.checked(call)

    def sometimes(self) -> str:
        jump = self.rng.choice(["break;", "continue;", "return 4;", self.statement(), self.statement()])
        form = self.rng.choice(
            ["if (@) #", "if (@) { # }", "if (!(@)) turns++; else #", "if (@ && library::fetch(a)) #"]
        )
        body = jump if jump.count(";") == 1 and not jump.startswith(("if", "\n")) else f"{{ {jump} }}"
        return form.replace("#", body, 1).replace("@", self.rng.choice(["t == 5", "t % 6 == 4", "mode == 3 && t == 6"]))

    def steps(self) -> list[str]:
        rng = self.rng
        body = [self.launch("a", "b"), *self.between()[:2], self.sometimes()]
        if rng.random() < 0.4:
            body.insert(1, self.move())
        if rng.random() < 0.5:
            self.stream = rng.choice([self.stream] * 5 + ["s2"])
            body += ["cudaDeviceSynchronize();" * (self.stream == "s2"), self.launch("b", "c"), *self.between()[:1]]
            body += ["cudaDeviceSynchronize();" * (self.stream == "s2")]
        lines = rng.choice(
            [
                ["for (int t = 0; t < 11; t++) {", *body, "}"],
                ["int t = 0;", "while (++t < 12) {", *body, "}"],
                ["int t = 0;", "do {", *body, "} while (++t < 11);"],
                ["for (int t = 0; t < 11 && library::fetch(c); t++) {", *body, "}"],
            ]
        )
        around = rng.choice(
            ["", "", "for (int run = 0; run < 2; run++)", "for (int run = 0; library::fetch(a), run < 2; run++)"]
        )
        return [around, "{", *lines, *self.between()[:1], "}"]
