// Two first-in, first-out queues behind one lock.
#include "tool/search/work_pool.h"

#include <algorithm>
#include <sched.h>

namespace warpsmith::tool {

WorkPool::WorkPool(size_t threads) : size_(threads) {
  for (size_t i = 0; i < threads; ++i) threads_.emplace_back([this, i] { work(i % 2 == 0); });
}

WorkPool::~WorkPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread &thread : threads_) thread.join();
}

void WorkPool::submit(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  urgent_.push_back(std::move(task));
  changed_.notify_all();
}

void WorkPool::submitForIdleTime(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(task));
  changed_.notify_all();
}

size_t WorkPool::availableCores() {
  // Each compiler takes memory, and a round of the search has no work for more.
  constexpr int most = 24;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return most;
  return static_cast<size_t>(std::clamp(CPU_COUNT(&cores), 1, most));
}

void WorkPool::work(bool takesIdleTasks) {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closing_ || !urgent_.empty() || (takesIdleTasks && !idle_.empty()); });
    if (closing_) return;
    auto &queue = urgent_.empty() ? idle_ : urgent_;
    const std::function<void()> task = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    task();
  }
}

} // namespace warpsmith::tool
