// Restates a stage in the chain's variables, so that values that two launches share are one variable.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// The variables that stand for all values that are equal to them.
class SharedValues {
public:
  struct Bound {
    /// Its own variables, as the launcher names them.
    StageVariables own;
    /// The geometry that the checks are written in.
    StageVariables geometry;
    ir::Kernel kernel;
  };

  /// Pointers are shared if they are equal in the sample, and integers if they are also spelled alike, or if `isLoose`.
  /// The launcher checks both. Throws Refusal for a kernel that uses a __device__ variable.
  Bound bind(Program &work, const Stage &stage, const frontend::SequenceLaunch &launch, bool isLoose);

  /// As Chain::shared.
  ir::VarMap<ir::Var> shared;

  /// The host's buffer, if that variable is the only one that leads into it.
  std::optional<size_t> soleBufferOf(const ir::Var &variable) const;

private:
  struct Value {
    ir::Var variable;
    /// Equal for values that are spelled alike.
    std::pair<int, int> spelling;
    size_t stage;
    std::optional<size_t> buffer;
  };

  ir::Var share(Program &work, const Value &value, bool isLoose);

  std::vector<Value> values_;
  std::map<std::string, ir::Var> globals_;
  size_t stages_ = 0;
  int arguments_ = 0;
};

} // namespace warpsmith::rewrite
