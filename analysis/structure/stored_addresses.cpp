#include "analysis/structure/stored_addresses.h"

#include "analysis/ir/walk.h"

#include <utility>

namespace warpsmith::structure {

std::optional<Location> findStoredLocalAddress(const ir::Kernel &kernel) {
  using namespace ir;
  if (!reachesAnywhere(kernel.body)) return std::nullopt;
  VarSet holders;
  const auto mayBeLocal = [&](const auto &self, const Expr &value) -> bool {
    if (value->op == Op::Variable && isMemory(value->variable)) return !isGlobal(value->variable);
    if (value->variable) return holders.contains(value->variable);
    return value->type != Type::Bool &&
           std::ranges::any_of(value->operands, [&](const Expr &operand) { return self(self, operand); });
  };
  std::optional<Location> found;
  for (size_t known = SIZE_MAX; std::exchange(known, holders.size()) != holders.size();) {
    forEachStmt(kernel.body, [&](const Stmt &stmt) {
      const auto *store = stmt.as<Store>();
      const Var holder = store ? store->target->variable : setBy(stmt);
      const std::vector<Expr> values = store ? std::vector{store->value} : valuesReadBy(stmt);
      if (!holder || std::ranges::none_of(values, [&](const Expr &value) { return mayBeLocal(mayBeLocal, value); }))
        return;
      holders.insert(holder);
      if (store && holder->storage != Storage::Private && !found) found = stmt.location;
    });
  }
  return found;
}

} // namespace warpsmith::structure
