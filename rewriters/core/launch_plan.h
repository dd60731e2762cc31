// What a launcher checks, computes and binds before it runs a rewritten kernel, and what follows from that.
#pragma once

#include "rewriters/core/host_plan.h"
#include "rewriters/core/nest.h"

namespace warpsmith::rewrite {

/// A texture object that the launcher passes for a buffer.
struct TextureBinding {
  /// A Parameter of the new kernel.
  ir::Var handle;
  ir::Var buffer;
  ir::Type element;
  /// Host expressions; the pitch is in bytes. A linear texture has a width alone.
  ir::Expr width, height, pitch;
};

/// What a kernel needs of the chip: nothing, code for sm_80 or later, or the chip kSumsDoublesInOrder.
enum class TensorCores : uint8_t { None, Any, InOrder };

/// Its `mma.sync` of doubles gives the bits of a chain of fused multiply-adds; see testsuite/gpu/programs.
inline constexpr int kSumsDoublesInOrder = 90;

class LaunchPlan {
public:
  explicit LaunchPlan(ir::Sample launch) : sample(std::move(launch)) {}

  /// With the values that `steps` define.
  ir::Sample sample;
  HostPlan steps;
  std::vector<TextureBinding> textures;
  ir::VarMap<ir::Scalar> specialized;
  /// Pairs of buffers that are known not to overlap, and the host variables that bound each one's accesses.
  std::set<std::pair<uint64_t, uint64_t>> disjoint;
  ir::VarMap<std::pair<ir::Expr, ir::Expr>> footprints;
  bool needsAlignedRows = false;
  /// The bytes of dynamic shared memory that the kernel has made room for.
  int64_t mostDynamicShared = INT64_MAX;
  TensorCores tensorCores = TensorCores::None;

  const std::vector<Polynomial> &nonNegative() const { return nonNegative_; }
  std::optional<int64_t> onSample(const Polynomial &uniform) const;

  /// The one way to add a precondition. One that the sample fails is not added, and the result is false.
  bool require(const ir::Expr &condition, const std::string &purpose);
  bool requireNonNegative(const Polynomial &uniform, const std::string &purpose);
  /// Makes polynomials non-negative over the whole interior by preconditions. `known` must outlive it.
  facts::Assumer requiring(const Facts &known, const std::string &purpose);
  /// The byte offset of a Load, given preconditions that keep its index from wrapping.
  Polynomial unwrappedOffsetOf(const ir::Expr &load, const Facts &known);
  /// Has the launcher compute a long long. Constants and plain variables come back as they are.
  Polynomial define(const std::string &name, const ir::Expr &value);
  /// Likewise, but always as a variable.
  ir::Var name(const std::string &name, const ir::Expr &value);
  /// Computes `begin` and `end`, and requires that the span is not empty.
  bool settle(Span &span, const std::string &name);
  /// Notes what the preconditions so far imply.
  void know(const Polynomial &nonNegative);
  /// For when the built-in variables that these facts name come to mean another launch.
  void forget() { nonNegative_.clear(); }

private:
  void addCheck(const ir::Expr &condition, const std::string &purpose);
  void guardComputation(const ir::Expr &value);

  std::vector<Polynomial> nonNegative_;
};

/// A long long expression that is safe for any values of the atoms.
ir::Expr hostExpr(const Polynomial &uniform);

} // namespace warpsmith::rewrite
