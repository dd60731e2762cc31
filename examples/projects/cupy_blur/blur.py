"""A box blur as a RawKernel. It prints the time and a digest of the result."""

import hashlib

import cupy
import numpy
from warpsmith.cupy import RawKernel

SOURCE = """
extern "C" __global__ void blur(const float *in, float *out, int width, int height, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
  out[y * width + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}
"""
SIDE = 4096

blur = RawKernel(SOURCE, "blur")
image = cupy.asarray(numpy.random.default_rng(0).random((SIDE, SIDE), dtype=numpy.float32))
out = cupy.empty_like(image)
arguments = (image, out, numpy.int32(SIDE), numpy.int32(SIDE), numpy.int32(2))
blur((SIDE // 16, SIDE // 16), (16, 16), arguments)
start, end = cupy.cuda.Event(), cupy.cuda.Event()
start.record()
for _ in range(10):
    blur((SIDE // 16, SIDE // 16), (16, 16), arguments)
end.record()
end.synchronize()
print(f"{cupy.cuda.get_elapsed_time(start, end) / 10:.3f} ms, {hashlib.sha256(out.get().tobytes()).hexdigest()[:8]}")
