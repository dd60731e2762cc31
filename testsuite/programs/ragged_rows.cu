// Threads that walk rows of different lengths, and a maximum and a sum of floats by atomicCAS.
#include "buffers.h"

__global__ void gatherEdges(const int *first, const int *source, const float *weight, const float *rank, float *next, int nodes) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes) return;
  float sum = 0.15f;
  for (int edge = first[node]; edge < first[node + 1]; ++edge) sum += weight[edge] * rank[source[edge]];
  next[node] = sum;
}

__global__ void addEdges(const int *first, const float *weight, float *total, int nodes) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes) return;
  for (int edge = first[node]; edge < first[node + 1]; ++edge) total[node] += weight[edge];
}

__global__ void countUses(const int *first, const int *source, int *uses, int nodes) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes) return;
  for (int edge = first[node]; edge < first[node + 1]; ++edge) atomicAdd(&uses[source[edge]], 1);
}

// The terms are denormal, and every sum of them is exact.
__global__ void sumUses(const int *uses, float *sum, int nodes) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes || node % 64 != 0) return;
  float term = __int_as_float(uses[node]);
  int old = __float_as_int(*sum), assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)sum, assumed, __float_as_int(term + __int_as_float(assumed)));
  } while (assumed != old);
}

__global__ void smoothTracks(const float *tracks, float *smooth, int count, int length) {
  int track = blockIdx.x * blockDim.x + threadIdx.x;
  if (track >= count) return;
  float level = 0;
  for (int t = 0; t < length; ++t) {
    level += 0.25f * (tracks[track * length + t] - level);
    smooth[track * length + t] = level;
  }
}

__device__ void raiseTo(float *address, float value) {
  int old = __float_as_int(*address), assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)address, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (assumed != old);
}

__global__ void largestChange(const float *rank, const float *next, float *change, int nodes) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node < nodes) raiseTo(change, fabsf(next[node] - rank[node]));
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int nodes = options.integer("nodes", 1 << 19), length = options.integer("length", 48);
  std::vector<int> starts{0}, sources;
  for (int node = 0; node < nodes; ++node) {
    for (int edges = random.next() % (node % 37 ? length : 8 * length); edges > 0; --edges) sources.push_back(random.next() % nodes);
    starts.push_back(sources.size());
  }
  sources.push_back(0);
  auto floats = [&](size_t count) {
    std::vector<float> values(count);
    for (float &value : values) value = random.next() % 1000 / 999.0f;
    return upload(values);
  };
  int *first = upload(starts), *source = upload(sources);
  float *weight = floats(sources.size()), *rank = floats(nodes), *tracks = floats((size_t)nodes * length);
  float *next = results.zeros<float>(nodes), *smooth = results.zeros<float>((size_t)nodes * length), *change = results.zeros<float>(1);
  float *total = results.zeros<float>(nodes), *sum = results.zeros<float>(1);
  int *uses = results.zeros<int>(nodes);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    gatherEdges<<<(nodes + 255) / 256, 256>>>(first, source, weight, rank, next, nodes);
    addEdges<<<(nodes + 255) / 256, 256>>>(first, weight, total, nodes);
    countUses<<<(nodes + 255) / 256, 256>>>(first, source, uses, nodes);
    sumUses<<<(nodes + 255) / 256, 256>>>(uses, sum, nodes);
    smoothTracks<<<(nodes + 127) / 128, 128>>>(tracks, smooth, nodes, length);
    largestChange<<<(nodes + 255) / 256, 256>>>(rank, next, change, nodes);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
