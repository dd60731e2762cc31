// The host code that checks a launch's arguments and then launches generated kernels.
#pragma once

#include "rewriters/emit/print/print_cuda.h"
#include "rewriters/program/chain.h"

namespace warpsmith::rewrite {

/// What a launcher calls the original's launch configuration. Its other parameters are named as Variable::source says.
struct LauncherNames {
  std::string grid, block, sharedBytes, stream;
  /// The names of all the others.
  std::vector<std::string> parameters;
};

/// Whether it is a part of a struct that a launcher cannot name, such as a private member.
bool isHidden(const ir::Var &parameter);

/// A test in C++, and what it establishes.
struct Condition {
  std::string test, purpose;
};

/// The body of a function that returns `false` if one of the variant's checks or the `conditions` fails, and otherwise
/// launches `kernelName` and returns `true`. The conditions come last, since they may call the runtime.
std::string printGuardedLaunch(const Variant &variant, const std::string &kernelName, const LauncherNames &names,
                               const Naming &naming, const std::vector<Condition> &conditions = {});

struct ChainNames {
  /// The text of each variable of the chain, and the names that those texts use.
  ir::VarMap<std::string> variables;
  std::vector<std::string> taken;
  /// One of each for each stage.
  std::vector<std::string> sharedBytes, streams;
  /// For each generated launch, its launcher, or an empty string if its kernel is launched as it is.
  std::vector<std::string> launchers;
};

/// The parts of a launch, for a caller that makes it by itself.
struct CheckedLaunch {
  /// Statements that return 0 if a check fails.
  std::string checks;
  std::vector<std::string> values, arguments;
};
/// `values` are further host expressions that the caller needs. `launch` may be null.
CheckedLaunch printCheckedLaunch(const HostPlan &plan, std::span<const ir::Expr> values, const GeneratedLaunch *launch,
                                 const ChainNames &names, const Naming &naming);

/// As printGuardedLaunch for a chain, all of whose checks come before any launch.
std::string printGuardedChain(const Chain &chain, const ChainNames &names, const Naming &naming);

} // namespace warpsmith::rewrite
