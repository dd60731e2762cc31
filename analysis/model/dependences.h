// What each value may be computed from, whatever the launch and the order of statements.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::model {

struct Sources {
  /// Parameters, loop counters, and memory whose contents are read.
  ir::VarSet variables;
  /// One bit for each axis of threadIdx, and of blockIdx.
  unsigned threadAxes = 0;
  unsigned blockAxes = 0;

  unsigned axes() const { return threadAxes | blockAxes; }
  /// Returns whether anything was new.
  bool add(const Sources &other);
};

class Dependences {
public:
  /// With `throughControl`, a variable also depends on the conditions under which it is assigned.
  Dependences(const ir::Block &body, bool throughControl);

  /// A loaded value depends on the memory and on what is stored there, but not on its address.
  Sources of(const ir::Expr &expr) const;
  /// All that can reach an address or the trip count of a loop.
  const ir::VarSet &steering() const { return steering_.variables; }

private:
  void visit(const ir::Block &block);
  void visit(const ir::Stmt &stmt);
  void visitLoop(const ir::Stmt &loop, const ir::Block &body, const Sources &bounds);
  void flow(const ir::Var &variable, Sources sources);

  bool throughControl_;
  bool changed_ = false;
  ir::VarMap<Sources> sources_;
  Sources steering_;
  /// The conditions of the statements around the one being visited, and how many were around each declaration.
  std::vector<Sources> control_;
  ir::VarMap<size_t> depths_;
  /// The loops around it, each with its place in `control_`, and what decides when each loop ends.
  std::vector<std::pair<const ir::Stmt *, size_t>> loops_;
  std::map<const ir::Stmt *, Sources> exits_;
};

} // namespace warpsmith::model
