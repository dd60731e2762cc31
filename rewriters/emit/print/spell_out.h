// What a kernel's text says beyond its IR, which no pass should have to see through.
#pragma once

#include "analysis/facts/compile_time.h"
#include "analysis/structure/shared_angles.h"

namespace warpsmith::rewrite {

inline ir::Block withCallsSpelledOut(ir::Block body) {
  facts::hideNewConstants(body);
  return structure::withSincosCalls(std::move(body));
}

} // namespace warpsmith::rewrite
