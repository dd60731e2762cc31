"""Random loops of small launches, copies and fills for cycles.py. Each step reads what other blocks wrote before it."""

from __future__ import annotations

import random

INDEX = "const int i = blockIdx.x * blockDim.x + threadIdx.x;"
# A body, and its launch's geometry. The blocks of those that cooperate have 64 threads.
KERNELS = [
    (f"{INDEX} if (i < n) out[i] = in[(i * 7 + t) % n] * 3 + t;", "(n + 47) / 48, 48"),
    (f"{INDEX} for (int at = i; at < n; at += gridDim.x * blockDim.x) out[at] += in[n - 1 - at] + i;", "3, 32"),
    (
        "const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; "
        "if (x >= w || y * w + x >= n) return; out[y * w + x] = __ldg(&in[(x * 5 + y) % n]) + blockIdx.y * gridDim.x;",
        "dim3((w + 3) / 4, (n / w + 4) / 4), dim3(4, 4)",
    ),
    (
        "const int i = ((blockIdx.z * 2 + threadIdx.z) * 3 + threadIdx.y) * 5 + threadIdx.x; "
        "if (i < n) out[i] ^= in[n - 1 - i] + threadIdx.y;",
        "dim3(1, 1, (n + 29) / 30), dim3(5, 3, 2)",
    ),
    ("out[t % n] = in[0] + in[n - 1];", "1, 1"),
    (f"{INDEX} if (i < n - t % n) atomicAdd(&out[in[i] % n], i + 1);", "(n - t % n + 31) / 32, 32"),
    (
        f"{INDEX} __shared__ unsigned tile[64]; tile[threadIdx.x] = in[i % n]; __syncthreads(); "
        "if (i < n) out[i] = tile[63 - threadIdx.x] + t;",
        "(n + 63) / 64, 64",
    ),
    (
        "extern __shared__ unsigned sums[]; const int rank = threadIdx.y * 8 + threadIdx.x; "
        "if (blockIdx.x >= n) return; sums[rank] = in[(blockIdx.x * 64 + rank) % n]; __syncthreads(); "
        "for (int gap = 32; gap > 0; gap /= 2) { if (rank < gap) sums[rank] += sums[rank + gap]; __syncthreads(); } "
        "if (rank == 0) out[blockIdx.x] = sums[0];",
        "6, dim3(8, 8), 256",
    ),
    (
        f"{INDEX} const unsigned value = __shfl_xor_sync(~0u, in[i % n], 5); if (i < n) out[i] = value + 1;",
        "(n + 63) / 64, 64",
    ),
]
MOVES = [
    "cudaMemcpy(OUT, IN, bytes, cudaMemcpyDeviceToDevice);",
    "if (cudaMemcpyAsync(OUT + 1, IN, bytes / 2 - 1, cudaMemcpyDeviceToDevice, stream)) exit(3);",
    "cudaMemset(OUT, t, bytes / 3);",
    "cudaMemsetAsync((char *)OUT + t % 3, 0x1a5, bytes - 2, stream);",
]


class SmallLaunches:
    def __init__(self, number: int) -> None:
        self.number, self.rng = number, random.Random(number)

    def text(self) -> str:
        rng, kernels, trip = self.rng, [], []
        has_stream = rng.random() < 0.3
        for position, (body, geometry) in enumerate(rng.choices(KERNELS, k=rng.choice([2, 2, 3]))):
            name, restrict = f"step{self.number}_{position}", rng.choice(["", "__restrict__"])
            kernels.append(
                f"__global__ void {name}(const unsigned *{restrict} in, unsigned *out, int n, int w, int t) "
                f"{{ {body} }}"
            )
            source, target = rng.sample("abc", 2)
            shared = "" if geometry.endswith("256") else ", 0"
            trip.append(f"{name}<<<{geometry}{shared}, stream>>>({source}, {target}, n, w, t);")
            if rng.random() < 0.4:
                source, target = rng.sample("abc", 2)
                trip.append(rng.choice(MOVES).replace("OUT", target).replace("IN", source))
            trip.append(rng.choice(["", "", "std::swap(a, b);", "cudaDeviceSynchronize();"]))
        trip.append(
            rng.choice(["", f"if (t % 9 == 8) show({self.number}, a, bytes);", "if (mode == 2 && t == 8) break;"])
        )
        lines = [
            "const int n = w * h; const size_t bytes = n * sizeof(unsigned); unsigned *a, *b, *c;",
            f"cudaStream_t stream = 0; {'cudaStreamCreate(&stream);' * has_stream}",
            *(
                f"cudaMalloc(&{name}, bytes); "
                f"cudaMemcpy({name}, noise<unsigned>(n, {seed}).data(), bytes, cudaMemcpyHostToDevice);"
                for seed, name in enumerate("abc")
            ),
            "for (int t = 0; t < steps; t++) {",
            *trip,
            "}",
            *(f"show({self.number}, {name}, bytes); cudaFree({name});" for name in "abc"),
        ]
        head = f"static void scene{self.number}(int w, int h, int steps, int mode) {{"
        return "\n".join([*kernels, head, *(f"  {line}" for line in lines), "}"])
