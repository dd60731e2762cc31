#include "rewriters/passes/late/simd.h"

#include "analysis/ir/half.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/passes/block/coarsen.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLargestHalf = 0xffff;
/// Fewer operations do not pay for packing their operands.
constexpr int64_t kFewestOperations = 4;

/// For a function of halves whose twin for pairs gives the same bits, the format of those pairs.
std::optional<Type> pairedFormatOf(const Expr &node) {
  static const std::set<std::string> kHavingTwins{"__hadd",    "__hsub", "__hmul", "__hadd_rn", "__hsub_rn",
                                                  "__hmul_rn", "__hfma", "__hmin", "__hmax"};
  const std::optional<HalfCall> call = asHalfCall(node);
  if (!call || traitsOf(call->format).lanes != 1 || !kHavingTwins.contains(call->function)) return std::nullopt;
  return call->format == Type::F16 ? Type::F16x2 : Type::BF16x2;
}

bool isPackable(const Expr &node) { return node->op == Op::Min || node->op == Op::Max || pairedFormatOf(node); }

/// The scalar or private array that a statement sets, and to what.
std::pair<Var, Expr> settingOf(const Stmt &stmt) {
  if (const auto *declare = stmt.as<Declare>()) return {declare->variable, declare->value};
  if (const auto *assign = stmt.as<Assign>()) return {assign->variable, assign->value};
  if (const auto *store = stmt.as<Store>()) return {store->target->variable, store->value};
  return {};
}

/// Only variables of the loop are packed, so arithmetic on halves that is stored at once gets one.
For withHalvesNamed(For loop) {
  editEachBlock(loop.body, [](Block &block) {
    for (auto at = block.begin(); at != block.end(); ++at) {
      auto *store = at->as<Store>();
      if (!store || !pairedFormatOf(store->value)) continue;
      const Var result = makeLocal("result", store->value->type);
      at = block.insert(at, Stmt{Declare{result, std::exchange(store->value, ref(result))}, at->location});
    }
  });
  return loop;
}

/// Runs lane `l` and lane `l + half` of one loop in lockstep.
class LanePacker {
public:
  LanePacker(const For &loop, const Facts &known) : loop_(loop), known_(known), half_(*tripsOf(loop) / 2) {}

  std::optional<For> pack() {
    chooseVariables();
    for (const auto &[variable, ceiling] : ceilings_) {
      Variable pair{
          .name = variable->name + "_pair", .type = Type::U32, .storage = variable->storage, .count = variable->count};
      pairs_[variable] = makeVariable(std::move(pair));
    }
    for (const Var &variable : declaredIn(loop_.body))
      if (!pairs_.contains(variable) && !shared_.contains(variable)) twins_[variable] = makeVariable(*variable);
    Block body = lockstep(loop_.body, 1);
    return operations_ >= kFewestOperations ? std::optional(countedLoop(loop_.counter, half_, std::move(body)))
                                            : std::nullopt;
  }

private:
  /// Whether both lanes have the same value for it, by way of nothing that each has its own copy of.
  bool isShared(const Expr &expr) const {
    return !anyNode(known_.expand(expr), [&](const Expr &node) {
      return node->op == Op::Load ||
             (node->op == Op::Variable && !shared_.contains(node->variable) && !Facts::isUniform(node));
    });
  }

  bool runsInLockstep(const Stmt &stmt) const {
    return stmt.as<For>() &&
           std::ranges::all_of(expressionsOf(stmt), [&](const Expr &bound) { return isShared(bound); });
  }

  void survey(const Block &block, std::vector<const Stmt *> &settings, VarSet &excluded) {
    for (const Stmt &stmt : block) {
      if (runsInLockstep(stmt)) {
        shared_.insert(stmt.as<For>()->counter);
        survey(stmt.as<For>()->body, settings, excluded);
      } else if (settingOf(stmt).first) {
        settings.push_back(&stmt);
      } else {
        excluded.merge(changedIn({stmt}));
      }
    }
  }

  /// The variables that reach the value through nothing but packable operations and casts.
  static void collectCompared(const Expr &value, VarSet &variables) {
    if (value->variable) variables.insert(value->variable);
    if (isPackable(value) || value->op == Op::Cast)
      for (const Expr &operand : value->operands) collectCompared(operand, variables);
  }

  /// Packing a variable that takes no part in a comparison only adds work.
  void keepCompared(const std::vector<const Stmt *> &settings) {
    VarSet compared;
    for (size_t before = SIZE_MAX; before != compared.size();) {
      before = compared.size();
      for (const Stmt *stmt : settings) {
        const auto [variable, value] = settingOf(*stmt);
        VarSet group{variable};
        if (value) collectCompared(value, group);
        const auto isCompared = [&](const Var &member) {
          return ceilings_.contains(member) && compared.contains(member);
        };
        if ((value && anyNode(value, isPackable)) || std::ranges::any_of(group, isCompared)) compared.merge(group);
      }
    }
    std::erase_if(ceilings_, [&](const auto &entry) { return !compared.contains(entry.first); });
  }

  void chooseVariables() {
    std::vector<const Stmt *> settings;
    VarSet excluded;
    survey(loop_.body, settings, excluded);
    forEachStmt(loop_.body, [&](const Stmt &stmt) {
      if (const auto *transfer = stmt.as<Transfer>()) excluded.insert(transfer->registers->variable);
    });
    forEachNode(loop_.body, [&](const Expr &node) {
      const bool isPlain = node->op != Op::Load || (node->type == node->variable->type &&
                                                    node->unit == sizeOf(node->type) && isShared(node->operands[0]));
      if (!isPlain) excluded.insert(node->variable);
    });
    VarSet data;
    for (const Stmt *stmt : settings) {
      const auto [variable, value] = settingOf(*stmt);
      const bool isIndex = value && !known_.isAssigned(variable) && known_.isStable(value) && !mentions(value, data);
      if (!isIndex) data.insert(variable);
      if (stmt->as<Declare>() && isInteger(variable->type) && variable->initial.empty() && !isIndex &&
          !excluded.contains(variable))
        ceilings_[variable] = 0;
    }
    keepCompared(settings);
    for (bool changed = true; changed;) {
      changed = false;
      for (const Stmt *stmt : settings) {
        const auto [variable, value] = settingOf(*stmt);
        if (!value || !ceilings_.contains(variable)) continue;
        const auto ceiling = ceilingOf(value);
        if (ceiling && *ceiling <= ceilings_[variable]) continue;
        changed = true;
        if (ceiling)
          ceilings_[variable] = *ceiling;
        else
          ceilings_.erase(variable);
      }
    }
  }

  /// Whether the node can work on pairs, given that its operands can.
  bool isPairwise(const Expr &node) const {
    if (pairedFormatOf(node)) return true;
    if (node->op == Op::Min || node->op == Op::Max) return ceilingOf(node->operands[0]) && ceilingOf(node->operands[1]);
    if (node->op != Op::Cast || !isInteger(node->type)) return false;
    const auto ceiling = ceilingOf(node->operands[0]);
    return ceiling && *ceiling <= facts::Interval::of(node->type).high;
  }

  /// The greatest value, if all fit half a register.
  std::optional<int64_t> ceilingOf(const Expr &expr) const {
    if (!isInteger(expr->type)) return std::nullopt;
    if (expr->variable && ceilings_.contains(expr->variable)) return ceilings_.at(expr->variable);
    if (expr->op == Op::Min || expr->op == Op::Max || expr->op == Op::Cast) {
      const auto first = ceilingOf(expr->operands.front());
      const auto last = expr->op == Op::Cast || !first ? first : ceilingOf(expr->operands.back());
      if (last && std::max(*first, *last) <= facts::Interval::of(expr->type).high) return std::max(*first, *last);
    }
    const facts::Interval range = known_.rangeOf(expr);
    return range.within({0, kLargestHalf}) ? std::optional(static_cast<int64_t>(range.high)) : std::nullopt;
  }

  Expr pairAt(const Expr &place) const {
    const Var &pair = pairs_.at(place->variable);
    return place->op == Op::Load ? load(Type::U32, pair, known_.expand(place->operands[0]), sizeOf(Type::U32))
                                 : ir::ref(pair);
  }

  /// The statement as one of the two lanes runs it.
  Stmt forLane(Stmt stmt, bool second) const {
    Block block{std::move(stmt)};
    transform(block, [&](const Expr &node) {
      if (second && node->variable == loop_.counter) return node + half_;
      if (!node->variable || !pairs_.contains(node->variable)) return node;
      const Expr bits = integer(Type::U32, second ? 16 : kLargestHalf);
      return cast(node->type, binary(second ? Op::Shr : Op::And, pairAt(node), bits));
    });
    if (second) rename(block, twins_);
    return std::move(block[0]);
  }

  Expr pairOf(const Expr &expr, int64_t trips) {
    if (const auto value = integerValue(expr)) return integer(Type::U32, *value * (kLargestHalf + 2));
    if (expr->variable && pairs_.contains(expr->variable)) return pairAt(expr);
    if (!isPairwise(expr)) {
      const auto valueIn = [&](bool second) {
        return cast(Type::U32, forLane(Stmt{Assign{loop_.counter, expr}}, second).as<Assign>()->value);
      };
      // Taking bytes apart keeps the integer pipe busy, and a multiply-add goes to another.
      if (known_.rangeOf(expr).fits(Type::U8)) return valueIn(false) + valueIn(true) * (kLargestHalf + 1);
      return call(Type::U32, "__byte_perm", {valueIn(false), valueIn(true), integer(Type::U32, 0x5410)});
    }
    if (expr->op == Op::Cast) return pairOf(expr->operands[0], trips);
    operations_ += trips;
    if (const std::optional<Type> format = pairedFormatOf(expr)) {
      std::vector<Expr> pairs;
      for (const Expr &operand : expr->operands) pairs.push_back(pairOf(operand, trips));
      return halfCall(*format, Type::U32, asHalfCall(expr)->function, std::move(pairs));
    }
    return call(Type::U32, expr->op == Op::Min ? "__vminu2" : "__vmaxu2",
                {pairOf(expr->operands[0], trips), pairOf(expr->operands[1], trips)});
  }

  /// The pairs that an unrolled loop only folds terms into, and that `before` leaves at a value which no term passes.
  VarSet neutralPairsOf(const For &loop, const Block &before) const {
    VarSet neutral;
    for (const Stmt &stmt : loop.body) {
      const std::optional<Update> update = stmt.as<Assign>() ? asUpdate(stmt) : std::nullopt;
      if (loop.unrolling != Unrolling::Full || !update || update->form != Update::Form::Plain) continue;
      const Var &variable = update->place->variable;
      if (!pairs_.contains(variable) || !isOnlyUpdated(loop.body, variable)) continue;
      const Var &pair = pairs_.at(variable);
      const auto declaration = std::ranges::find(before, pair, declaredBy);
      if (declaration == before.end() || changedIn(before).contains(pair)) continue;
      const Expr &start = declaration->as<Declare>()->value;
      const std::optional<int64_t> both = start ? integerValue(start) : std::nullopt, most = ceilingOf(update->term);
      if (!both || !most) continue;
      if (update->op == Op::Min ? (*both & kLargestHalf) >= *most : update->op == Op::Max && *both == 0)
        neutral.insert(pair);
    }
    return neutral;
  }

  /// The compiler does not see through packed operations, and would spend one on the neutral value.
  static void startFromFirstTerms(For &loop, const VarSet &neutral) {
    for (Stmt &stmt : loop.body) {
      auto *assign = stmt.as<Assign>();
      if (!assign || !neutral.contains(assign->variable) || assign->value->operands.size() != 2) continue;
      const std::vector<Expr> &operands = assign->value->operands;
      for (const size_t side : {0, 1})
        if (same(operands[side], ir::ref(assign->variable))) {
          assign->value = select(eq(loop.counter, loop.begin), operands[1 - side], assign->value);
          break;
        }
    }
  }

  Block lockstep(const Block &block, int64_t trips) {
    Block result;
    for (Stmt stmt : block) {
      const auto [variable, value] = settingOf(stmt);
      if (runsInLockstep(stmt)) {
        For &loop = *stmt.as<For>();
        const VarSet neutral = neutralPairsOf(loop, result);
        loop.body = lockstep(loop.body, std::min(trips * tripsOf(loop).value_or(kFewestOperations), kLargestHalf));
        startFromFirstTerms(loop, neutral);
      } else if (!variable || !pairs_.contains(variable)) {
        result.push_back(forLane(stmt, false));
        stmt = forLane(std::move(stmt), true);
      } else if (const Expr pair = value ? pairOf(value, trips) : nullptr; stmt.as<Store>()) {
        stmt.node = Store{pairAt(stmt.as<Store>()->target), pair};
      } else if (stmt.as<Assign>()) {
        stmt.node = Assign{pairs_.at(variable), pair};
      } else {
        stmt.node = Declare{pairs_.at(variable), pair};
      }
      result.push_back(std::move(stmt));
    }
    return result;
  }

  const For &loop_;
  const Facts &known_;
  int64_t half_;
  /// Counters of the loops that the two lanes run together.
  VarSet shared_;
  VarMap<int64_t> ceilings_;
  VarMap<Var> pairs_;
  /// The second lane's copies of variables that are not packed.
  VarMap<Var> twins_;
  int64_t operations_ = 0;
};

} // namespace

void packLanes(Program &program) {
  const Facts known = program.facts();
  bool packed = false;
  editEachStmt(program.nest.body, [&](Stmt &stmt) {
    auto *loop = stmt.as<For>();
    if (!loop || !program.nest.isLane(loop->counter)) return;
    const InnerAxis &lanes = program.nest.inner.at(loop->counter);
    if (lanes.along != firstTiledAxis(program) || lanes.extent % 2 != 0) return;
    if (auto pairs = LanePacker(withHalvesNamed(*loop), known).pack()) {
      *loop = std::move(*pairs);
      packed = true;
    }
  });
  if (!packed)
    return program.log.decline(
        Rewrite::Simd,
        "no tile has a chain of minima, maxima or half arithmetic in 16 bits, and no bytes are summed or compared");
  program.log.note(Rewrite::Simd);
  simplify(program);
}

} // namespace warpsmith::rewrite
