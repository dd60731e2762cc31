// The memory requests of a whole warp, put together from the traces of its lanes.
#pragma once

#include "analysis/model/trace.h"

namespace warpsmith::model {

inline constexpr int kSectorBytes = 32;
inline constexpr int kLineBytes = 128;
inline constexpr int kBanks = 32, kBankBytes = 4;

struct Request {
  /// That of the first lane to take part.
  Access access;
  /// One for each lane that takes part, in order.
  std::vector<uint64_t> addresses;

  /// The aligned units of this size that it touches, by number.
  std::set<uint64_t> units(int unitBytes) const;
  /// How many turns the banks of shared memory need to serve it.
  double bankPasses() const;
};

struct Warp {
  /// Neighbouring members of an aligned struct, such as a uchar4, make one request, as they do once compiled.
  std::vector<Request> requests;
  std::vector<Trace> lanes;
};

int warpsPerBlock(const ir::Sample &sample);

/// Traces warp number `index` of the block that holds `thread`.
Warp traceWarp(const Tracer &tracer, const ir::Sample &sample, const Point &thread, int index);

} // namespace warpsmith::model
