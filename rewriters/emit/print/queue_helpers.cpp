#include "rewriters/emit/print/queue_helpers.h"

#include "analysis/frontend/host_program.h"
#include "rewriters/core/host_plan.h"
#include "rewriters/emit/print/guard_helpers.h"
#include "rewriters/loops/join_steps.h"

namespace warpsmith::rewrite {

static_assert(frontend::HeldLoop::kArgumentBytes == 208 && kMostCycles == 16 && kLaunchClocks == 4000,
              "the helpers spell these out");

// The code is C++11.
const std::vector<Helper> &queueHelpers() {
  static const std::vector<Helper> helpers{
      {kLaunchQueue, {kMayPutOff, kValidGeometry, kIsCapturing, kAttributesOf, "quietly"}, R"(
// A launch that has been asked for, and is not made yet.
struct queued_launch {
  // Makes it; or, given room for them, lists the places of its arguments and returns its kernel.
  const void *(*use)(const queued_launch &, cudaStream_t, void **);
  size_t shared;
  dim3 grid, block;
  // Whether its launcher has a faster kernel, which a graph would pass over.
  bool is_tuned;
  alignas(16) unsigned char arguments[208];

  unsigned long long threads() const { return 1ull * grid.x * grid.y * grid.z * block.x * block.y * block.z; }
  bool has_shape_of(const queued_launch &other) const { return __builtin_memcmp(this, &other, arguments - (const unsigned char *)this) == 0; }

  template <typename record_t>
  record_t &as() const {
    static_assert(sizeof(record_t) <= sizeof arguments && alignof(record_t) <= 16, "warpsmith: optimize this file again");
    return *(record_t *)(void *)arguments;
  }
};

template <typename item_t, typename value_t>
static void keep(item_t &item, const value_t &value) {
  static_assert(sizeof item == sizeof value, "warpsmith: optimize this file again");
  __builtin_memcpy((void *)&item, (const void *)&value, sizeof item);
}

// Whether CUDA will accept the launch.
template <typename kernel_t, kernel_t kernel>
static bool cannot_fail(dim3 grid, dim3 block, size_t shared) {
  const cudaFuncAttributes *found = attributes_of<kernel_t, kernel>();
  return found && valid_geometry(grid, block) && block.x * block.y * block.z <= (unsigned)found->maxThreadsPerBlock &&
         shared <= (size_t)found->maxDynamicSharedSizeBytes && shared + found->sharedSizeBytes <= 49152;
}

namespace {
// Takes the launches of a loop, from resume() until pause(). Nothing in between can tell that they are made late.
// What a file may not need is a template, of which nvcc does not warn.
class launch_queue {
public:
  // Makes some of the launches, from the first on, and returns how many.
  typedef size_t (*runner_t)(launch_queue &, const queued_launch *, size_t);
  enum { capacity = 192, longest_graph = 48 };

  explicit launch_queue(runner_t runner) : runner_(runner) {}
  ~launch_queue() { finish(); }

  static launch_queue *&current() {
    static thread_local launch_queue *queue = nullptr;
    return queue;
  }

  void resume() {
    if (current() || !may_put_off() || cudaPeekAtLastError() != cudaSuccess) return;
    if (!launches_) launches_ = (queued_launch *)__builtin_malloc(capacity * sizeof(queued_launch));
    if (launches_) current() = this;
  }

  // The program is about to wait for the GPU, which does not cover what is queued.
  template <int = 0>
  void will_wait() { owes_wait_ = true; }

  void pause() {
    if (current() == this) {
      run(0);
      current() = nullptr;
      // The program may now destroy its stream, or need the memory.
      if (stream || owned.scratch_bytes > (256u << 20)) release();
    }
    owes_wait_ = false;
    known_count = 0;
  }

  // Ends the loop, but keeps any scratch memory: a process's first cudaFreeAsync takes milliseconds.
  void leave() {
    pause();
    if (owned.graph) release();
    __builtin_free(launches_);
    launches_ = nullptr;
  }

  void finish() {
    leave();
    release();
  }

  // The program has just waited for the whole device, so cudaFree adds no wait.
  template <int = 0>
  void has_waited() { release(true); }

  // Room for a launch, or null if it has to be made at once.
  queued_launch *add(bool may_wait, cudaStream_t on) {
    if (may_wait && on != stream) {
      run(0);
      release();
      stream = on;
    }
    if (!may_wait || (count_ == 0 && is_capturing(on))) return pause(), nullptr;
    if (count_ == capacity) run(longest_graph - 1);
    ++added;
    return (queued_launch *)__builtin_memset((void *)(launches_ + count_++), 0, sizeof(queued_launch));
  }

  // Whether what it owns serves the stream. A default stream has another number on another device, or after a reset.
  template <int = 0>
  bool may_own() {
    unsigned long long number = 0;
    if (!quietly([&] { return cudaStreamGetId(stream, &number); })) return false;
    if (owned.scratch || owned.graph) return number == owned.stream_number;
    owned.stream_number = number;
    return cudaGetDevice(&owned.device) == cudaSuccess;
  }

  // The first cudaMallocAsync takes milliseconds.
  template <int = 0>
  bool get_scratch(size_t bytes) {
    if (owned.scratch) return bytes <= owned.scratch_bytes;
    if (beside_captures([&] { return cudaMalloc(&owned.scratch, bytes); })) owned.scratch_bytes = bytes;
    return owned.scratch_bytes > 0;
  }

  // Stretches of the device's own memory that fills and copies have named. None is freed until the queue pauses.
  struct stretch_t {
    const void *start;
    size_t bytes;
  } known[8] = {};
  size_t known_count = 0;

  cudaStream_t stream = 0;
  size_t added = 0;
  // Set once CUDA has refused something that the runner needs.
  bool has_given_up = false;
  struct owned_t {
    int device;
    unsigned long long stream_number;
    void *scratch;
    size_t scratch_bytes;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    size_t node_count;
    cudaGraphNode_t nodes[longest_graph];
    queued_launch *in_graph;
  } owned = {};

private:
  // Makes a call that would otherwise spoil a graph that another thread is recording.
  template <typename call_t>
  static bool beside_captures(call_t call) {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    const bool is_done = quietly(call);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return is_done;
  }

  void run(size_t kept) {
    current() = nullptr;
    size_t done = 0;
    while (count_ - done > kept) {
      const size_t made = has_given_up ? 0 : runner_(*this, launches_ + done, count_ - done);
      if (made == 0) launches_[done].use(launches_[done], stream, nullptr);
      done += made ? made : 1;
    }
    if (owes_wait_ && done > 0 && kept == 0) cudaStreamSynchronize(stream);
    count_ -= done;
    __builtin_memmove((void *)launches_, launches_ + done, count_ * sizeof(queued_launch));
    current() = this;
  }

  void release(bool may_wait = false) {
    int device = 0;
    if ((owned.scratch || owned.graph) && cudaGetDevice(&device) == cudaSuccess) {
      if (device != owned.device) cudaSetDevice(owned.device);
      unsigned long long number = 0;
      if (cudaStreamGetId(stream, &number) == cudaSuccess && number == owned.stream_number) {
        // cudaFree would wait for all that the program has queued.
        if (owned.scratch && (may_wait || !quietly([&] { return cudaFreeAsync(owned.scratch, stream); })))
          beside_captures([&] { return cudaFree(owned.scratch); });
        if (owned.ready) cudaGraphExecDestroy(owned.ready);
        if (owned.graph) cudaGraphDestroy(owned.graph);
      }
      if (device != owned.device) cudaSetDevice(device);
    }
    __builtin_free(owned.in_graph);
    owned = owned_t();
    added = 0;
  }

  runner_t runner_;
  queued_launch *launches_ = nullptr;
  size_t count_ = 0;
  bool owes_wait_ = false;
};
} // namespace
)"},
      {kQueuedMove, {kLaunchQueue}, R"(
// A copy within the device, or with no source a fill.
struct __attribute__((may_alias)) queued_move {
  void *to;
  const void *from;
  size_t bytes;
  unsigned char value;

  // As a copy of elements of this size; -1 if it is none.
  int count(size_t size) const { return from && ((size_t)to | (size_t)from | bytes) % size == 0 && bytes / size < 0x7fff0000 ? (int)(bytes / size) : -1; }

  __device__ void make(size_t thread, size_t threads) const {
    const size_t wide = ((size_t)to | (size_t)from) % 16 == 0 ? bytes / 16 : 0;
    const unsigned word = value * 0x01010101u;
    for (size_t at = thread; at < wide; at += threads) ((uint4 *)to)[at] = from ? ((const uint4 *)from)[at] : make_uint4(word, word, word, word);
    for (size_t at = wide * 16 + thread; at < bytes; at += threads) ((unsigned char *)to)[at] = from ? ((const unsigned char *)from)[at] : value;
  }
};

static __global__ void move_bytes(queued_move move) { move.make(blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x); }

static inline const void *use_queued_move(const queued_launch &launch, cudaStream_t stream, void **places) {
  queued_move &move = launch.as<queued_move>();
  if (places) *places = &move;
  else if (move.from) cudaMemcpyAsync(move.to, move.from, move.bytes, cudaMemcpyDeviceToDevice, stream);
  else cudaMemsetAsync(move.to, move.value, move.bytes, stream);
  return (const void *)(void (*)(queued_move))move_bytes;
}
)"},
      {kQueueMoves, {kQueuedMove, "allocation_of"}, R"(
static inline bool is_on_device(launch_queue &queue, const void *start, size_t bytes) {
  for (size_t at = 0; at < queue.known_count && at < 8; ++at)
    if (queue.known[at].start == start && queue.known[at].bytes >= bytes) return true;
  int device = -1;
  cudaPointerAttributes first, last;
  const char *end = (const char *)((size_t)start + bytes - 1);
  if (!quietly([&] { return cudaGetDevice(&device); }) || !quietly([&] { return cudaPointerGetAttributes(&first, start); }) ||
      !quietly([&] { return cudaPointerGetAttributes(&last, end); }) || first.type != cudaMemoryTypeDevice ||
      last.type != cudaMemoryTypeDevice || first.device != device || !allocation_of(start) || allocation_of(start) != allocation_of(end))
    return false;
  queue.known[queue.known_count++ % 8] = launch_queue::stretch_t{start, bytes};
  return true;
}

// False if it has to be made at once, as one that CUDA might refuse has.
static inline bool queue_move(void *to, const void *from, bool is_fill, int value, size_t bytes, cudaStream_t stream) {
  launch_queue *queue = launch_queue::current();
  if (!queue) return false;
  const size_t gap = (size_t)to > (size_t)from ? (size_t)to - (size_t)from : (size_t)from - (size_t)to;
  queued_launch *launch = queue->add(bytes > 0 && is_on_device(*queue, to, bytes) && (is_fill || (gap >= bytes && is_on_device(*queue, from, bytes))), stream);
  if (!launch) return false;
  launch->use = use_queued_move;
  launch->grid = dim3(bytes < (4u << 20) ? (unsigned)(bytes / 4096 + 1) : 1024);
  launch->block = dim3(256);
  queued_move &move = launch->as<queued_move>();
  move.to = to, move.from = from, move.bytes = bytes, move.value = (unsigned char)value;
  return true;
}

__attribute__((unused)) static inline cudaError_t queue_fill(void *to, int value, size_t bytes) {
  return queue_move(to, nullptr, true, value, bytes, 0) ? cudaSuccess : cudaMemset(to, value, bytes);
}

__attribute__((unused)) static inline cudaError_t queue_fill_on(void *to, int value, size_t bytes, cudaStream_t stream = 0) {
  return queue_move(to, nullptr, true, value, bytes, stream) ? cudaSuccess : cudaMemsetAsync(to, value, bytes, stream);
}

__attribute__((unused)) static inline cudaError_t queue_copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return queue_move(to, from, false, 0, bytes, 0) ? cudaSuccess : cudaMemcpy(to, from, bytes, kind);
}

__attribute__((unused)) static inline cudaError_t queue_copy_on(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream = 0) {
  return queue_move(to, from, false, 0, bytes, stream) ? cudaSuccess : cudaMemcpyAsync(to, from, bytes, kind, stream);
}
)"},
      {kGraphRunner, {kLaunchQueue}, R"(
static inline bool are_alike(const queued_launch *one, const queued_launch *other, size_t count) {
  return __builtin_memcmp(one, other, count * sizeof(queued_launch)) == 0;
}

// Adds the launch to the graph as its node `at`, or makes that node this launch.
static inline cudaError_t set_node(launch_queue::owned_t &owned, size_t at, const queued_launch &launch) {
  void *arguments[sizeof launch.arguments];
  cudaKernelNodeParams node = {};
  node.func = (void *)launch.use(launch, 0, arguments);
  node.gridDim = launch.grid;
  node.blockDim = launch.block;
  node.sharedMemBytes = (unsigned)launch.shared;
  node.kernelParams = arguments;
  __builtin_memcpy((void *)&owned.in_graph[at], &launch, sizeof launch);
  if (owned.ready) return cudaGraphExecKernelNodeSetParams(owned.ready, owned.nodes[at], &node);
  return cudaGraphAddKernelNode(&owned.nodes[at], owned.graph, at > 0 ? &owned.nodes[at - 1] : nullptr, at > 0, &node);
}

// A runner. The graph is a line of `longest` launches or a few less, and is made once the loop has shown `least`.
template <size_t longest, size_t least>
static size_t replay_as_graph(launch_queue &queue, const queued_launch *launches, size_t count) {
  launch_queue::owned_t &owned = queue.owned;
  if (count < (owned.ready ? owned.node_count : longest) || (!owned.ready && queue.added < least) || !queue.may_own()) return 0;
  for (size_t at = 0; at < (owned.ready ? owned.node_count : longest); ++at)
    if (launches[at].is_tuned) return 0;
  bool is_good = true;
  if (!owned.ready) {
    // With whole rounds of the loop, the fewest nodes change from one replay to the next.
    size_t round = 1, most = 0;
    for (size_t length = 1; length <= longest / 2; ++length) {
      size_t alike = 0;
      for (size_t at = 0; at < longest / 2; ++at)
        alike += (launches[at].use == launches[at + length].use) + are_alike(launches + at, launches + at + length, 1);
      if (alike > most) most = alike, round = length;
    }
    owned.node_count = longest / round * round;
    owned.in_graph = (queued_launch *)__builtin_malloc(longest * sizeof(queued_launch));
    is_good = owned.in_graph && quietly([&] { return cudaGraphCreate(&owned.graph, 0); });
  }
  for (size_t at = 0; is_good && at < owned.node_count; ++at)
    if (!owned.ready || !are_alike(owned.in_graph + at, launches + at, 1))
      is_good = quietly([&] { return set_node(owned, at, launches[at]); });
  queue.has_given_up = !(is_good && (owned.ready || quietly([&] { return cudaGraphInstantiateWithFlags(&owned.ready, owned.graph, 0); })) &&
                         quietly([&] { return cudaGraphLaunch(owned.ready, queue.stream); }));
  return queue.has_given_up ? 0 : owned.node_count;
}
)"},
      {kValuesOf, {}, R"(
// An argument that differs from step to step.
template <typename item_t, int count>
struct values_of {
  item_t item[count];

  __device__ item_t operator[](int step) const { return item[step]; }
};
)"},
      {kTiledPasses, {kLaunchQueue, kAllowsShared}, R"(
// One launch of a kernel that takes overlapping tiles through several cycles of a loop.
struct tiled_pass {
  dim3 grid;
  int first, cycles, is_last;
  // Scratch memory, or null for the program's own buffers.
  void *from, *to;
};

struct tiled_passes {
  const void *kernel;
  int shared_bytes;
  long long cells[3];
  // A tile's sides, and how much of each a cycle spoils.
  int tile[3], overlap[3];
  // In clocks, for one tile.
  int cycle_cost, transfer_cost;
  long long copy_bytes;
  int copies;

  long long tiles(int axis, int cycles) const {
    const int owned = tile[axis] - cycles * overlap[axis];
    return owned < 1 ? 0 : (cells[axis] + owned - 1) / owned;
  }

  // The cycles in a launch at which one cycle costs least, or 0.
  int best_cycles(int processors) const {
    int best = 0;
    double least = 0;
    for (int cycles = 1; cycles <= 16 && tiles(1, cycles) <= 65535 && tiles(2, cycles) <= 65535; ++cycles) {
      const long long waves = (tiles(0, cycles) * tiles(1, cycles) * tiles(2, cycles) + processors - 1) / processors;
      if (waves == 0) break;
      const double cost = (waves * ((double)cycles * cycle_cost + transfer_cost) + 4000) / cycles;
      if (best == 0 || cost < least) best = cycles, least = cost;
    }
    return best;
  }

  // Makes the cycles, or all but one, and returns how many. The last launch leaves them in the program's buffers.
  template <typename launch_t>
  int run(launch_queue &queue, int cycles, launch_t launch) const {
    int processors = 0;
    if (cycles < 2 || !queue.may_own()) return 0;
    queue.has_given_up = !(quietly([&] { return cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, queue.owned.device); }) &&
                           best_cycles(processors) > 0 &&
                           allows_shared(kernel, shared_bytes) &&
                           queue.get_scratch((size_t)copy_bytes * copies));
    if (queue.has_given_up) return 0;
    const int each = best_cycles(processors);
    int passes = (cycles + each - 1) / each;
    if (passes == 1 || (copies == 1 && passes % 2 == 1)) passes += passes < cycles ? 1 : -1;
    if (cycles > passes * each) cycles = passes * each;
    char *const scratch = (char *)queue.owned.scratch;
    tiled_pass pass = {};
    for (int left = passes; left > 0; --left) {
      pass.first += pass.cycles;
      pass.cycles = (cycles - pass.first) / left;
      pass.grid = dim3((unsigned)tiles(0, pass.cycles), (unsigned)tiles(1, pass.cycles), (unsigned)tiles(2, pass.cycles));
      pass.is_last = left == 1;
      pass.from = pass.to;
      pass.to = left % 2 == 0 ? scratch : left > 1 && copies > 1 ? scratch + copy_bytes : nullptr;
      launch(pass);
    }
    return cycles;
  }
};
)"},
  };
  return helpers;
}

} // namespace warpsmith::rewrite
