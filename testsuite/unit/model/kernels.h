// Kernels from CUDA text, and launches of them, for the model's tests.
#pragma once

#include "analysis/frontend/parse.h"
#include "analysis/ir/evaluate.h"
#include "support/files.h"

namespace warpsmith::model {

/// Each parse takes over a second, so a test parses once, with all the kernels it needs.
inline std::map<std::string, ir::Kernel> parseKernels(std::string_view text) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "kernels.cu";
  writeFileAtomically(path, text);
  std::map<std::string, ir::Kernel> kernels;
  for (const auto &kernel : frontend::parseSource(path, frontend::makeToolchain({}, "sm_90")).kernels) {
    if (const auto *reason = std::get_if<Reason>(&kernel.lifted)) throw Error(kernel.name + ": " + reason->text);
    kernels[kernel.name] = std::get<ir::Kernel>(kernel.lifted);
  }
  return kernels;
}

inline ir::Var parameterNamed(const ir::Kernel &kernel, std::string_view name) {
  for (const ir::Var &parameter : kernel.parameters)
    if (parameter->name == name) return parameter;
  throw Error("no parameter named " + std::string(name));
}

inline int64_t valueOf(const ir::Kernel &kernel, const ir::Sample &sample, std::string_view name) {
  return sample.values.at(parameterNamed(kernel, name)).bits;
}

/// `arguments` holds each scalar's value and, for each pointer, the size in bytes of an allocation of its own.
inline ir::Sample launchOf(const ir::Kernel &kernel, std::array<uint32_t, 3> grid, std::array<uint32_t, 3> block,
                           const std::vector<double> &arguments) {
  ir::Sample sample{.grid = grid, .block = block};
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const ir::Var &parameter = kernel.parameters[index];
    const double argument = arguments.at(index);
    if (parameter->storage == ir::Storage::Buffer) {
      const uint64_t address = (index + 1) << 36;
      sample.allocations.push_back({address, static_cast<uint64_t>(argument)});
      sample.values[parameter] = ir::Scalar::ofInteger(ir::Type::U64, static_cast<int64_t>(address));
    } else {
      sample.values[parameter] = ir::isFloat(parameter->type)
                                     ? ir::Scalar::ofFloat(parameter->type, argument)
                                     : ir::Scalar::ofInteger(parameter->type, static_cast<int64_t>(argument));
    }
  }
  return sample;
}

} // namespace warpsmith::model
