#include "analysis/model/buffer_roles.h"

#include "analysis/ir/walk.h"
#include "analysis/model/dependences.h"
#include "analysis/structure/swap_loops.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

struct MemoryUses {
  VarSet read;
  VarSet floatAtomics;
  /// Memory whose address is used as a value.
  VarSet addressed;
  VarMap<std::set<Type>> types;

  void note(const Stmt &stmt) {
    const Expr target = targetOf(stmt);
    const bool isAtomic = target && stmt.as<Effect>();
    if (isAtomic && structure::dependsOnOrder(*stmt.as<Effect>())) floatAtomics.insert(target->variable);
    // A store's target may be the very node that its value reads, so count the loads and take one away.
    VarMap<int> loads;
    for (const Expr &expr : expressionsOf(stmt)) {
      if (!expr) continue;
      forEachNode(expr, [&](const Expr &node) {
        if (node->op == Op::Variable && isMemory(node->variable)) addressed.insert(node->variable);
        if (node->op != Op::Load) return;
        ++loads[node->variable];
        types[node->variable].insert(node->type);
      });
    }
    if (target && !isAtomic) --loads[target->variable];
    for (const auto &[variable, count] : loads)
      if (count > 0) read.insert(variable);
  }
};

} // namespace

std::vector<BufferRole> bufferRoles(Kernel kernel) {
  structure::closeSwapLoops(kernel.body);
  MemoryUses uses;
  forEachStmt(kernel.body, [&](const Stmt &stmt) { uses.note(stmt); });
  const VarSet written = changedIn(kernel.body);
  const Dependences dependences(kernel.body, true);

  if (!reachesAnywhere(kernel.body)) uses.addressed.clear();
  for (const Var &variable : uses.addressed) uses.types[variable];
  std::vector<Var> variables;
  for (const Var &parameter : kernel.parameters)
    if (parameter->storage == Storage::Buffer) variables.push_back(parameter);
  for (const auto &[variable, types] : uses.types)
    if (variable->storage == Storage::Device || variable->storage == Storage::Constant) variables.push_back(variable);

  // What a block sums in shared memory may reach any of its results.
  const bool sumsInShared =
      std::ranges::any_of(uses.floatAtomics, [](const Var &memory) { return memory->storage == Storage::Shared; });
  std::vector<BufferRole> roles;
  for (const Var &variable : variables) {
    const std::set<Type> &types = uses.types[variable];
    Type element = types.size() == 1 ? *types.begin() : Type::U8;
    if (types.empty() && variable->type != Type::Void) element = variable->type;
    roles.push_back(
        {variable, element, uses.read.contains(variable), written.contains(variable),
         uses.floatAtomics.contains(variable) || (sumsInShared && written.contains(variable) && isFloat(element)),
         dependences.steering().contains(variable), types.size() > 1});
    // Nothing is known of what is done through its address.
    if (uses.addressed.contains(variable)) roles.back() = {variable, variable->type, true, true, false, true, true};
  }
  return roles;
}

} // namespace warpsmith::model
