// Kernels whose memory is not one cudaMalloc for each buffer, or whose launch is not a plain <<<>>>.
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <cuda_bf16.h>
#include <vector>

const int kRows = 2048, kColumns = 2048, kCount = kRows * kColumns;

// Each thread walks a row, so that every one of these has much to gain.
#define WALK(name, value, ...)                                                                                         \
  __global__ void name(__VA_ARGS__, float *out, int rows, int columns) {                                               \
    int row = blockIdx.x * blockDim.x + threadIdx.x;                                                                   \
    if (row >= rows) return;                                                                                           \
    for (int column = 0; column < columns; ++column) out[row * columns + column] = value;                              \
  }
WALK(pooled, in[row * columns + column] + __bfloat162float(weights[column]), const float *in, const __nv_bfloat16 *weights)
WALK(ordered, in[row * columns + column] + 1, const float *in)
WALK(mapped, in[row * columns + column] + 2, const float *in)
WALK(graphed, in[row * columns + column] + 3, const float *in)
WALK(called, in[row * columns + column] + 4, const float *in)
WALK(configured, in[row * columns + column] + 5, const float *in)
WALK(tabled, table[row][column] + 6, const float *const *table)
WALK(fetched, tex1Dfetch<float>(in, row * columns + column) + 7, cudaTextureObject_t in)
WALK(sampled, tex2D<float>(in, column, row) + 8, cudaTextureObject_t in)

__global__ void summed(const float *in, const __nv_bfloat16 *weights, float *sums, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int column = 0; column < columns; ++column)
    atomicAdd(&sums[column], in[row * columns + column] * __bfloat162float(weights[column]));
}

static std::vector<float> host(kCount);

static void show(const char *name, const float *device) {
  std::vector<unsigned> bits(kCount);
  cudaMemcpy(bits.data(), device, kCount * 4, cudaMemcpyDeviceToHost);
  unsigned digest = 0;
  for (unsigned word : bits) digest = digest * 31 + word;
  printf("%s %08x %d\n", name, digest, (int)cudaGetLastError());
}

static float *filled(void *device) {
  cudaMemcpy(device, host.data(), kCount * 4, cudaMemcpyHostToDevice);
  return (float *)device;
}

// One reservation, mapped in pieces that are smaller than a buffer.
static char *mapPieces(size_t bytes) {
  const size_t piece = 2 << 20;
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr start = 0;
  cuMemAddressReserve(&start, 4 * bytes, 0, 0, 0);
  for (size_t at = 0; at < bytes; at += piece) {
    CUmemGenericAllocationHandle handle;
    cuMemCreate(&handle, piece, &properties, 0);
    cuMemMap(start + at, piece, 0, handle, 0);
  }
  cuMemSetAccess(start, bytes, &access, 1);
  return (char *)start;
}

static cudaTextureObject_t textureOf(const cudaResourceDesc &resource) {
  cudaTextureDesc sampling = {};
  cudaTextureObject_t object = 0;
  cudaCreateTextureObject(&object, &resource, &sampling, nullptr);
  return object;
}

int main() {
  for (float &value : host) value = rand() % 1000 / 8.0f;
  const size_t bytes = kCount * 4;
  int rows = kRows, columns = kColumns;
  char *pool;
  cudaMalloc(&pool, 3 * bytes);
  cudaMemset(pool, 0x3f, 3 * bytes);
  float *in = filled(pool + 8192), *out = (float *)(pool + bytes + 65536), *sums = (float *)(pool + 4096 + 2 * bytes + 65536);
  pooled<<<rows / 128, 128>>>(in, (__nv_bfloat16 *)pool, out, rows, columns);
  show("pooled", out);
  cudaMemset(sums, 0, columns * 4);
  summed<<<rows / 128, 128>>>(in, (__nv_bfloat16 *)pool, sums, rows, columns);
  show("summed", out);

  float *first, *second;
  cudaMallocAsync(&first, bytes, 0);
  cudaMallocAsync(&second, bytes, 0);
  ordered<<<rows / 128, 128>>>(filled(first), second, rows, columns);
  show("ordered", second);

  char *pieces = mapPieces(3 * bytes);
  mapped<<<rows / 128, 128>>>(filled(pieces + 512), (float *)(pieces + bytes + 1024), rows, columns);
  show("mapped", (float *)(pieces + bytes + 1024));

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  graphed<<<rows / 128, 128, 0, stream>>>(in, out, rows, columns);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph, 0);
  cudaGraphLaunch(instance, stream);
  show("graphed", out);

  void *arguments[] = {&in, &out, &rows, &columns};
  printf("%d\n", (int)cudaLaunchKernel((void *)called, rows / 128, 128, arguments));
  show("called", out);
  cudaLaunchConfig_t configuration = {};
  configuration.gridDim = rows / 128;
  configuration.blockDim = 128;
  printf("%d\n", (int)cudaLaunchKernelEx(&configuration, configured, in, out, rows, columns));
  show("configured", out);

  std::vector<float *> starts;
  for (int row = 0; row < rows; ++row) starts.push_back((row % 2 ? first : in) + row * columns);
  float **table;
  cudaMalloc(&table, rows * sizeof(float *));
  cudaMemcpy(table, starts.data(), rows * sizeof(float *), cudaMemcpyHostToDevice);
  tabled<<<rows / 128, 128>>>(table, second, rows, columns);
  show("tabled", second);

  cudaResourceDesc linear = {}, image = {};
  linear.resType = cudaResourceTypeLinear;
  linear.res.linear = {in, cudaCreateChannelDesc<float>(), bytes};
  image.resType = cudaResourceTypeArray;
  cudaMallocArray(&image.res.array.array, &linear.res.linear.desc, columns, rows);
  cudaMemcpy2DToArray(image.res.array.array, 0, 0, host.data(), columns * 4, columns * 4, rows, cudaMemcpyHostToDevice);
  textureOf(linear);
  fetched<<<rows / 128, 128>>>(textureOf(linear), second, rows, columns);
  show("fetched", second);
  sampled<<<rows / 128, 128>>>(textureOf(image), second, rows, columns);
  show("sampled", second);
}
