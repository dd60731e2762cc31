#include "rewriters/loops/pairs.h"

#include "rewriters/loops/bit_forms.h"
#include "rewriters/loops/compare_exchange.h"
#include "rewriters/loops/riders.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kHighestBit = BitForm::kBits - 2;
constexpr const char *kHasPairs = "each step pairs cells that differ in one bit";

Expr plus(const Expr &value, int term) { return term == 0 ? value : term < 0 ? value - -term : value + term; }

/// How a number follows the step's bit: as `bit + shift`, or as two to that power less `less`.
struct Law {
  bool isPower;
  int shift, less = 0;

  int64_t at(int bit) const { return isPower ? (int64_t{1} << (bit + shift)) - less : bit + shift; }
  Expr at(const Var &bit) const {
    return isPower ? plus(integer(Type::I64, 1 << shift) << bit, -less) : plus(ir::ref(bit), shift);
  }
};
constexpr std::array<Law, 6> kLaws{{{true, 0}, {true, 1}, {false, 0}, {false, 1}, {true, 0, 1}, {true, 1, 1}}};
using Laws = std::map<Expr, Law, ByStructure>;

/// A thread's index is the number of its pair, or else that of one of its cells. The other's thread then does nothing.
enum class Thread : uint8_t { OfPair, OfLower, OfUpper };

/// Runs the body on forms, for one bit after another, and keeps what all runs agree on.
class PairReader {
public:
  PairReader(const StepTable &table, const Facts &known, const Laws &laws, Thread thread)
      : table_(table), known_(known), laws_(laws) {
    for (bit_ = 0; bit_ <= kHighestBit; ++bit_) {
      BitForm index;
      lower_ = {};
      for (int at = 0; at + 1 < BitForm::kBits; ++at)
        lower_.weights.at(at) = (index.weights.at(at) = int64_t{1} << at) << (at >= bit_ ? 1 : 0);
      if (thread != Thread::OfPair) index = {thread == Thread::OfUpper ? int64_t{1} << bit_ : 0, lower_.weights};
      Values values{{table.axis().index, index}};
      run(table.work.nest.body, values);
    }
  }

  std::vector<Pairs::Field> fields;
  /// The numbers whose laws it relied on.
  Laws used;

  Block rewritten() {
    Block body = table_.work.nest.body;
    editEachStmt(body, [&](Stmt &stmt) {
      const auto *store = stmt.as<Store>();
      if (store && table_.written.contains(store->target->variable)) {
        const auto place = places_.find(store->target.get());
        if (place != places_.end()) fields[place->second.first].isWritten = true;
        stmt.node = place == places_.end() ? Stmt{If{boolean(false)}}.node
                                           : Stmt{Assign{rewrite(store->target)->variable, store->value}}.node;
      }
      for (Expr *slot : expressionsOf(stmt)) *slot = rewrite(*slot);
    });
    return body;
  }

private:
  using Values = VarMap<BitForm>;

  /// An access that no run has come to is never made.
  Expr rewrite(const Expr &node) const {
    if (const auto outcome = outcomes_.find(node.get()); outcome != outcomes_.end() && outcome->second)
      return boolean(*outcome->second);
    if (const auto place = places_.find(node.get()); place != places_.end())
      return ir::ref(fields[place->second.first].values.at(place->second.second));
    if (node->op == Op::Load && table_.written.contains(node->variable)) return constant({node->type, 0});
    std::vector<Expr> operands;
    for (const Expr &operand : node->operands) operands.push_back(rewrite(operand));
    return withOperands(node, std::move(operands));
  }

  void run(const Block &block, Values &values) {
    for (const Stmt &stmt : block) {
      if (const auto *branch = stmt.as<If>()) {
        const std::optional<BitForm> holds = formOf(branch->condition, values);
        Values other = values;
        run(!holds || holds->constant != 0 ? branch->then : branch->otherwise, values);
        if (holds) continue;
        run(branch->otherwise, other);
        std::erase_if(values,
                      [&](const auto &one) { return !other.contains(one.first) || other[one.first] != one.second; });
        continue;
      }
      const auto forgetChanged = [&] {
        for (const Block *body : blocksOf(stmt))
          for (const Var &changed : changedIn(*body)) values.erase(changed);
      };
      forgetChanged();
      std::optional<BitForm> last;
      for (const Expr &value : expressionsOf(stmt)) last = formOf(value, values);
      for (const Block *body : blocksOf(stmt)) run(*body, values);
      forgetChanged();
      if (const Var target = setBy(stmt); target && last && !stmt.as<For>())
        values[target] = *last;
      else if (target)
        values.erase(target);
    }
  }

  std::optional<BitForm> formOf(const Expr &node, const Values &values) {
    const std::optional<BitForm> form = compute(node, values);
    if (isComparison(node->op)) {
      const std::optional<bool> outcome = form ? std::optional(form->constant != 0) : std::nullopt;
      if (std::optional<bool> &all = outcomes_.try_emplace(node.get(), outcome).first->second; all != outcome)
        all.reset();
    }
    return form;
  }

  std::optional<BitForm> compute(const Expr &node, const Values &values) {
    if (const std::optional<int64_t> number = integerValue(node)) return BitForm{*number};
    if (node->op == Op::Variable && values.contains(node->variable)) return values.at(node->variable);
    if (isLazy(node)) return choose(node, values);
    std::vector<BitForm> operands;
    for (const Expr &operand : node->operands)
      if (const std::optional<BitForm> form = formOf(operand, values)) operands.push_back(*form);
    const bool areKnown = operands.size() == node->operands.size();
    if (node->op == Op::Load) {
      if (table_.written.contains(node->variable))
        place(node, areKnown ? addScaled({}, operands[0], node->unit) : std::nullopt);
      return std::nullopt;
    }
    if (const std::optional<BitForm> form = areKnown ? applyToForms(*node, operands) : std::nullopt) return form;
    const auto law = isInteger(node->type) ? laws_.find(known_.expand(node)) : laws_.end();
    if (law == laws_.end()) return std::nullopt;
    used.insert(*law);
    return BitForm{law->second.at(bit_)};
  }

  std::optional<BitForm> choose(const Expr &node, const Values &values) {
    const std::vector<Expr> &parts = node->operands;
    const std::optional<BitForm> test = formOf(parts[0], values);
    const auto arm = [&](bool holds) {
      if (node->op == Op::Select) return formOf(parts[holds ? 1 : 2], values);
      return holds == (node->op == Op::LogicalAnd) ? formOf(parts[1], values) : BitForm{holds};
    };
    if (test) return arm(test->constant != 0);
    const std::optional<BitForm> first = arm(true);
    return first == arm(false) ? first : std::nullopt;
  }

  void place(const Expr &access, const std::optional<BitForm> &bytes) {
    const auto refuse = [&] {
      throw Refusal(concat("this is not known to be one of a pair of cells of ", access->variable->name),
                    access->location ? *access->location : Location());
    };
    const int64_t stride = bytes ? bytes->weights[0] / lower_.weights[0] : 0;
    const std::optional<BitForm> rest = stride > 0 ? addScaled(*bytes, lower_, -stride) : std::nullopt;
    if (!rest || !rest->isConstant()) refuse();
    const int cell = rest->constant >= stride << bit_ ? 1 : 0, size = sizeOf(access->type);
    const int64_t offset = rest->constant - (cell * stride << bit_);
    if (offset < 0 || offset + size > stride || offset % size != 0 || stride % size != 0) refuse();
    const auto field = std::ranges::find_if(fields, [&](const Pairs::Field &other) {
      return other.buffer == access->variable &&
             (other.stride != stride || (other.offset < offset + size && offset < other.offset + sizeOf(other.type)));
    });
    const std::pair where(static_cast<size_t>(field - fields.begin()), cell);
    const std::string &name = access->variable->name;
    if (field == fields.end())
      fields.push_back({access->variable,
                        access->type,
                        stride,
                        offset,
                        {makeLocal(name + "_lower", access->type), makeLocal(name + "_upper", access->type)}});
    else if (field->stride != stride || field->offset != offset || field->type != access->type)
      refuse();
    if (places_.try_emplace(access.get(), where).first->second != where) refuse();
  }

  const StepTable &table_;
  const Facts &known_;
  const Laws &laws_;
  int bit_ = 0;
  BitForm lower_;
  std::map<const Node *, std::optional<bool>> outcomes_;
  /// The field and the cell of each access.
  std::map<const Node *, std::pair<size_t, int>> places_;
};

/// The variables that are read or assigned on every path, once stable tests have been tried both ways.
VarSet certainlyUsed(Program work, int splits) {
  simplify(work);
  const Facts known = work.facts();
  Expr test;
  const auto noteTest = [&](const Expr &condition) {
    if (!test && !integerValue(condition) && known.isStable(condition)) test = known.expand(condition);
  };
  const std::function<void(const Expr &, VarSet &)> read = [&](const Expr &node, VarSet &used) {
    if (node->variable) used.insert(node->variable);
    if (isLazy(node)) noteTest(node->operands[0]);
    for (const Expr &operand : node->operands | std::views::take(isLazy(node) ? 1 : 3)) read(operand, used);
  };
  const std::function<VarSet(const Block &)> visit = [&](const Block &block) {
    VarSet used;
    for (const Stmt &stmt : block) {
      for (const Expr &value : expressionsOf(stmt)) read(value, used);
      const auto *branch = stmt.as<If>();
      if (!branch) continue;
      noteTest(branch->condition);
      std::ranges::set_intersection(visit(branch->then), visit(branch->otherwise), std::inserter(used, used.end()),
                                    ByCreation());
    }
    return used;
  };
  VarSet always = visit(work.nest.body);
  if (!test || splits == 0) return always;
  std::vector<VarSet> cases;
  for (const bool holds : {true, false}) {
    Program assumed = work;
    transform(assumed.nest.body, [&](const Expr &node) {
      const Expr whole = node->type == Type::Bool ? known.expand(node) : node;
      return same(whole, test) ? boolean(holds) : same(whole, negate(test)) ? boolean(!holds) : node;
    });
    cases.push_back(certainlyUsed(assumed, splits - 1));
  }
  std::ranges::set_intersection(cases[0], cases[1], std::inserter(always, always.end()), ByCreation());
  return always;
}

/// A tile loads and stores all its cells, so the original must have used them whatever the data. Any other field has
/// to ride, which touches only the cells that have moved.
void chooseRiders(const StepTable &table, Pairs &pairs) {
  constexpr int kMostSplits = 3;
  Program work = table.work;
  work.nest = {.body = pairs.body};
  // As memory of its own, a value is neither folded away nor taken to be stable.
  VarMap<Expr> cells;
  for (const Pairs::Field &field : pairs.fields)
    for (const Var &value : field.values)
      cells[value] =
          load(field.type, makeVariable({.name = value->name, .type = field.type, .storage = Storage::Buffer}),
               integer(Type::I32, 0), 1);
  editEachStmt(work.nest.body, [&](Stmt &stmt) {
    if (const auto *assign = stmt.as<Assign>(); assign && cells.contains(assign->variable))
      stmt.node = Store{cells.at(assign->variable), assign->value};
  });
  substitute(work.nest.body, cells);
  const VarSet used = certainlyUsed(work, kMostSplits);
  for (Pairs::Field &field : pairs.fields)
    field.rides =
        !used.contains(cells.at(field.values[0])->variable) || !used.contains(cells.at(field.values[1])->variable);
}

/// Each set is one way in which the samples' numbers could follow a bit that differs among them.
std::vector<Laws> candidateLaws(const StepTable &table, const Facts &known, const std::vector<Step> &samples) {
  std::map<Expr, std::vector<int64_t>, ByStructure> numbers;
  forEachNode(table.work.nest.body, [&](const Expr &node) {
    const Expr whole = isInteger(node->type) ? known.expand(node) : nullptr;
    if (!whole || !Facts::isUniform(whole) || numbers.contains(whole)) return;
    for (const Step &step : samples)
      numbers[whole].push_back(evaluate(whole, step.stage.sample).value_or(Scalar{Type::I64, -1}).bits);
  });
  std::map<std::vector<int>, Laws> byBits;
  for (const auto &[number, values] : numbers) {
    for (const Law &law : kLaws) {
      std::vector<int> bits;
      for (const int64_t value : values)
        for (int bit = 0; bit <= kHighestBit; ++bit)
          if (law.at(bit) == value) bits.push_back(bit);
      if (bits.size() == values.size() && std::ranges::min(bits) < std::ranges::max(bits))
        byBits[bits].try_emplace(number, law);
    }
  }
  const auto all = byBits | std::views::values;
  return {all.begin(), all.end()};
}

/// The launcher takes the bit from one number, and compares all with it.
Expr requireLaws(LaunchPlan &plan, const Laws &laws) {
  const auto &[first, law] = *laws.begin();
  const Var number = plan.name("pairing", first);
  const Var bit = makeVariable({.name = "bit", .type = Type::I64, .storage = Storage::Parameter});
  const Expr power = plus(cast(Type::U64, ir::ref(number)), law.less) | (int64_t{1} << 40);
  const Expr shifted = law.isPower ? cast(Type::I64, call(Type::I32, "__builtin_ctzll", {power})) : ir::ref(number);
  plan.steps.push_back({bit, plus(shifted, -law.shift)});
  const int64_t sampled = plan.sample.values.at(number).bits;
  plan.sample.values[bit] = {Type::I64,
                             (law.isPower ? std::countr_zero<uint64_t>(sampled + law.less) : sampled) - law.shift};
  bool holds = plan.require(ge(bit, 0), kHasPairs) && plan.require(le(bit, kHighestBit), kHasPairs);
  for (const auto &[other, own] : laws)
    holds = holds && plan.require(eq(cast(Type::I64, other), own.at(bit)), kHasPairs);
  if (!holds) throw Refusal("its arguments cannot be checked before the launch");
  return ir::ref(bit);
}

Pairs pairsUnder(StepTable &table, const Facts &known, const Laws &laws, bool isThreadOfPair) {
  std::vector<PairReader> readers;
  for (const Thread thread : {Thread::OfPair, Thread::OfLower, Thread::OfUpper})
    if (isThreadOfPair == (thread == Thread::OfPair)) readers.emplace_back(table, known, laws, thread);
  Laws used = readers.front().used;
  used.insert(readers.back().used.begin(), readers.back().used.end());
  const bool isUpper = readers.front().fields.empty();
  if (used.empty() || (!isThreadOfPair && isUpper == readers.back().fields.empty()))
    throw Refusal("both threads of a pair use its cells", table.work.original->location);

  PairReader &reader = isUpper ? readers.back() : readers.front();
  Pairs pairs{
      .lower = makeLocal("lower", Type::I32), .distance = makeLocal("distance", Type::I32), .body = reader.rewritten()};
  pairs.fields = reader.fields;
  const Expr number =
      ((pairs.lower & unary(Op::Neg, ir::ref(pairs.distance))) >> 1) | (pairs.lower & (pairs.distance - 1));
  const Expr index = isThreadOfPair ? number : isUpper ? pairs.lower + pairs.distance : ir::ref(pairs.lower);
  pairs.body.insert(pairs.body.begin(), Stmt{Declare{table.axis().index, index}});
  chooseRiders(table, pairs);
  Program folded = table.work;
  folded.nest = {.body = pairs.body};
  for (const Pairs::Field &field : pairs.fields)
    folded.nest.epilogue.push_back(Stmt{Effect{.arguments = {ir::ref(field.values[0]), ir::ref(field.values[1])}}});
  simplify(folded);
  pairs.body = folded.nest.body;
  for (Pairs::Field &field : pairs.fields)
    if (field.rides && !replaceRidersByNumbers(pairs.body, field.values))
      throw Refusal(concat("every access to ", field.buffer->name, " is under a test, so its size is not known"),
                    table.work.original->location);
  if (pairs.fields.size() == 1) simplifyCompareExchange(pairs.body, pairs.fields[0].values);
  pairs.bit = requireLaws(table.work.plan, used);
  if (!table.work.plan.requireNonNegative(-table.axis().domain.begin, kHasPairs))
    throw Refusal("its first threads do nothing", table.work.original->location);
  pairs.cells = hostExpr(table.axis().domain.end * (isThreadOfPair ? 2 : 1));
  return pairs;
}

} // namespace

Pairs pairsOf(StepTable &table, const std::vector<Step> &samples) {
  const Facts known = table.work.facts();
  std::optional<Refusal> refusal;
  for (const Laws &laws : candidateLaws(table, known, samples)) {
    for (const bool isThreadOfPair : {true, false}) {
      try {
        return pairsUnder(table, known, laws, isThreadOfPair);
      } catch (const Refusal &other) {
        // One that comes after all accesses were placed says more.
        if (!refusal || std::string_view(refusal->what()).starts_with("this")) refusal = other;
      }
    }
  }
  throw refusal.value_or(Refusal("no argument steps through powers of two", table.work.original->location));
}

} // namespace warpsmith::rewrite
