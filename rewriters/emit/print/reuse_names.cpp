#include "rewriters/emit/print/reuse_names.h"

#include "analysis/ir/walk.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Statements are numbered in the order in which they are written.
class NameReuser {
public:
  explicit NameReuser(Kernel &kernel) {
    survey(kernel.body);
    std::ranges::copy_if(kernel.parameters, std::back_inserter(inScope_),
                         [](const Var &one) { return !isMemory(one) && !one->whole; });
    position_ = 0;
    reuse(kernel.body);
    rename(kernel.body, earlier_);
  }

private:
  struct Loop {
    int begin;
    /// Those from outside, whose values must last until its end.
    VarSet used;
  };

  void noteUse(const Var &variable) {
    lastUse_[variable] = position_;
    const auto outermost =
        std::ranges::find_if(loops_, [&](const Loop &loop) { return loop.begin > declaredAt_[variable]; });
    if (outermost != loops_.end()) outermost->used.insert(variable);
  }

  void survey(const Block &block) {
    for (const Stmt &stmt : block) {
      ++position_;
      const bool isLoop = stmt.as<For>() || stmt.as<While>();
      if (isLoop) loops_.push_back({position_});
      if (const Var declared = declaredBy(stmt)) declaredAt_[declared] = lastUse_[declared] = position_;
      if (const auto *assign = stmt.as<Assign>()) noteUse(assign->variable);
      for (const Expr &expr : expressionsOf(stmt))
        forEachNode(expr, [&](const Expr &node) {
          if (node->variable) noteUse(node->variable);
        });
      for (const Block *inner : blocksOf(stmt)) survey(*inner);
      if (!isLoop) continue;
      for (const Var &variable : loops_.back().used) lastUse_[variable] = position_ + 1;
      loops_.pop_back();
    }
  }

  void reuse(Block &block) {
    const size_t outside = inScope_.size();
    for (Stmt &stmt : block) {
      ++position_;
      for (Block *inner : blocksOf(stmt)) reuse(*inner);
      const auto *declare = stmt.as<Declare>();
      if (!declare || isMemory(declare->variable)) continue;
      const Var variable = declare->variable;
      const auto spent = std::ranges::find_if(inScope_, [&](const Var &other) {
        return other->name == variable->name && other->type == variable->type && lastUse_[other] <= position_;
      });
      if (spent == inScope_.end()) {
        inScope_.push_back(variable);
        continue;
      }
      earlier_[variable] = *spent;
      lastUse_[*spent] = lastUse_[variable];
      stmt.node = Assign{variable, declare->value ? declare->value : constant({variable->type, 0})};
    }
    inScope_.resize(outside);
  }

  int position_ = 0;
  VarMap<int> declaredAt_, lastUse_;
  std::vector<Loop> loops_;
  std::vector<Var> inScope_;
  VarMap<Var> earlier_;
};

} // namespace

void reuseNames(Kernel &kernel) { const NameReuser reuser(kernel); }

} // namespace warpsmith::rewrite
