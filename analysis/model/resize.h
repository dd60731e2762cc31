// Changing a launch's problem size while keeping its parameters and its grid consistent with each other.
#pragma once

#include "analysis/model/domain.h"
#include "analysis/model/parameter_roles.h"

namespace warpsmith::model {

class Resizer {
public:
  /// Gives the new value of an independent size from its old one and its rank among them, 0 being the largest.
  using Rule = std::function<int64_t(int64_t size, int rank)>;

  /// The tracer and the sample must outlive the resizer.
  Resizer(const Tracer &tracer, const ir::Sample &sample, const Domain &domain);

  /// Whether the work is one run of elements, with no rows.
  bool isLinear() const { return sizes_.size() <= 1 && extentOf(sample_)[1] == 1; }

  /// Nothing grows. Products follow their factors, and strides their extents unless `keepStrides`.
  ir::Sample resize(const Rule &rule, bool keepStrides) const;

private:
  /// Old values to new ones.
  using Sizes = std::map<int64_t, int64_t>;

  uint32_t blocksFor(const ir::Sample &resized, int axis, const Sizes &sizes, const Rule &rule) const;

  const Tracer &tracer_;
  const ir::Sample &sample_;
  Domain domain_;
  ir::VarMap<Role> sizes_;
  /// In ascending order.
  std::vector<int64_t> independent_;
};

} // namespace warpsmith::model
