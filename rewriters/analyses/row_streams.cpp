#include "rewriters/analyses/row_streams.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kFewestTrips = 8, kLongestRowStep = 16;
constexpr size_t kMostStreams = 4, kMostOwnValues = 3;

class StreamFinder {
public:
  StreamFinder(Program &program, const Facts &known, const For &loop)
      : program_(program), known_(known), loop_(loop), changed_(changedIn(loop.body)), local_(declaredIn(loop.body)) {
    for (const Stmt &stmt : loop.body) {
      const auto *declaration = stmt.as<Declare>();
      if (declaration && declaration->value && !changed_.contains(declaration->variable))
        definitions_[declaration->variable] = substitute(declaration->value, definitions_);
    }
  }

  RowStreams find(bool sharesRange) {
    result_ = {.sharesRange = sharesRange, .body = loop_.body};
    for (Stmt &stmt : result_.body) {
      // A target's memory is changed by the loop, so it is never taken for a load.
      for (Expr *slot : stmt.as<While>() || stmt.as<Transfer>() ? std::vector<Expr *>() : expressionsOf(stmt))
        *slot = replaceEager(*slot, [&](const Expr &node) { return takeLoad(node); });
      if (const auto *store = stmt.as<Store>())
        if (const Var standIn = takeStore(store->target)) stmt.node = Assign{standIn, store->value};
    }
    return result_;
  }

private:
  /// Whether trips step through memory, and neighbours in a warp are far apart or anywhere.
  bool isRow(const Expr &access) const {
    if (!isGlobalAccess(access)) return false;
    const Polynomial offset = known_.offsetOf(access);
    const int64_t step = offset.coefficientOf(ir::ref(loop_.counter)).value_or(0).asConstant().value_or(0);
    const Polynomial start = offset.replaced(ir::ref(loop_.counter), known_.valueOf(loop_.begin));
    if (step <= 0 || step > kLongestRowStep || start.mentions({loop_.counter}) || Facts::isUniform(start)) return false;
    const Axis &axis = program_.nest.axes.front();
    for (const Var &index : {axis.index, axis.origin}) {
      const Polynomial along = start.coefficientOf(ir::ref(index)).value_or(0);
      if (along != 0) return std::abs(along.asConstant().value_or(INT32_MAX)) >= kFewestTrips * step;
    }
    return std::ranges::any_of(start.atoms(), [&](const Expr &atom) {
      return !Facts::isUniform(atom) && !(atom->op == Op::Variable && isSameAcrossWarp(atom->variable));
    });
  }

  /// Whether it is the index of another axis, or counts trips that all threads make together.
  bool isSameAcrossWarp(const Var &variable) const {
    return program_.nest.bounds().contains(variable) || anyStmt(program_.nest.body, [&](const Stmt &stmt) {
             const auto *outer = stmt.as<For>();
             return outer && outer->counter == variable && Facts::isUniform(known_.valueOf(outer->begin));
           });
  }

  bool isApartFromOthers(const Var &memory, const VarSet &others) {
    return std::ranges::all_of(others, [&](const Var &other) {
      return other == memory || !isMemory(other) || makeDisjoint(program_, memory, other);
    });
  }

  /// Whether another thread can compute it, once it is told the values that this adds to `own`.
  bool canBeTold(const Expr &node, VarSet &own) {
    if (node->op == Op::Load && (!isGlobal(node->variable) || changed_.contains(node->variable) ||
                                 !isApartFromOthers(node->variable, changed_)))
      return false;
    const Var variable = node->op == Op::Variable ? node->variable : nullptr;
    if (variable && variable != loop_.counter && !Facts::isUniform(known_.expand(node))) {
      if (changed_.contains(variable) || local_.contains(variable) || isMemory(variable) || sizeOf(variable->type) < 4)
        return false;
      own.insert(variable);
    }
    // A lazy operand's loads may not be made at all.
    if (isLazy(node) && hasLoad(node)) return false;
    return own.size() <= (result_.sharesRange ? 0 : kMostOwnValues) &&
           std::ranges::all_of(node->operands, [&](const Expr &operand) { return canBeTold(operand, own); });
  }

  Var add(std::vector<Expr> &streams, const Expr &place, const VarSet &own) {
    for (const auto &[standIn, other] : result_.standIns)
      if (same(other, place)) return standIn;
    if (result_.standIns.size() == kMostStreams) return nullptr;
    streams.push_back(place);
    result_.own = own;
    return result_.standIns.emplace(makeLocal(place->variable->name, place->type), place).first->first;
  }

  Expr takeLoad(const Expr &node) {
    if (!isGlobalAccess(node)) return nullptr;
    const Expr place = substitute(node, definitions_);
    VarSet own = result_.own;
    // What a row's entries lead to is worth fetching where rows are uneven.
    const bool walks =
        result_.sharesRange ? anyNode(place, [&](const Expr &part) { return isRow(part); }) : isRow(place);
    const Var standIn = walks && canBeTold(place, own) ? add(result_.loads, place, own) : nullptr;
    return standIn ? ir::ref(standIn) : nullptr;
  }

  /// Where threads store to one place, a race decides which stays; so it does here.
  Var takeStore(const Expr &target) {
    const Expr place = substitute(target, definitions_);
    int uses = 0;
    forEachNode(loop_.body, [&](const Expr &node) { uses += node->variable == target->variable ? 1 : 0; });
    VarSet own = result_.own;
    const bool isFree = uses == 1 && isRow(place) && !hasLoad(place->operands[0]) &&
                        canBeTold(place->operands[0], own) &&
                        isApartFromOthers(target->variable, mentionedIn(loop_.body));
    return isFree ? add(result_.stores, place, own) : nullptr;
  }

  Program &program_;
  const Facts &known_;
  const For &loop_;
  VarSet changed_, local_;
  VarMap<Expr> definitions_;
  RowStreams result_;
};

} // namespace

RowStreams rowStreamsOf(Program &program, const Facts &known, const For &loop) {
  const Polynomial begin = known.valueOf(loop.begin), trips = known.valueOf(loop.end) - begin;
  if (integerValue(loop.step) != 1 ||
      (Facts::isUniform(trips) && program.plan.onSample(trips).value_or(0) < kFewestTrips))
    return {};
  StreamFinder finder(program, known, loop);
  if (RowStreams streams = Facts::isUniform(begin) ? RowStreams() : finder.find(true); !streams.standIns.empty())
    return streams;
  return finder.find(false);
}

} // namespace warpsmith::rewrite
