// What a kernel does with each piece of global memory, as verification needs to know it.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::model {

struct BufferRole {
  /// A Buffer, Device or Constant variable.
  ir::Var variable;
  /// The type of all its accesses, or U8 if they differ.
  ir::Type element = ir::Type::U8;
  /// An atomic both reads and writes.
  bool read = false;
  bool written = false;
  /// Whether the order of float atomics shows in it.
  bool floatAtomics = false;
  /// Its contents can reach an address or a loop's trip count, so arbitrary contents may fault or hang the kernel.
  bool feedsAddresses = false;
  /// Whether its accesses differ in type, so that a byte of it is no number of its own.
  bool isMixed = false;
};

/// Every Buffer parameter in order, then the Device and Constant variables that the kernel names.
std::vector<BufferRole> bufferRoles(ir::Kernel kernel);

} // namespace warpsmith::model
