#include "rewriters/print/host_helpers.h"

#include "rewriters/passes/host_plan.h"

namespace warpsmith::rewrite {

// Users' macros are in force here, so names are lower-case or unusual. The code is C++11.
const std::vector<Helper> &hostHelpers() {
  static const std::vector<Helper> helpers{
      {kHeldLaunch, {kValidGeometry}, R"(
// A launch that has been asked for, and is not made yet.
template <typename launch_t>
struct held_launch {
  union { launch_t call; };
  bool waits;

  held_launch() : waits(false) {}
  // Returns false for a launch that CUDA may refuse, whose error the program expects at once.
  bool hold(const launch_t &given) {
    __builtin_memcpy((void *)&call, &given, sizeof given);
    waits = true;
    return valid_geometry(given.launch_grid, given.launch_block);
  }
  bool take() {
    const bool waited = waits;
    waits = false;
    return waited;
  }
};
)"},
      {kSameBits, {}, R"(
template <typename value_t>
static bool same_bits(value_t one, value_t other) { return __builtin_memcmp(&one, &other, sizeof one) == 0; }
)"},
      {"quietly", {}, R"(
// Makes a call that may fail, and leaves cudaGetLastError as it was.
template <typename call_t>
static bool quietly(call_t call) {
  if (cudaPeekAtLastError() != cudaSuccess) return false;
  if (call() == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}
)"},
      {"is_pinned", {}, R"(
static inline bool is_pinned(const void *address) {
  cudaPointerAttributes found;
  return address && cudaPointerGetAttributes(&found, address) == cudaSuccess && found.type == cudaMemoryTypeHost;
}
)"},
      {kPin, {"quietly"}, R"(
// Memory that cannot be pinned stays as it is, and works as before.
template <typename item_t>
static item_t *pin(item_t *items, size_t count) {
  if (items && count > 0) quietly([=] { return cudaHostRegister((void *)items, count * sizeof(item_t), cudaHostRegisterPortable); });
  return items;
}
)"},
      {kUnpin, {"is_pinned"}, R"(
template <typename item_t>
static item_t *unpin(item_t *items) {
  if (is_pinned(items)) cudaHostUnregister((void *)items);
  return items;
}
)"},
      {kPinnedMalloc, {kPin}, R"(
static inline void *pinned_malloc(size_t bytes) { return pin((char *)__builtin_malloc(bytes), bytes); }
)"},
      {kPinnedCalloc, {kPin}, R"(
static inline void *pinned_calloc(size_t count, size_t each) { return pin((char *)__builtin_calloc(count, each), count * each); }
)"},
      {kPinnedScope, {kPin, kUnpin}, R"(
// Keeps a vector's elements pinned. The vector must not grow meanwhile.
struct pinned_scope {
  const void *items;

  template <typename vector_t>
  explicit pinned_scope(const vector_t &vector) : items(pin(vector.data(), vector.size())) {}
  ~pinned_scope() { unpin(items); }
};
)"},
      {kCopyPipeline, {"quietly", "is_pinned"}, R"(
// Overlaps a loop's copies with its kernels. The program's device buffers are still read and written in its own order,
// on the default stream. Only the way over the bus, from and to staging buffers, runs beside that.
class copy_pipeline {
public:
  ~copy_pipeline() { finish(); }

  // As cudaMemcpy, except that the host's memory is in use until finish().
  cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    const bool uploads = kind == cudaMemcpyHostToDevice;
    const size_t address = (size_t)(uploads ? from : to);
    lane_t &lane = lanes[uploads];
    slot_t &slot = lane.slots[lane.turn++ % 3];
    const bool overlaps = bytes > 0 && is_pinned((void *)address) && is_pinned((void *)(address + bytes - 1)) && prepare(lane, slot, bytes);
    if ((uploads || !overlaps) && is_arriving(address, address + bytes)) drain();
    if (!overlaps) return cudaMemcpy(to, from, bytes, kind);
    if (!uploads) expect(address, address + bytes);
    const cudaStream_t fills = uploads ? lane.stream : 0, empties = uploads ? 0 : lane.stream;
    cudaStreamWaitEvent(fills, slot.emptied, 0);
    const cudaError_t filling = cudaMemcpyAsync(slot.staging, from, bytes, uploads ? kind : cudaMemcpyDeviceToDevice, fills);
    if (filling != cudaSuccess) return filling;
    cudaEventRecord(slot.filled, fills);
    cudaStreamWaitEvent(empties, slot.filled, 0);
    const cudaError_t emptying = cudaMemcpyAsync(to, slot.staging, bytes, uploads ? cudaMemcpyDeviceToDevice : kind, empties);
    cudaEventRecord(slot.emptied, empties);
    return emptying;
  }

  // As cudaDeviceSynchronize. Only the first has other streams' work to wait for, and finish() makes up for the rest.
  cudaError_t synchronize() { return waits++ == 0 ? cudaDeviceSynchronize() : cudaSuccess; }

  void finish() {
    for (lane_t &lane : lanes) {
      if (lane.stream) cudaStreamSynchronize(lane.stream);
      for (slot_t &slot : lane.slots) {
        if (slot.emptied) cudaEventSynchronize(slot.emptied);
        if (slot.emptied) cudaEventDestroy(slot.emptied);
        if (slot.filled) cudaEventDestroy(slot.filled);
        if (slot.staging) cudaFree(slot.staging);
      }
      if (lane.stream) cudaStreamDestroy(lane.stream);
      lane = lane_t();
    }
    if (waits > 1) cudaDeviceSynchronize();
    waits = arriving = 0;
  }

private:
  struct slot_t {
    void *staging;
    size_t bytes;
    cudaEvent_t filled, emptied;
  };
  struct lane_t {
    cudaStream_t stream;
    slot_t slots[3];
    size_t turn;
  };

  static bool prepare(lane_t &lane, slot_t &slot, size_t bytes) {
    if (slot.staging) return bytes <= slot.bytes;
    slot.bytes = bytes;
    // The first copy through a slot waits for all that the program has queued, as cudaMemcpy would.
    return (lane.stream || quietly([&] { return cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking); })) &&
           (slot.filled || quietly([&] { return cudaEventCreateWithFlags(&slot.filled, cudaEventDisableTiming); })) &&
           (slot.emptied || quietly([&] { return cudaEventCreateWithFlags(&slot.emptied, cudaEventDisableTiming); })) &&
           quietly([&] { return cudaEventRecord(slot.emptied, 0); }) && quietly([&] { return cudaMalloc(&slot.staging, bytes); });
  }

  bool is_arriving(size_t from, size_t to) const {
    for (size_t i = 0; i < arriving; ++i)
      if (from < ranges[i][1] && ranges[i][0] < to) return true;
    return false;
  }

  void expect(size_t from, size_t to) {
    size_t i = 0;
    while (i < arriving && (from > ranges[i][1] || ranges[i][0] > to)) ++i;
    if (i == 64) drain(), i = 0;
    if (i == arriving || from < ranges[i][0]) ranges[i][0] = from;
    if (i == arriving || to > ranges[i][1]) ranges[i][1] = to;
    if (i == arriving) ++arriving;
  }

  void drain() {
    cudaStreamSynchronize(lanes[0].stream);
    arriving = 0;
  }

  // Downloads, and then uploads.
  lane_t lanes[2] = {};
  // The host's addresses that downloads are on their way to.
  size_t ranges[64][2], arriving = 0, waits = 0;
};
)"},
  };
  return helpers;
}

} // namespace warpsmith::rewrite
