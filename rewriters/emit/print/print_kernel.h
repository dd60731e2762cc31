// A kernel's statements, parameters and declarations as CUDA.
#pragma once

#include "rewriters/emit/print/print_cuda.h"

namespace warpsmith::rewrite {

struct KernelStyle {
  /// What stands before the kernel's name.
  std::string specifiers;
  Naming naming;
  ir::VarSet readOnly;
  /// Whether it has to do without the user's types, and their globals go by candidateGlobalName.
  bool standsAlone = false;
  bool tablesAreConstant = false;
  /// Buffers that keep their shapes even so.
  ir::VarSet standIns;
  /// Whether parameters hide the built-in variables, so that a device function can be told where it runs.
  bool takesPlace = false;
};

std::string printKernelAs(const ir::Kernel &kernel, const std::string &name, const KernelStyle &style);

/// The type of a Buffer parameter, without `__restrict__`.
std::string bufferType(const ir::Var &buffer, const ir::Kernel &kernel, const Naming &naming);

/// Whether the parameter reaches a generated kernel inside the user's struct.
bool travelsInWhole(const ir::Var &parameter, const Naming &naming);

} // namespace warpsmith::rewrite
