#include "rewriters/emit/print/persist_helpers.h"

#include "rewriters/emit/print/queue_helpers.h"
#include "rewriters/loops/step_table.h"

namespace warpsmith::rewrite {

// The code is C++11.
const std::vector<Helper> &persistHelpers() {
  static const std::vector<Helper> helpers{
      {kButterflyPass, {kValuesOf}, R"(
// Steps on pairs of cells whose numbers differ in one bit. A tile has the cells that differ in the bits of the steps.
template <int most_steps, int most_bits, int slots>
struct butterfly_pass {
  int steps = 0, tile_bits = 0, bits[most_steps];
  long long cells = 0;
  unsigned in_tile = 0;
  dim3 grid, block;
  values_of<int, most_bits> masks = {};
  // A thread makes a group of steps in registers. Four bits give each step's place in the tile, and then comes their count.
  values_of<int, most_steps + 2> groups = {};
  int last_group = 1;

  bool add(long long bit, long long its_cells) {
    if (steps == 0) {
      cells = its_cells;
      if (cells < 64 || cells > 1 << 28) return false;
      // Smaller tiles keep more of the GPU busy.
      for (tile_bits = most_bits; cells % (1 << tile_bits) != 0 || (tile_bits > 10 && cells >> tile_bits < 128);) --tile_bits;
      // With the lowest bits, a warp's cells are neighbours in memory.
      in_tile = 31;
    }
    if (tile_bits < 6 || its_cells != cells || cells % (2ll << bit) != 0 || __builtin_popcount(in_tile | 1u << bit) > tile_bits) return false;
    in_tile |= 1u << bit;
    bits[steps++] = (int)bit;
    return true;
  }

  int place_of(int step) const { return __builtin_popcount(in_tile & ((1u << bits[step]) - 1)); }

  void finish() {
    while (__builtin_popcount(in_tile) < tile_bits) in_tile |= in_tile + 1;
    for (unsigned at = 0, left = in_tile; left != 0; left &= left - 1) masks.item[at++] = (int)(left & -left);
    for (int slot = 0; slot < slots; ++slot) groups.item[0] |= (tile_bits - slots + slot) << 4 * slot;
    for (int step = 0; step < steps;) {
      int word = 0, held = 0, count = 0;
      for (; count < slots && step < steps && !(held >> place_of(step) & 1); ++step) {
        word |= place_of(step) << 4 * count++;
        held |= 1 << place_of(step);
      }
      // Slots with no step take the nearest places.
      int spare = __builtin_ctz(held) < tile_bits - slots ? __builtin_ctz(held) : tile_bits - slots;
      for (int slot = count; slot < slots; ++spare)
        if (!(held >> spare & 1)) word |= spare << 4 * slot++;
      groups.item[last_group++] = word | count << 16;
    }
    groups.item[last_group] = groups.item[0];
    grid = dim3((unsigned)(cells >> tile_bits));
    block = dim3(1u << (tile_bits - slots));
  }
};
)"},
      {kPrefetch, {}, R"(
static __device__ __forceinline__ void prefetch(unsigned long long address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.L1 [%0];" : : "l"(address));
#endif
}
)"},
      {kRecurrencePass, {kValuesOf}, R"(
// Steps that each fill a line of a table. A point's element is start + point * across, and the line moves `onward` with
// each step. Loads reach `depth` steps back, and in all `beyond` positions past the ends of a line.
template <int most_steps, int threads, int overlap, int depth, int beyond>
struct recurrence_pass {
  int steps = 0;
  long long start = 0, across = 0, onward = 0, low = 0, high = 0, longest = 0;
  dim3 grid, block;
  // For each step, its points, and the one at the lowest position of the pass.
  values_of<int, most_steps> begins = {}, ends = {}, firsts = {};

  static long long size_of(long long value) { return value < 0 ? -value : value; }

  bool add(long long its_start, long long its_across, long long its_onward, long long begin, long long end) {
    const long long limit = 1 << 29;
    if (steps == 0) start = its_start, across = its_across, onward = its_onward, low = begin, high = end;
    if (its_across != across || its_onward != onward || across == 0 || onward == 0 || size_of(across) > limit || size_of(onward) > limit || end > limit)
      return false;
    const long long moved = its_start - start - steps * onward, origin = moved / across;
    const long long from = origin + begin < low ? origin + begin : low, to = origin + end > high ? origin + end : high;
    if (end - begin > longest) longest = end - begin;
    if (moved % across != 0 || size_of(origin) > limit || to - from > longest + 8 * most_steps) return false;
    // Otherwise two cells might be one element.
    if (size_of(onward) * (steps + 1 + depth) > size_of(across) && size_of(across) * (to - from + beyond) > size_of(onward)) return false;
    low = from, high = to;
    begins.item[steps] = (int)begin, ends.item[steps] = (int)end, firsts.item[steps] = (int)-origin;
    ++steps;
    return true;
  }

  void finish() {
    for (int step = 0; step < steps; ++step) firsts.item[step] += (int)low;
    const int owned = threads - (steps - 1) * overlap;
    grid = dim3((unsigned)((high - low + owned - 1) / owned));
    block = dim3(threads);
  }
};
)"},
      {kResidentSteps, {kLaunchQueue}, R"(
static __device__ __forceinline__ uint3 place_in(uint3 sides, unsigned number) {
  return sides.y * sides.z == 1 ? make_uint3(number, 0, 0) : make_uint3(number % sides.x, number / sides.x % sides.y, number / sides.x / sides.y);
}

// Launches that one kernel makes in turn. If it has several blocks, CUDA starts it only when all of them fit at once.
template <typename arguments_t, int most_steps>
struct resident_steps {
  struct step_t {
    int kernel;
    uint3 grid, block;
    arguments_t arguments;

    // Each thread of the launch gets some thread of this one.
    template <typename call_t>
    __device__ __forceinline__ void each_thread(call_t call) const {
      const unsigned size = block.x * block.y * block.z, all = size * grid.x * grid.y * grid.z;
      for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < all; at += gridDim.x * blockDim.x)
        call(place_in(block, at % size), place_in(grid, at / size));
    }

    template <typename call_t>
    __device__ __forceinline__ void each_block(call_t call) const {
      for (unsigned at = blockIdx.x; at < grid.x * grid.y * grid.z; at += gridDim.x) {
        call(place_in(block, threadIdx.x), place_in(grid, at));
        __syncthreads();
      }
    }
  };

  // Counts the blocks that have ended a step.
  unsigned *arrivals;
  int count;
  unsigned most_threads, shared_bytes;
  step_t steps[most_steps];

  __device__ __forceinline__ void end_step(int step) const {
    if (step + 1 == count) return;
    __syncthreads();
    if (gridDim.x == 1) return;
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(arrivals, 1u);
      while (*(volatile unsigned *)arrivals < (step + 1) * gridDim.x) __threadfence_block();
      __threadfence();
    }
    __syncthreads();
  }

  // Room for the arguments of one more step, or null. A launch that fills the GPU is better off by itself.
  arguments_t *add(int kernel, const queued_launch &launch) {
    const double threads = (double)launch.grid.x * launch.grid.y * launch.grid.z * launch.block.x * launch.block.y * launch.block.z;
    if (count == most_steps || threads > 1 << 19) return nullptr;
    if (threads > most_threads) most_threads = (unsigned)threads;
    if (launch.shared > shared_bytes) shared_bytes = (unsigned)launch.shared;
    step_t &step = steps[count++];
    step.kernel = kernel, step.grid = launch.grid, step.block = launch.block;
    return &step.arguments;
  }

  // Returns how many steps were made. With `threads` 0, blocks may have any size.
  size_t run(launch_queue &queue, const void *kernel, unsigned threads) {
    int processors = 1, each = 1;
    if (count < 2 || !queue.may_own()) return 0;
    bool is_good = quietly([&] { return cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, queue.owned.device); });
    if (threads == 0) {
      const unsigned share = most_threads / processors;
      threads = ((most_threads <= 1024 ? most_threads : share < 256 ? 256 : share < 1024 ? share : 1024) + 31) / 32 * 32;
    }
    unsigned blocks = (most_threads + threads - 1) / threads;
    if (blocks > (unsigned)processors) {
      is_good = is_good && quietly([&] { return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, (int)threads, shared_bytes); }) && each > 0;
      if (blocks > (unsigned)(processors * each)) blocks = processors * each;
    }
    void *table = this;
    if (is_good && blocks > 1) {
      is_good = queue.get_scratch(sizeof *arrivals) && quietly([&] { return cudaMemsetAsync(queue.owned.scratch, 0, sizeof *arrivals, queue.stream); });
      arrivals = (unsigned *)queue.owned.scratch;
    }
    queue.has_given_up = !(is_good && quietly([&] { return cudaLaunchCooperativeKernel(kernel, dim3(blocks), dim3(threads), &table, shared_bytes, queue.stream); }));
    return queue.has_given_up ? 0 : count;
  }
};
)"},
  };
  return helpers;
}

} // namespace warpsmith::rewrite
