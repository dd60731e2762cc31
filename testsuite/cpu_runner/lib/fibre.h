// A coroutine whose stack switches AddressSanitizer knows about.
#pragma once

#include <boost/context/fiber.hpp>

namespace cpu_runner {

class Fibre {
public:
  /// `work` is called anew whenever the fibre is resumed after it has returned.
  explicit Fibre(void (*work)(Fibre &));

  /// Runs the fibre until it suspends or its work returns.
  void resume();
  /// Called on the fibre; continues whoever resumed it.
  void suspend();

private:
  struct Stack {
    const void *bottom = nullptr;
    size_t size = 0;
  };

  /// The fibre while it is suspended, and its caller while it runs.
  boost::context::fiber other_;
  Stack own_, callers_;
};

} // namespace cpu_runner
