// Loops whose queues meet what only a GPU has: a reset, a recording, streams that end, and another thread's waits.
#include <atomic>
#include <cstdio>
#include <thread>
#include <utility>
#include <vector>

constexpr int kSide = 200, kCells = kSide * kSide;

__global__ void blend(const unsigned *in, unsigned *out, int w, int t) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < w) out[y * w + x] = in[y * w + (x + 1) % w] * 3 + in[(y + w - 1) % w * w + x] + t;
}

static void start(unsigned **a, unsigned **b) {
  std::vector<unsigned> values(kCells);
  for (int i = 0; i < kCells; ++i) values[i] = i * 2654435761u;
  cudaMalloc(a, 4 * kCells), cudaMalloc(b, 4 * kCells);
  cudaMemcpy(*a, values.data(), 4 * kCells, cudaMemcpyHostToDevice);
}

static void finish(unsigned *a, unsigned *b) {
  std::vector<unsigned> values(kCells);
  unsigned digest = cudaDeviceSynchronize();
  for (const unsigned *buffer : {a, b}) {
    cudaMemcpy(values.data(), buffer, 4 * kCells, cudaMemcpyDeviceToHost);
    for (const unsigned value : values) digest = digest * 31 + value;
  }
  cudaFree(a), cudaFree(b);
  printf("%x %d\n", digest, cudaGetLastError());
}

enum Twist { kNone, kReset, kOwnStream, kRecording, kTwists };

static void play(int twist) {
  for (int run = 0; run < 3; run++) {
    unsigned *a, *b;
    start(&a, &b);
    cudaStream_t stream = 0;
    if (twist >= kOwnStream) cudaStreamCreate(&stream);
    if (twist == kRecording) cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int t = 0; t < 301; t++) {
      blend<<<dim3(13, 13), dim3(16, 16), 0, stream>>>(a, b, kSide, t);
      std::swap(a, b);
    }
    if (twist == kRecording) {
      cudaGraph_t graph;
      cudaGraphExec_t ready;
      cudaStreamEndCapture(stream, &graph);
      cudaGraphInstantiateWithFlags(&ready, graph, 0);
      cudaGraphLaunch(ready, stream);
    }
    if (stream) cudaStreamDestroy(stream);
    finish(a, b);
    if (twist == kReset) cudaDeviceReset();
  }
}

int main(int argc, char **) {
  if (argc > 1) return play(kNone), 0;
  for (int twist = kNone; twist < kTwists; ++twist) play(twist);
  std::atomic<bool> isDone{false};
  std::thread waiter([&] {
    while (!isDone)
      if (cudaDeviceSynchronize() != cudaSuccess) puts("the other thread's wait failed");
  });
  for (int turn = 0; turn < 5; ++turn) play(kNone);
  isDone = true;
  waiter.join();
}
