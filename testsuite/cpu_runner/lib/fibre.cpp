#include "testsuite/cpu_runner/lib/fibre.h"

#include <boost/context/protected_fixedsize_stack.hpp>
#include <sanitizer/common_interface_defs.h>

namespace cpu_runner {

namespace context = boost::context;

Fibre::Fibre(void (*work)(Fibre &)) {
  // Unoptimised, unrolled kernels have large frames; pages that are never touched cost nothing.
  context::protected_fixedsize_stack allocator(1 << 20);
  context::stack_context stack = allocator.allocate();
  own_ = {static_cast<char *>(stack.sp) - stack.size, stack.size};
  other_ = context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
                          [this, work](context::fiber &&caller) -> context::fiber {
                            __sanitizer_finish_switch_fiber(nullptr, &callers_.bottom, &callers_.size);
                            other_ = std::move(caller);
                            for (;;) {
                              work(*this);
                              suspend();
                            }
                          });
}

void Fibre::resume() {
  void *fakeStack = nullptr;
  __sanitizer_start_switch_fiber(&fakeStack, own_.bottom, own_.size);
  other_ = std::move(other_).resume();
  __sanitizer_finish_switch_fiber(fakeStack, nullptr, nullptr);
}

void Fibre::suspend() {
  void *fakeStack = nullptr;
  __sanitizer_start_switch_fiber(&fakeStack, callers_.bottom, callers_.size);
  other_ = std::move(other_).resume();
  __sanitizer_finish_switch_fiber(fakeStack, &callers_.bottom, &callers_.size);
}

} // namespace cpu_runner
