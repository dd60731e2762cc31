// Which threads of a launch do work, found by tracing, and which of them are worth a closer look.
#pragma once

#include "analysis/model/trace.h"

namespace warpsmith::model {

/// The box of threads that touch global memory.
struct Domain {
  Point first{};
  Point last{};
  /// A working thread, in the middle of the grid if possible.
  Point centre{};
  /// Threads at the corners and on the edges of the grid, of the box, and of the interior where no access is skipped.
  std::vector<Point> landmarks;
};

/// The number of threads on each axis.
Point extentOf(const ir::Sample &sample);

/// How many accesses to global memory the thread makes.
double globalAccesses(const Tracer &tracer, const ir::Sample &sample, const Point &thread);

Domain findDomain(const Tracer &tracer, const ir::Sample &sample);

/// Whether some store's rows are closer together than they are long, as with a stride below the width.
bool rowsOverlap(const Tracer &tracer, const ir::Sample &sample, const Domain &domain);

/// The number of blocks on `axis` beyond which the kernel's guards leave nothing more to do. Nothing if no guard takes
/// hold within `limit` blocks. `inside` is a working thread, of which only the other axes matter.
std::optional<uint32_t> blocksToCover(const Tracer &tracer, ir::Sample sample, int axis, Point inside, uint32_t limit);

/// The offsets that some threads reach in a variable, in bytes.
struct Span {
  int64_t begin = INT64_MAX;
  int64_t end = INT64_MIN;

  void include(const Access &access);
  double bytes() const { return end > begin ? static_cast<double>(end) - static_cast<double>(begin) : 0; }
};

} // namespace warpsmith::model
