// One fibre runs thread after thread, and another takes over only when a thread has to wait. A kernel that never
// synchronises therefore costs one switch per block.
#include "testsuite/cpu_runner/lib/block.h"

#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/fibre.h"

#include <algorithm>
#include <span>
#include <vector>

uint3 threadIdx;

namespace cpu_runner {
namespace {

enum class State { Ready, AtBarrier, AtWarp, Converging, Yielding, Exited };

struct Thread {
  State state = State::Exited;
  Fibre *fibre = nullptr;
  /// The mask of a thread that is AtWarp, or the site of one that is Converging.
  unsigned key = 0;
  uint64_t value = 0;
  /// Where a warp's meeting leaves its outcome, on the waiting thread's stack.
  WarpValues *outcome = nullptr;
};

struct Block {
  ThreadBody body{};
  Order order = Order::Forward;
  std::vector<Thread> threads;
  unsigned started = 0;
  unsigned current = 0;
  BarrierTally tally;

  unsigned inTurn(unsigned turn) const { return order == Order::Forward ? turn : threads.size() - 1 - turn; }
};

Block block;
bool isCooperative = false;
/// Never destroyed: unwinding a fibre throws, and a kernel may end the program from one.
std::vector<Fibre *> &idle = *new std::vector<Fibre *>;

Thread &makeCurrent(unsigned index) {
  block.current = index;
  threadIdx = coordinates(index, blockDim);
  return block.threads[index];
}

void runUnstartedThreads(Fibre &fibre) {
  while (block.started < block.threads.size()) {
    Thread &thread = makeCurrent(block.inTurn(block.started++));
    thread = {State::Ready, &fibre};
    block.body.run(block.body.closure);
    thread.state = State::Exited;
  }
  idle.push_back(&fibre);
}

Fibre &takeFibre() {
  if (idle.empty()) return *new Fibre(runUnstartedThreads);
  Fibre *fibre = idle.back();
  idle.pop_back();
  return *fibre;
}

void wait(State state, unsigned key, uint64_t value, WarpValues *outcome) {
  Thread &thread = block.threads[block.current];
  thread = {state, thread.fibre, key, value, outcome};
  thread.fibre->suspend();
}

/// Releases the lanes that wait for the same thing as `first`, unless one that they need is elsewhere.
bool releaseGroup(std::span<Thread> warp, Thread first) {
  WarpValues outcome;
  for (unsigned lane = 0; lane < warp.size(); ++lane) {
    if (warp[lane].state == first.state && warp[lane].key == first.key) {
      outcome.present |= 1u << lane;
      outcome.values[lane] = warp[lane].value;
    } else if (first.state == State::AtWarp && (first.key >> lane & 1) && warp[lane].state != State::Exited) {
      return false;
    }
  }
  for (unsigned lane = 0; lane < warp.size(); ++lane) {
    if (!(outcome.present >> lane & 1)) continue;
    *warp[lane].outcome = outcome;
    warp[lane].state = State::Ready;
  }
  return true;
}

bool releaseWarps() {
  bool released = false;
  for (size_t base = 0; base < block.threads.size(); base += warpSize) {
    auto warp = std::span(block.threads).subspan(base, std::min<size_t>(warpSize, block.threads.size() - base));
    for (const Thread &thread : warp)
      if (thread.state == State::AtWarp || thread.state == State::Converging) released |= releaseGroup(warp, thread);
  }
  return released;
}

bool isYielding(const Thread &thread) { return thread.state == State::Yielding; }

/// False once every thread has exited, or while one waits for other blocks.
bool releaseBarrier() {
  if (std::ranges::any_of(block.threads, isYielding)) return false;
  block.tally = {};
  for (Thread &thread : block.threads) {
    if (thread.state == State::Exited) continue;
    if (thread.state != State::AtBarrier) fail("deadlock: a warp's mask names a lane that waits for something else");
    ++block.tally.arrived;
    block.tally.agreed += thread.value;
    thread.state = State::Ready;
  }
  return block.tally.arrived > 0;
}

void startBlock(ThreadBody body, Order order) {
  block.body = body;
  block.order = order;
  block.started = 0;
  block.threads.resize(size_t(blockDim.x) * blockDim.y * blockDim.z);
  while (block.started < block.threads.size()) takeFibre().resume();
}

void goOn() {
  do {
    for (unsigned turn = 0; turn < block.threads.size(); ++turn)
      if (unsigned index = block.inTurn(turn); block.threads[index].state == State::Ready)
        makeCurrent(index).fibre->resume();
  } while (releaseWarps() || releaseBarrier());
}

} // namespace

uint3 coordinates(uint64_t index, dim3 extent) {
  uint64_t row = index / extent.x;
  return {unsigned(index % extent.x), unsigned(row % extent.y), unsigned(row / extent.y)};
}

void runBlock(ThreadBody body, Order order) {
  startBlock(body, order);
  goOn();
}

void runBlocksTogether(ThreadBody body, Order order) {
  constexpr int kMostRounds = 100000;
  std::vector<Block> blocks(gridDim.x);
  isCooperative = true;
  for (int round = 0, busy = 1; busy > 0; ++round) {
    if (round == kMostRounds) fail("deadlock: the blocks of a cooperative launch wait for each other");
    busy = 0;
    for (unsigned turn = 0; turn < gridDim.x; ++turn) {
      blockIdx = {order == Order::Forward ? turn : gridDim.x - 1 - turn, 0, 0};
      std::swap(block, blocks[turn]);
      if (round == 0) startBlock(body, order);
      for (Thread &thread : block.threads)
        if (round > 0 && isYielding(thread)) thread.state = State::Ready;
      goOn();
      busy += std::ranges::any_of(block.threads, isYielding);
      std::swap(block, blocks[turn]);
    }
  }
  isCooperative = false;
}

BarrierTally meetBlock(bool predicate) {
  wait(State::AtBarrier, 0, predicate, nullptr);
  return block.tally;
}

WarpValues meetWarp(unsigned mask, uint64_t value) {
  if (!(mask >> currentLane() & 1)) fail("lane " + std::to_string(currentLane()) + " is missing from its own mask");
  WarpValues outcome;
  wait(State::AtWarp, mask, value, &outcome);
  return outcome;
}

unsigned meetConverged(unsigned site) {
  WarpValues outcome;
  wait(State::Converging, site, 0, &outcome);
  return outcome.present;
}

unsigned currentLane() { return block.current % warpSize; }

} // namespace cpu_runner

void __threadfence_block() {
  if (cpu_runner::isCooperative && gridDim.x > 1) cpu_runner::wait(cpu_runner::State::Yielding, 0, 0, nullptr);
}
