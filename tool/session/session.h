// One source file with the evidence about it: nvcc's view, Clang's, a capture and a GPU.
#pragma once

#include "analysis/frontend/source_file.h"
#include "analysis/model/device.h"
#include "runtime/toolkit/gpu_turn.h"
#include "support/files.h"
#include "tool/measure/replay.h"
#include "tool/session/nvcc.h"
#include "tool/session/options.h"

namespace warpsmith::tool {

using runtime::BudgetClock;

/// What a command needs from the program around it.
struct Services {
  Console &console;
  WorkPool &pool;
  std::function<std::unique_ptr<Gpu>(const std::filesystem::path &toolkit)> openGpu = tool::openGpu;
};

struct Session {
  const Options &options;
  Console &console;
  WorkPool &pool;
  TemporaryFolder scratch;

  frontend::Toolchain toolchain;
  frontend::SourceFile source;
  DeviceCode deviceCode;
  std::optional<runtime::Capture> capture;
  /// How long the program took while it was captured.
  std::chrono::duration<double> runTime{};
  /// Null if the model works alone. Otherwise there is a capture too, unless the file has no kernels.
  std::unique_ptr<Gpu> gpu;
  model::Device device;

  /// The launch that the GPU holds.
  std::unique_ptr<Replay> loaded;
  bool countersMissed = false;
  /// Each gets a folder of its own, since a library that is loaded stays so under its path.
  int outputsBuilt = 0;

  /// Parses, builds and captures, side by side where it can. Throws Error on bad input.
  Session(const Options &options, const Services &services);

  /// Whether the GPU can run code that is built for the toolchain's architecture, with no JIT compilation.
  bool gpuRunsCubins() const;
  bool buildsForTensorCores() const;
  runtime::Tolerance tolerance() const { return {options.numerics == Numerics::Exact, options.tolerance}; }
};

/// For a session with a GPU.
Builder makeBuilder(const Session &session);

} // namespace warpsmith::tool
