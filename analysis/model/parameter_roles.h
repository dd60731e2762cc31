// What each integer parameter is for, judged by how the kernel uses it.
#pragma once

#include "analysis/ir/stmt.h"

#include <array>

namespace warpsmith::model {

enum class Role : uint8_t {
  Extent, ///< Bounds a thread's coordinate, or the loop along a row whose stride it is.
  Total,  ///< Bounds a flat index that is made of, or split into, coordinates.
  Stride, ///< The distance between rows, and nothing else.
  Slice,  ///< The distance between planes, and nothing else.
  Length, ///< Bounds a loop that runs over data of its own.
  Radius, ///< Sets both ends of a loop, or a margin.
  Window, ///< Bounds a loop over neighbours or channels.
  Offset, ///< Reaches an address in some other way.
  Other,
};

struct ParameterRoles {
  /// For each integer Parameter.
  ir::VarMap<Role> roles;
  /// One bit for each axis of threadIdx, and of blockIdx, that the kernel reads.
  unsigned threadAxes = 0;
  unsigned blockAxes = 0;
  /// The axes whose blockIdx is scaled by a block's size, rather than being a coordinate by itself.
  unsigned tiledAxes = 0;
  /// Where blockIdx is scaled by a constant and added to threadIdx, that constant; otherwise 0.
  std::array<uint32_t, 3> impliedBlock{};
  /// How many coordinates the work has, counting those that are split from a flat index.
  int rank = 1;
};

ParameterRoles findParameterRoles(const ir::Kernel &kernel);

/// Whether a parameter with this role grows with the problem.
bool isSize(Role role);

} // namespace warpsmith::model
