// A signal handler can do almost nothing safely, so it wakes a thread that does the undoing.
#include "support/interrupt.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <semaphore.h>
#include <thread>
#include <unistd.h>

namespace warpsmith {
namespace {

struct Registry {
  std::mutex mutex;
  std::list<std::function<void()>> actions;
};

/// Never destroyed, since a signal may arrive while the program exits.
Registry &registry() {
  static auto *instance = new Registry;
  return *instance;
}

sem_t interrupted;
std::atomic<int> caughtSignal;

void onSignal(int number) {
  caughtSignal = number;
  sem_post(&interrupted);
}

void undoEverything() {
  // Never unlocked, so that other threads stop before they make anything new.
  registry().mutex.lock();
  for (const auto &undo : registry().actions) undo();
}

void undoAndDie() {
  while (sem_wait(&interrupted) != 0 && errno == EINTR) {
  }
  undoEverything();
  std::signal(caughtSignal, SIG_DFL);
  std::raise(caughtSignal);
  _exit(128 + caughtSignal);
}

} // namespace

void undoOnInterrupt() {
  sem_init(&interrupted, 0, 0);
  std::thread(undoAndDie).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue; // Under nohup.
    action.sa_handler = onSignal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

void undoAndExit(int status) {
  undoEverything();
  _exit(status);
}

Undo::Undo(const std::function<void()> &make, std::function<void()> undo) {
  const std::lock_guard lock(registry().mutex);
  make();
  entry_ = registry().actions.insert(registry().actions.begin(), std::move(undo));
}

Undo::~Undo() {
  const std::lock_guard lock(registry().mutex);
  registry().actions.erase(entry_);
}

} // namespace warpsmith
