"""What the CuPy drop-ins would launch, which runs on the CPU runner in place of a GPU."""

from __future__ import annotations

import dataclasses
import json
import os
import struct

from scratch import InScratchFolder
from warpsmith._checks import Argument, Launch, UnmetError, rewritten
from warpsmith._raw_source import RawSource

CODE = """template <typename T>
__global__ void blur(const T *in, T *out, int w, int h, float gain) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  T sum = 0;
  for (int d = -1; d <= 1; d++) sum += in[y * w + min(max(x + d, 0), w - 1)];
  out[y * w + x] = sum * gain + 1;
}
"""
# Addresses are given in a pool that starts here.
POOL = 1 << 40
MAIN = """
#include <cstdio>
#include <cstring>
#include <vector>
char *pool;
struct Bits {
  unsigned long long bits;
  template <typename T> operator T() const { T value; memcpy(&value, &bits, sizeof value); return value; }
  template <typename T> operator T *() const { return (T *)(pool + (bits - (1ull << 40))); }
};
int main() {
  std::vector<float> host(1 << 16);
  for (size_t i = 0; i < host.size(); ++i) host[i] = i % 251 / 7.0f;
  cudaMalloc(&pool, 4 << 16);
  cudaMemcpy(pool, host.data(), 4 << 16, cudaMemcpyHostToDevice);
  LAUNCH;
  cudaMemcpy(host.data(), pool, 4 << 16, cudaMemcpyDeviceToHost);
  for (float value : host) printf("%a\\n", value);
}
"""


def launch_of(width: int, height: int, start: int = 0) -> Launch:
    values = zip("QQiif", (POOL + start, POOL + (1 << 17), width, height, 0.3), strict=True)
    arguments = tuple(Argument(struct.pack(kind, value)) for kind, value in values)
    return Launch((-(-width // 16), -(-height // 16), 1), (16, 16, 1), 0, arguments)


class RawKernels(InScratchFolder):
    def result_of(self, code: str, name: str, launch: Launch) -> str:
        values = ", ".join(f"Bits{{{int.from_bytes(one.data, 'little')}ull}}" for one in launch.arguments)
        statement = f"{name}<<<dim3{launch.grid}, dim3{launch.block}>>>({values})"
        (self.folder / "run.cu").write_text(code + MAIN.replace("LAUNCH", statement))
        self.call(os.environ["CPU_NVCC"], "run.cu", "-o", "run")
        return self.call("./run")

    def tuned_source(self) -> RawSource:
        (self.folder / "k.cu").write_text(CODE + "void *kernel = (void *)blur<float>;\n")
        self.call("nvcc", "-arch=sm_90", "-ftz=true", "-cubin", "k.cu")
        cubin = (self.folder / "k.cubin").read_bytes()
        source = RawSource(CODE, ("-ftz=true",), "sm_90", cubin, {"blur<float>": "_Z4blurIfEvPKT_PS0_iif"})
        watched = self.folder / ".warpsmith" / "warpsmith.plan" / "watched"
        watched.mkdir(parents=True)
        source.report(watched, "test")
        self.assertIn("with CuPy", self.call("warpsmith", "tune", "--no-gpu", "--force", "coarsen,vectorize"))
        return source

    def test_run_as_the_plan_says_with_the_same_result(self) -> None:
        source, plan = self.tuned_source(), self.folder / "warpsmith.plan.json"
        entry = source.entry_in(plan)
        assert entry is not None
        aligned, general = entry["kernels"]["blur<float>"]
        for variant, launch in ((aligned, launch_of(128, 40)), (general, launch_of(131, 37, start=4))):
            # The CPU runner does not fuse multiply-adds by itself.
            original = CODE.replace("sum * gain + 1", "__fmaf_rn(sum, gain, 1)")
            fast = self.result_of(variant["code"], "candidate", rewritten(variant, launch))
            self.assertEqual(fast, self.result_of(original, "blur<float>", launch))

        whole = launch_of(128, 40)
        for launch, requirement in (
            (launch_of(128, 40, start=4), "aligned"),
            (dataclasses.replace(whole, block=(16, 16, 2)), "the shape that the kernel was written for"),
            (dataclasses.replace(whole, block=(64, 64, 1)), "CUDA reports errors"),
            (dataclasses.replace(whole, arguments=whole.arguments[:3]), "sizes of the kernel's parameters"),
        ):
            with self.assertRaisesRegex(UnmetError, requirement):
                rewritten(aligned, launch)

        self.call("nvcc", "-arch=sm_90", "-ftz=true", "-fmad=false", "-cubin", "k.cu")
        self.assertIsNone(dataclasses.replace(source, cubin=(self.folder / "k.cubin").read_bytes()).entry_in(plan))
        plan.write_text(json.dumps(json.loads(plan.read_text()), sort_keys=True))
        self.assertEqual(source.entry_in(plan), entry)
        plan.write_text(plan.read_text().replace("candidate(", "candidate ("))
        with self.assertRaisesRegex(ValueError, "was edited"):
            source.entry_in(plan)

    def test_remember_a_choice_only_for_an_equal_launch(self) -> None:
        script = """
import cupy, numpy, warpsmith.cupy as w
cupy.cuda.runtime.getDevice = lambda: 0
launcher = w._Launcher(None, "k")
launcher._choose = lambda original, launch, device: print(launch.grid[0], launch.arguments[0].data.hex())
for blocks, value in [(1, numpy.int32(1)), (1, numpy.int32(1)), (2, numpy.int32(1)), (1, 1), (1, 0.0), (1, -0.0)]:
    launcher.tries(None, (blocks,), (32,), (value,), {})
"""
        chosen = ["1 01000000", "2 01000000", "1 0100000000000000", "1 0000000000000000", "1 0000000000000080"]
        self.assertEqual(self.call("python", "-c", script).splitlines(), chosen)

    def test_are_made_like_cupys(self) -> None:
        script = "import cupy, warpsmith.cupy as w; k = w.RawKernel('code', 'k', ('-DA',), plan='p')\n"
        self.assertIn(
            "True k ('-DA',)",
            self.call("python", "-c", script + "print(isinstance(k, cupy.RawKernel), k.name, k.options)"),
        )
