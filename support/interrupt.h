// What has to be undone when Ctrl-C, SIGTERM or SIGHUP ends the program.
#pragma once

#include <functional>
#include <list>

namespace warpsmith {

/// From now on those signals run every live Undo, newest first, and then end the program.
/// For main() to call: a library must leave its host's signals alone.
void undoOnInterrupt();

/// Runs every live Undo and ends the program at once, without waiting for other threads or flushing streams.
[[noreturn]] void undoAndExit(int status);

/// Makes something and, for as long as this object lives, undoes it on an interrupt.
class Undo {
public:
  /// No interrupt is handled between `make` and the registration of `undo`, and once one has
  /// been, this constructor and the destructor never return.
  Undo(const std::function<void()> &make, std::function<void()> undo);
  ~Undo();
  Undo(const Undo &) = delete;
  Undo &operator=(const Undo &) = delete;

private:
  std::list<std::function<void()>>::iterator entry_;
};

} // namespace warpsmith
