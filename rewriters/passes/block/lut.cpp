#include "rewriters/passes/block/lut.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/data_flow.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostEntries = 1024;
constexpr int kLargestFormula = 200;

/// How an expression varies within a launch.
struct Function {
  /// The expression with its variables spelled out, or null if it depends on more than one key.
  Expr formula;
  /// The small integer that it depends on, or null if it is the same for the whole launch.
  Expr key;
  bool isCostly = false;
  int size = 1;
};

class Tabulator {
public:
  explicit Tabulator(Program &program) : program_(program), known_(program.facts()) {}

  /// The code that fills each table.
  VarMap<Block> fills;

  void visit(Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      auto *declare = stmt.as<Declare>();
      if (declare && declare->value && !known_.isAssigned(declare->variable)) define(*declare, result);
      // A For's bounds may hold no load.
      if (!stmt.as<For>())
        for (Expr *slot : expressionsOf(stmt)) *slot = tabulated(*slot);
      for (Block *inner : blocksOf(stmt)) visit(*inner);
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

private:
  bool isSmall(const Expr &expr) const {
    const facts::Interval range = known_.rangeOf(expr);
    return isInteger(expr->type) && range.high - range.low < kMostEntries && range.fits(Type::I16);
  }

  Function asKey(const Expr &expr) const { return isSmall(expr) ? Function{expr, expr} : Function{}; }

  /// Floats hold small integers exactly, so the difference of two is the integers' difference.
  Expr asWholeDifference(const Expr &expr) const {
    if (expr->op != Op::Sub || !isFloat(expr->type)) return nullptr;
    std::vector<Expr> wholes;
    for (const Expr &operand : expr->operands) {
      if (operand->op != Op::Variable && operand->op != Op::Cast) return nullptr;
      const Function part = functionOf(operand);
      if (!part.key || !same(part.formula, cast(expr->type, part.key))) return nullptr;
      wholes.push_back(cast(Type::I32, part.key));
    }
    Expr difference = wholes[0] - wholes[1];
    return isSmall(difference) && known_.isStable(difference) ? difference : nullptr;
  }

  Function functionOf(const Expr &expr) const {
    if (expr->op == Op::Variable) {
      if (expr->variable->storage == Storage::Parameter) return {expr};
      const auto found = defined_.find(expr->variable);
      return found != defined_.end() ? found->second : asKey(expr);
    }
    // The table also holds keys that never occur, for which a partial operation could be undefined.
    if (expr->op == Op::Load || isBuiltin(expr->op) || isPartial(expr)) return asKey(expr);
    if (const Expr key = asWholeDifference(expr)) return {cast(expr->type, key), key};
    Function function;
    std::vector<Expr> formulas;
    for (const Expr &operand : expr->operands) {
      const Function part = functionOf(operand);
      if (!part.formula || (part.key && function.key && !same(part.key, function.key))) return asKey(expr);
      // A load under a condition may not be made without it.
      if (isLazy(expr) && !formulas.empty() && part.key && !function.key) return asKey(expr);
      if (part.key) function.key = part.key;
      function.isCostly |= part.isCostly;
      function.size += part.size;
      formulas.push_back(part.formula);
    }
    function.formula = withOperands(expr, std::move(formulas));
    function.isCostly |= function.key && (isCostly(expr) || expr->name == "__powf");
    return function.size <= kLargestFormula ? function : asKey(expr);
  }

  static Expr withKey(const Expr &expr, const Expr &key, const Expr &value) {
    if (same(expr, key)) return value;
    std::vector<Expr> operands;
    for (const Expr &operand : expr->operands) operands.push_back(withKey(operand, key, value));
    return withOperands(expr, std::move(operands));
  }

  /// Later uses need the key as it was here, so one that could change gets a name.
  void define(Declare &declare, Block &before) {
    Function function = functionOf(declare.value);
    if (!function.formula || (function.key && same(function.key, declare.value))) return;
    if (function.key && !known_.isStable(function.key)) {
      const Var key = makeLocal(declare.variable->name + "_entry", function.key->type);
      known_.learn(before.emplace_back(Stmt{Declare{key, function.key}}));
      declare.value = withKey(declare.value, function.key, ir::ref(key));
      function = functionOf(declare.value);
    }
    if (function.formula) defined_[declare.variable] = function;
  }

  Expr tabulated(const Expr &expr) {
    const Function function = expr->op == Op::Variable ? Function{} : functionOf(expr);
    if (const Expr lookUp = function.isCostly ? lookUpIn(function) : nullptr) return lookUp;
    std::vector<Expr> operands;
    for (const Expr &operand : expr->operands) operands.push_back(tabulated(operand));
    return withOperands(expr, std::move(operands));
  }

  Expr lookUpIn(const Function &function) {
    const facts::Interval range = known_.rangeOf(function.key);
    const auto low = static_cast<int64_t>(range.low), count = static_cast<int64_t>(range.high) - low + 1;
    const Type type = function.formula->type;
    const auto entryOf = [&](const Var &table, const Expr &key) {
      return load(type, table, cast(Type::I32, key) - low, sizeOf(type));
    };
    const Expr formula = withKey(function.formula, function.key, cast(function.key->type, ir::ref(counter_)));
    Var &table = tables_[{low, count}][formula];
    if (table) return entryOf(table, function.key);
    table = allocateShared(program_, "table", type, count);
    if (!table) return nullptr;
    fills[table] =
        duplicate({sharedOut(counter_, low, low + count, {Stmt{Store{entryOf(table, ir::ref(counter_)), formula}}})});
    return entryOf(table, function.key);
  }

  Program &program_;
  Facts known_;
  Var counter_ = makeLocal("key", Type::I32);
  VarMap<Function> defined_;
  std::map<std::pair<int64_t, int64_t>, std::map<Expr, Var, ByStructure>> tables_;
};

} // namespace

void tabulate(Program &program) {
  Program trial = program;
  Tabulator tabulator(trial);
  tabulator.visit(trial.nest.body);
  if (!tabulator.fills.empty()) {
    simplify(trial);
    program = std::move(trial);
  }
  // A table of an intermediate value is dead once the final value has one.
  std::vector<std::string> sizes;
  for (const Var &table : mentionedIn(program.nest.body)) {
    if (!tabulator.fills.contains(table)) continue;
    append(program.nest.prologue, std::move(tabulator.fills.at(table)));
    sizes.push_back(concat(table->count));
  }
  if (sizes.empty()) return program.log.decline(Rewrite::Lut, "no costly expression depends on just one small integer");
  program.nest.prologue.push_back(barrier());
  program.log.note(Rewrite::Lut, join(sizes, "+"));
}

} // namespace warpsmith::rewrite
