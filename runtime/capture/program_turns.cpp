#include "runtime/capture/program_turns.h"

#include <utility>

namespace warpsmith::runtime {
namespace {

/// A loop that waits for each of its steps would otherwise queue behind the others at each of them.
constexpr std::chrono::milliseconds kPauseThatEndsTurn{20};

} // namespace

ProgramTurns::ProgramTurns(const std::filesystem::path &file)
    : file_(file), watcher_([this](const std::stop_token &stop) { yieldWhenIdle(stop); }) {}

void ProgramTurns::callBegins() {
  const std::lock_guard lock(mutex_);
  ++callsUnderWay_;
  if (turn_) return;
  turn_.emplace();
  lastCall_ = std::chrono::steady_clock::now();
  save();
}

void ProgramTurns::callEnds(bool leavesWorkQueued) {
  const std::lock_guard lock(mutex_);
  // A call may have begun before anyone was watching.
  callsUnderWay_ = std::max(callsUnderWay_ - 1, 0);
  hasWorkQueued_ = leavesWorkQueued;
  const auto now = std::chrono::steady_clock::now(), before = std::exchange(lastCall_, now);
  if (turn_) used_ += now - before;
  if (!leavesWorkQueued) save();
}

void ProgramTurns::save() {
  // Both numbers only grow, so they cover what stood there.
  file_.seekp(0) << std::chrono::nanoseconds(GpuTurn::timeWaited()).count() << ' ' << used_.count() << std::flush;
}

void ProgramTurns::yieldWhenIdle(const std::stop_token &stop) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(kPauseThatEndsTurn / 4);
    const std::lock_guard lock(mutex_);
    if (callsUnderWay_ == 0 && !hasWorkQueued_ && std::chrono::steady_clock::now() - lastCall_ > kPauseThatEndsTurn)
      turn_.reset();
  }
}

} // namespace warpsmith::runtime
