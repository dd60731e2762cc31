// The values of one traced thread: its variables, and the expressions and accesses that use them.
#pragma once

#include "analysis/model/trace.h"

#include <unordered_set>

namespace warpsmith::model {

/// Combines two hashes.
uint64_t mix(uint64_t a, uint64_t b);

/// Where in the kernel's control flow the thread is.
struct Context {
  const ir::Stmt *stmt = nullptr;
  /// Identifies the iterations of the loops around it.
  uint64_t iteration = 0;
  double weight = 1;
  bool certain = true;
};

class ThreadState {
public:
  ThreadState(const ir::Sample &sample, const Point &thread, const TraceOptions &options);

  Value evaluate(const ir::Expr &expr);
  void set(const ir::Var &variable, const Value &value) { scalars_[variable.get()] = value; }
  Value get(const ir::Var &variable) const;
  void declareArray(const ir::Var &array);
  /// Makes a scalar, or all of a private array, at least this uncertain.
  void blur(const ir::Var &variable, Knowledge knowledge);

  void store(const ir::Expr &target, const Value &value);
  void transfer(const ir::Transfer &transfer);
  void perform(const ir::Effect &effect);
  /// Counts a barrier or a warp-wide operation.
  void synchronize(const ir::Effect &effect);

  /// A symbol that no other value has.
  uint64_t freshSymbol() { return mix(++symbols_, 1); }
  int64_t steps() const { return steps_; }

  Context context;
  Trace trace;

private:
  /// The elements whose values are remembered, by offset.
  using Array = std::unordered_map<int64_t, Value>;

  Value builtin(const ir::Node &node);
  Value load(const ir::Node &node);
  Value compute(const ir::Node &node);
  Value choose(const ir::Node &node);
  Value read(const ir::Node &site, const Access &access) const;
  void write(const Access &access, const Value &value);
  Access locate(const ir::Node &site, const Value &index, AccessKind kind) const;
  bool isFirstUse(uint64_t symbol) { return !compiled_ || computed_.insert(symbol).second; }
  void count(const ir::Node &node, const Value &result, bool lastOperandConstant);

  const ir::Sample &sample_;
  Point thread_;
  bool compiled_, followsShared_;
  std::unordered_map<const ir::Variable *, Value> scalars_;
  std::unordered_map<const ir::Variable *, Array> arrays_;
  std::unordered_set<uint64_t> computed_;
  /// By Storage: how often memory of that kind may have changed.
  std::array<uint64_t, static_cast<size_t>(ir::Storage::Anywhere) + 1> versions_{};
  uint64_t symbols_ = 0;
  int64_t steps_ = 0;
  int64_t barriers_ = 0;
  int64_t warpSyncs_ = 0;
};

} // namespace warpsmith::model
