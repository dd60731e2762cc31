#include "analysis/structure/verify.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/motion.h"
#include "support/text.h"

namespace warpsmith::structure {

using namespace ir;

namespace {

class Verifier {
public:
  explicit Verifier(const Kernel &kernel) : visible_(kernel.parameters.begin(), kernel.parameters.end()) {}

  void block(const Block &statements, bool mayBreak) {
    for (const Stmt &stmt : statements) statement(stmt, mayBreak);
    for (const Stmt &stmt : statements)
      if (const Var declared = declaredBy(stmt)) visible_.erase(declared);
  }

private:
  void require(bool holds, std::string_view flaw) const {
    if (!holds) throw Error(std::string(flaw), location_);
  }

  void use(const Var &variable) const {
    const Storage storage = variable->storage;
    const bool scoped = !isMemory(variable) || storage == Storage::Buffer || storage == Storage::Private;
    if (scoped && !visible_.contains(variable))
      throw Error(concat("`", variable->name, "` is used outside its scope"), location_);
  }

  void node(const Expr &expr) const {
    if (expr->variable) use(expr->variable);
    if (expr->op == Op::Load)
      require(isMemory(expr->variable) && isInteger(expr->operands[0]->type) && expr->unit > 0, "a load is malformed");
    const bool logical = expr->op == Op::Not || expr->op == Op::LogicalAnd || expr->op == Op::LogicalOr;
    if (logical || expr->op == Op::Select)
      require(expr->operands[0]->type == Type::Bool, "a condition is not a Bool");
    else if (expr->op >= Op::Neg && expr->op <= Op::Ne)
      require(sizeOf(expr->operands[0]->type) >= 4, "arithmetic is done in a narrow type");
  }

  void statement(const Stmt &stmt, bool mayBreak) {
    location_ = stmt.location;
    for (const Expr &expr : expressionsOf(stmt)) forEachNode(expr, [&](const Expr &inner) { node(inner); });
    if (const Var declared = declaredBy(stmt)) {
      require(declared_.insert(declared).second, "a variable is declared twice");
      visible_.insert(declared);
    }
    if (const auto *declare = stmt.as<Declare>()) {
      require(!declare->value || declare->value->type == declare->variable->type, "a declaration changes type");
    } else if (const auto *assign = stmt.as<Assign>()) {
      use(assign->variable);
      require(assign->variable->storage == Storage::Local, "something other than a local is assigned");
      require(assign->value->type == assign->variable->type, "an assignment changes type");
    } else if (const auto *store = stmt.as<Store>()) {
      require(store->target->op == Op::Load && store->target->type == store->value->type, "a store changes type");
    } else if (const auto *branch = stmt.as<If>()) {
      require(branch->condition->type == Type::Bool, "a condition is not a Bool");
      block(branch->then, mayBreak);
      block(branch->otherwise, mayBreak);
    } else if (const auto *counted = stmt.as<For>()) {
      countedLoop(*counted);
    } else if (const auto *loop = stmt.as<While>()) {
      require(loop->condition->type == Type::Bool, "a condition is not a Bool");
      block(loop->body, true);
    } else if (const auto *effect = stmt.as<Effect>()) {
      for (const Expr &place : effect->assigned()) require(place->variable != nullptr, "an effect assigns a value");
    } else if (stmt.as<Break>()) {
      require(mayBreak, "a break is outside a While");
    }
  }

  void countedLoop(const For &loop) {
    for (const Expr &expr : {loop.begin, loop.end, loop.step, ref(loop.counter)}) {
      require(expr->type == loop.counter->type && sizeOf(expr->type) >= 4, "a loop's range has the wrong type");
      require(!hasLoad(expr) && !disturbs(loop.body, expr), "a loop's range changes in the loop");
    }
    block(loop.body, false);
    visible_.erase(loop.counter);
  }

  VarSet visible_;
  VarSet declared_;
  Location location_;
};

} // namespace

std::optional<Reason> findFlaw(const Kernel &kernel) {
  try {
    Verifier(kernel).block(kernel.body, false);
    return std::nullopt;
  } catch (const Error &flaw) {
    return Reason{flaw.what(), flaw.location};
  }
}

} // namespace warpsmith::structure
