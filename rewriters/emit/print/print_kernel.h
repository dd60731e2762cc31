// A kernel's statements, parameters and declarations as CUDA.
#pragma once

#include "rewriters/emit/print/print_cuda.h"

namespace warpsmith::rewrite {

struct KernelStyle {
  /// What stands before the kernel's name.
  std::string specifiers;
  Naming naming;
  ir::VarSet readOnly;
  /// Whether the user's globals go by candidateGlobalName.
  bool standsAlone = false;
  bool tablesAreConstant = false;
};

std::string printKernelAs(const ir::Kernel &kernel, const std::string &name, const KernelStyle &style);

/// The type of a Buffer parameter, without `__restrict__`.
std::string bufferType(const ir::Var &buffer, const ir::Kernel &kernel);

} // namespace warpsmith::rewrite
