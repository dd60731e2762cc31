#include "rewriters/emit/print/host_helpers.h"

#include "rewriters/core/host_plan.h"

namespace warpsmith::rewrite {

// Users' macros are in force here, so names are lower-case or unusual. The code is C++11.
const std::vector<Helper> &hostHelpers() {
  static const std::vector<Helper> helpers{
      {kMayPutOff, {}, R"(
// Whether the host's code is still what was proved blind to work that is put off. It is defined at the end of the file.
static inline bool may_put_off();
)"},
      {kHeldLaunch, {kValidGeometry, kMayPutOff}, R"(
// A launch that has been asked for, and is not made yet.
template <typename launch_t>
struct held_launch {
  union { launch_t call; };
  bool waits;

  held_launch() : waits(false) {}
  void hold(const launch_t &given) {
    __builtin_memcpy((void *)&call, &given, sizeof given);
    waits = true;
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
      {kCopiesWaitFor, {}, R"(
// Whether cudaMemcpy waits for the stream's work.
static inline bool copies_wait_for(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return stream == 0;
#else
  unsigned flags = 0;
  return stream == 0 || (cudaStreamGetFlags(stream, &flags) == cudaSuccess && !(flags & cudaStreamNonBlocking));
#endif
}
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
      {kAllowsShared, {"quietly"}, R"(
static inline bool allows_shared(const void *kernel, int bytes) {
  return quietly([&] { return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes); });
}
)"},
      {"is_pinned", {}, R"(
static inline bool is_pinned(const void *address) {
  cudaPointerAttributes found;
  return address && cudaPointerGetAttributes(&found, address) == cudaSuccess && found.type == cudaMemoryTypeHost;
}
)"},
      {"notes", {}, R"(
// Host memory that is to be pinned, or has been. Pinning starts CUDA, so it waits until the program has done that.
namespace {
struct notes {
  struct entry_t { const void *address; size_t bytes; bool was_tried; };

  // Calls `visit` with each entry, for one thread at a time.
  template <typename visit_t>
  static void each(visit_t visit) {
    while (__atomic_test_and_set(&shared().locked, __ATOMIC_ACQUIRE)) continue;
    for (entry_t &entry : shared().entries) visit(entry);
    __atomic_clear(&shared().locked, __ATOMIC_RELEASE);
  }

private:
  static notes &shared() {
    static notes all;
    return all;
  }
  entry_t entries[64];
  bool locked;
};
} // namespace
)"},
      {kNote, {"notes", kMayPutOff}, R"(
template <typename item_t>
static item_t *note(item_t *items, size_t count) {
  bool is_noted = !items || count == 0 || !may_put_off();
  notes::each([&](notes::entry_t &entry) {
    if (!is_noted && !entry.address) entry = {(const void *)items, count * sizeof(item_t), false}, is_noted = true;
  });
  return items;
}
)"},
      {kPinNoted, {"notes", "quietly"}, R"(
// Memory that cannot be pinned stays as it is, and works as before.
static inline void pin_noted() {
  notes::each([](notes::entry_t &entry) {
    if (entry.address && !entry.was_tried) quietly([&] { return cudaHostRegister((void *)entry.address, entry.bytes, cudaHostRegisterPortable); });
    entry.was_tried = true;
  });
}

template <typename item_t>
static item_t *pin_noted(item_t *copied) {
  pin_noted();
  return copied;
}
)"},
      {kUnpin, {"notes", "is_pinned"}, R"(
template <typename item_t>
static item_t *unpin(item_t *items) {
  notes::each([&](notes::entry_t &entry) {
    if (entry.address != (const void *)items) return;
    if (entry.was_tried && is_pinned(entry.address)) cudaHostUnregister((void *)items);
    entry.address = nullptr;
  });
  return items;
}
)"},
      {kNotedMalloc, {kNote}, R"(
static inline void *noted_malloc(size_t bytes) { return note((char *)__builtin_malloc(bytes), bytes); }
)"},
      {kNotedCalloc, {kNote}, R"(
static inline void *noted_calloc(size_t count, size_t each) { return note((char *)__builtin_calloc(count, each), count * each); }
)"},
      {kNotedScope, {kNote, kUnpin}, R"(
// Lets a vector's elements be pinned. The vector must not grow meanwhile.
struct noted_scope {
  const void *items;

  template <typename vector_t>
  explicit noted_scope(const vector_t &vector) : items(note(vector.data(), vector.size())) {}
  ~noted_scope() { unpin(items); }
};
)"},
      {kCopyPipeline, {kMayPutOff, "quietly", "is_pinned"}, R"(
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
    const bool overlaps = may_put_off() && bytes > 0 && cudaPeekAtLastError() == cudaSuccess && is_pinned((void *)address) && is_pinned((void *)(address + bytes - 1)) && prepare(lane, slot, bytes);
    if ((uploads || !overlaps) && is_arriving(address, address + bytes)) drain();
    if (!overlaps) return passed(cudaMemcpy(to, from, bytes, kind));
    if (!uploads) expect(address, address + bytes);
    const cudaStream_t fills = uploads ? lane.stream : 0, empties = uploads ? 0 : lane.stream;
    cudaStreamWaitEvent(fills, slot.emptied, 0);
    const cudaError_t filling = cudaMemcpyAsync(slot.staging, from, bytes, uploads ? kind : cudaMemcpyDeviceToDevice, fills);
    if (filling != cudaSuccess) return passed(filling);
    cudaEventRecord(slot.filled, fills);
    cudaStreamWaitEvent(empties, slot.filled, 0);
    const cudaError_t emptying = cudaMemcpyAsync(to, slot.staging, bytes, uploads ? cudaMemcpyDeviceToDevice : kind, empties);
    cudaEventRecord(slot.emptied, empties);
    return passed(emptying);
  }

  // After an error the program may do anything, so no copy stays on its way.
  cudaError_t passed(cudaError_t status = cudaSuccess) {
    if (status != cudaSuccess || cudaPeekAtLastError() != cudaSuccess) finish();
    return status;
  }

  void finish() {
    for (lane_t &lane : lanes) {
      if (lane.stream) cudaStreamSynchronize(lane.stream);
      for (slot_t &slot : lane.slots) {
        if (slot.emptied) cudaEventSynchronize(slot.emptied);
        if (slot.emptied) cudaEventDestroy(slot.emptied);
        if (slot.filled) cudaEventDestroy(slot.filled);
        // cudaFree would wait for all that the program has queued.
        if (slot.staging) cudaFreeAsync(slot.staging, 0);
      }
      if (lane.stream) cudaStreamDestroy(lane.stream);
      lane = lane_t();
    }
    arriving = 0;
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
           quietly([&] { return cudaMallocAsync(&slot.staging, bytes, 0); }) &&
           quietly([&] { return cudaEventRecord(slot.emptied, 0); });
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
  size_t ranges[64][2], arriving = 0;
};
)"},
  };
  return helpers;
}

} // namespace warpsmith::rewrite
