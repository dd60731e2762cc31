// Threads that run queued tasks.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace warpsmith::tool {

class WorkPool {
public:
  /// By default, one thread for each core that this process may use.
  explicit WorkPool(size_t threads = availableCores());
  /// Waits for the tasks that have begun, and drops the others.
  ~WorkPool();

  /// Tasks must not throw, and must own what they use, since nobody waits for one that is no longer wanted.
  void submit(std::function<void()> task);
  /// Begins only while no other task is waiting. Half of the threads stay free of these, for what comes next.
  void submitForIdleTime(std::function<void()> task);

  size_t size() const { return size_; }
  /// With fewer, work that is begun on a guess would delay what is certain.
  bool hasCoresToSpare() const { return size_ >= 8; }
  static size_t availableCores();

private:
  void work(bool takesIdleTasks);

  size_t size_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> urgent_;
  std::deque<std::function<void()>> idle_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

} // namespace warpsmith::tool
