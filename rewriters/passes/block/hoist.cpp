#include "rewriters/passes/block/hoist.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/data_flow.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostHoistedValues = 1024;

/// Tabulates what depends on nothing but the arguments and the counters of loops with constant bounds.
class BlockHoister {
public:
  explicit BlockHoister(Program &program) : program_(program), formulas_(program.nest.body) {
    forEachStmt(program.nest.body, [&](const Stmt &stmt) {
      const auto *loop = stmt.as<For>();
      if (loop && integerValue(loop->step) == 1 && tripsOf(*loop).value_or(0) > 0)
        spans_[loop->counter] = {*integerValue(loop->begin), *tripsOf(*loop)};
    });
  }

  /// The code that fills each table.
  VarMap<Stmt> fills;

  Expr visit(const Expr &expr) {
    if (expr->op != Op::Variable)
      if (Expr entry = entryFor(formulas_.spelledOut(expr))) return entry;
    std::vector<Expr> operands = expr->operands;
    for (Expr &operand : operands) operand = visit(operand);
    return withOperands(expr, std::move(operands));
  }

private:
  Expr entryFor(const Expr &formula) {
    if (hasLoad(formula) || !anyNode(formula, isCostly)) return nullptr;
    // The compiler works out a function of constants.
    if (!anyNode(formula, [](const Expr &node) { return node->variable || isBuiltin(node->op); })) return nullptr;
    const auto inputs = inputsOf(formula);
    // One division costs a thread less than a barrier would.
    const auto isWorthIt = [&](const Expr &node) {
      return isCostly(node) && !inputsOf(node).empty() == !inputs.empty() && (node->op == Op::Call || !inputs.empty());
    };
    if (!anyNode(formula, isWorthIt) || anyNode(formula, isPartial) || formula->type == Type::Bool) return nullptr;
    const auto number = [](int64_t value) { return integer(Type::I32, value); };
    const Var entry = makeLocal("entry", Type::I32);
    int64_t count = 1;
    Expr index = number(0);
    VarMap<Expr> counters;
    for (const Expr &input : inputs) {
      if (input->op != Op::Variable || !spans_.contains(input->variable)) return nullptr;
      const auto [first, trips] = spans_.at(input->variable);
      if (count * trips > kMostHoistedValues) return nullptr;
      index = index + (cast(Type::I32, input) - number(first)) * number(count);
      const Expr trip = entry / number(count) % number(trips);
      counters[input->variable] = cast(input->type, trip + number(first));
      count *= trips;
    }
    const int size = sizeOf(formula->type);
    Var &table = tables_[formula];
    if (!table) {
      if (!(table = allocateShared(program_, "invariant", formula->type, count))) return nullptr;
      fills[table] =
          sharedOut(entry, 0, count,
                    {Stmt{Store{load(table->type, table, ir::ref(entry), size), substitute(formula, counters)}}});
    }
    return load(table->type, table, index, size);
  }

  Program &program_;
  Formulas formulas_;
  /// Each counter's first value and number of values.
  VarMap<std::pair<int64_t, int64_t>> spans_;
  std::map<Expr, Var, ByStructure> tables_;
};

void hoistToBlock(Program &program) {
  BlockHoister hoister(program);
  editEachStmt(program.nest.body, [&](Stmt &stmt) {
    // A For's bounds may hold no load, and a variable in them must not come to be one.
    if (stmt.as<For>() || (stmt.as<Declare>() && isInteger(declaredBy(stmt)->type))) return;
    for (Expr *slot : expressionsOf(stmt)) *slot = hoister.visit(*slot);
  });
  if (hoister.fills.empty()) return;
  simplify(program);
  int64_t values = 0;
  for (const Var &table : mentionedIn(program.nest.body)) {
    if (!hoister.fills.contains(table)) continue;
    program.nest.prologue.push_back(hoister.fills.at(table));
    values += table->count;
  }
  program.nest.prologue.push_back(barrier());
  program.log.note(Rewrite::Hoist, concat(values, " per block"));
}

/// The compiler does this itself, unless the loop stores through a pointer that might be the same.
class LoadHoister {
public:
  LoadHoister(Program &program, const Facts &known, For &loop)
      : program_(program), known_(known), loop_(loop), written_(changedIn(loop.body)) {}

  /// The declarations that go before the loop.
  Block hoist() {
    const bool cooperates = anyStmt(loop_.body, [](const Stmt &stmt) { return stmt.as<Effect>() != nullptr; });
    if (cooperates || std::ranges::none_of(written_, isGlobal)) return {};
    local_ = declaredIn({Stmt{loop_}});
    for (Stmt &stmt : loop_.body)
      for (Expr *slot : expressionsOf(stmt))
        if (!stmt.as<Store>() || slot != &stmt.as<Store>()->target)
          *slot = replaceEager(*slot, [&](const Expr &node) { return isGlobalAccess(node) ? valueOf(node) : nullptr; });
    return declarations_;
  }

private:
  Expr valueOf(const Expr &node) {
    const Expr source = known_.expand(node);
    if (values_.contains(source)) return values_.at(source);
    const auto isApart = [&](const Var &other) { return makeDisjoint(program_, node->variable, other); };
    if (!known_.isStable(source->operands[0]) || mentions(source, local_) || written_.contains(node->variable) ||
        !std::ranges::all_of(written_, isApart))
      return nullptr;
    const Var value = makeLocal(node->variable->name + "_value", node->type);
    declarations_.push_back(
        Stmt{Declare{value, select(lt(loop_.begin, loop_.end), source, constant({node->type, 0}))}});
    program_.log.note(Rewrite::Hoist, node->variable->name);
    return values_[source] = ir::ref(value);
  }

  Program &program_;
  const Facts &known_;
  For &loop_;
  VarSet written_, local_;
  Block declarations_;
  std::map<Expr, Expr, ByStructure> values_;
};

void hoistLoads(Program &program) {
  const Facts known = program.facts();
  Block body = program.nest.body;
  editEachBlock(body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      if (auto *loop = stmt.as<For>()) append(result, LoadHoister(program, known, *loop).hoist());
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  });
  if (declaredIn(body).size() == declaredIn(program.nest.body).size()) return;
  program.nest.body = std::move(body);
  simplify(program);
}

} // namespace

void hoist(Program &program) {
  hoistLoads(program);
  if (program.nest.hasAxes()) hoistToBlock(program);
  program.log.decline(Rewrite::Hoist,
                      "no costly value is the same for all threads, and no load for all trips of a loop that stores");
}

} // namespace warpsmith::rewrite
