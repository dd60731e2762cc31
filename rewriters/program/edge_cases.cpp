#include "rewriters/program/edge_cases.h"

#include "rewriters/analyses/prover.h"
#include "rewriters/analyses/window.h"
#include "rewriters/program/layout.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kEdges = "the edges lie within the grid";
/// Otherwise a grid that happens to end with the data would be taken to do so always.
const facts::Assumer kAssumesNothing;

using Visit = std::function<void(Stmt &, const Prover &)>;

/// Visits what other threads could see, with the tests around it.
void forEachWrite(Block &block, const Prover &prover, const Visit &visit) {
  for (Stmt &stmt : block) {
    if (stmt.as<Effect>() || (targetOf(stmt) && isGlobal(targetOf(stmt)->variable))) visit(stmt, prover);
    for (Block *inner : blocksOf(stmt)) {
      Prover inside = prover;
      if (const auto *branch = stmt.as<If>())
        inside.learn(inner == &branch->then ? branch->condition : negate(branch->condition));
      forEachWrite(*inner, inside, visit);
    }
  }
}

/// The greatest values that the tests leave the index.
std::vector<Polynomial> ceilingsOf(const Var &index, const Prover &prover) {
  std::vector<Polynomial> ceilings;
  for (const Polynomial &slack : prover.slacks())
    if (const Polynomial ceiling = slack + Polynomial::of(index); Facts::isUniform(ceiling))
      ceilings.push_back(ceiling);
  return ceilings;
}

/// How many cells along each axis the store lies from the cell that the indices number, if that is a few.
std::optional<Cell> marginsOf(const Expr &target, Program &work, const Nest &nest) {
  constexpr int64_t kWidestMargin = 8;
  const Facts known = enter(work, nest);
  Polynomial base = work.plan.unwrappedOffsetOf(target, known);
  std::vector<Polynomial> strides;
  for (const Axis &axis : nest.axes) {
    strides.push_back(base.coefficientOf(ir::ref(axis.index)).value_or(0));
    base = base.replaced(ir::ref(axis.index), 0);
  }
  if (std::ranges::count(strides, 0) > 0) return std::nullopt;
  std::optional<Cell> cell = cellAt(base, strides);
  if (!cell || cell->front() != 0) return std::nullopt;
  cell->erase(cell->begin());
  return std::ranges::all_of(*cell, [](int64_t cells) { return cells >= 0 && cells <= kWidestMargin; }) ? cell
                                                                                                        : std::nullopt;
}

/// Where tests fix an index, adding a multiple of its distance from that value changes no address. So an access can be
/// given the stride that its buffer has elsewhere.
class EdgeSpeller {
public:
  EdgeSpeller(Program &work, Nest &nest, const Var &index)
      : body_(nest.body), index_(ir::ref(index)), known_(enter(work, nest)),
        assumer_(work.plan.requiring(known_, kEdges)) {
    forEachWrite(body_, Prover(known_, kAssumesNothing), [&](Stmt &write, const Prover &prover) {
      if (write.as<Store>() && !zeroUnder(prover) && strideOf(targetOf(write)) != 0)
        strides_.try_emplace(targetOf(write)->variable, strideOf(targetOf(write)));
    });
  }

  void respellStores() {
    forEachWrite(body_, Prover(known_, kAssumesNothing), [&](Stmt &write, const Prover &prover) {
      if (auto *store = write.as<Store>()) store->target = respelled(store->target, prover);
    });
  }

  void respellLoads() {
    for (const Var &buffer : std::views::keys(strides_))
      replaceLoads(body_, buffer, [&](const LoadSite &site) {
        Prover prover(known_, kAssumesNothing);
        for (const Expr &condition : site.conditions) prover.learn(condition);
        return site.isTarget ? respelled(site.load, prover) : byCases(site.load, prover);
      });
  }

private:
  Polynomial strideOf(const Expr &access) const {
    const Polynomial offset = *known_.assuming(assumer_, [&] { return std::optional(known_.offsetOf(access)); });
    return offset.coefficientOf(index_).value_or(0);
  }

  /// The index less the one value that the tests leave it.
  std::optional<Polynomial> zeroUnder(const Prover &prover) const {
    for (const Polynomial &slack : prover.slacks()) {
      const int64_t sign = slack.coefficientOf(index_).value_or(0).asConstant().value_or(0);
      if (std::abs(sign) == 1 && Facts::isUniform(slack.replaced(index_, 0)) && prover.holds(-slack))
        return slack * sign;
    }
    return std::nullopt;
  }

  Expr respelled(const Expr &access, const Prover &prover) const {
    const std::optional<Polynomial> zero = strides_.contains(access->variable) ? zeroUnder(prover) : std::nullopt;
    const Polynomial bytes = zero ? *zero * (strides_.at(access->variable) - strideOf(access)) : 0;
    if (bytes == 0 || bytes.content() % access->unit != 0) return access;
    return withOperands(access,
                        {cast(Type::I64, access->operands[0]) + Facts::toWideExpr(bytes.quotient(access->unit))});
  }

  /// A clamped index as two loads, of which one is made only at the edge.
  Expr byCases(const Expr &load, const Prover &prover) const {
    const Expr index = known_.expand(load->operands[0]);
    Expr clamp;
    anyNode(index, [&](const Expr &node) {
      const bool chooses = node->op == Op::Select || node->op == Op::Min || node->op == Op::Max;
      return chooses && mentions(node, {index_->variable}) && (clamp = node);
    });
    if (!clamp || !known_.isStable(index)) return respelled(load, prover);
    Expr choice = clamp;
    if (clamp->op != Op::Select) {
      // The side that moves wins a tie.
      const size_t moving = mentions(clamp->operands[0], {index_->variable}) ? 0 : 1;
      const Expr &free = clamp->operands[moving], &limit = clamp->operands[1 - moving];
      choice = select(clamp->op == Op::Min ? le(free, limit) : ge(free, limit), free, limit);
    }
    if (choice->op != Op::Select) return load;
    const auto arm = [&](size_t operand, const Expr &test) {
      Prover inside = prover;
      inside.learn(test);
      const Expr chosen =
          transform(index, [&](const Expr &node) { return same(node, clamp) ? choice->operands[operand] : node; });
      return respelled(withOperands(load, {chosen}), inside);
    };
    const Expr &test = choice->operands[0];
    return select(test, arm(1, test), arm(2, negate(test)));
  }

  Block &body_;
  Expr index_;
  Facts known_;
  facts::Assumer assumer_;
  VarMap<Polynomial> strides_;
};

} // namespace

void alignWithCells(Program &work, Nest &nest) {
  std::optional<Cell> margins;
  forEachStmt(nest.body, [&](const Stmt &stmt) {
    if (!margins && stmt.as<Store>() && isGlobalAccess(targetOf(stmt))) margins = marginsOf(targetOf(stmt), work, nest);
  });
  for (size_t at = 0; margins && at < nest.axes.size(); ++at) {
    Axis &axis = nest.axes[at];
    const int64_t margin = margins->at(at);
    const Polynomial begin = axis.domain.begin + margin, end = axis.domain.end + margin;
    if (margin == 0 || !work.plan.requireNonNegative(kLongestAxis - end, kEdges)) continue;
    const Var index = makeLocal(axis.index->name, Type::I32);
    nest.body.insert(nest.body.begin(), Stmt{Declare{axis.index, index - margin}});
    axis = Axis::over(index, {begin, end, {begin, 0}, {end}});
  }
}

void narrowToStores(Program &work, Nest &nest) {
  for (Axis &axis : nest.axes) {
    Program trial = work;
    const Facts known = enter(trial, nest);
    // The greatest on the sample has to be so for all the stores.
    std::vector<Polynomial> ofStores;
    bool isBounded = true;
    const auto sampled = [&](const Polynomial &value) { return trial.plan.onSample(value).value_or(INT64_MAX); };
    forEachWrite(nest.body, Prover(known, kAssumesNothing), [&](Stmt & /*write*/, const Prover &prover) {
      const std::vector<Polynomial> ceilings = ceilingsOf(axis.index, prover);
      isBounded = isBounded && !ceilings.empty();
      if (isBounded) ofStores.push_back(std::ranges::min(ceilings, {}, sampled));
    });
    if (!isBounded || ofStores.empty()) continue;
    const Polynomial end = std::ranges::max(ofStores, {}, sampled) + 1;
    const auto isBefore = [&](const Polynomial &ceiling) {
      return trial.plan.requireNonNegative(end - 1 - ceiling, kEdges);
    };
    if (!std::ranges::all_of(ofStores, isBefore) || !isBefore(axis.domain.begin) ||
        !trial.plan.requireNonNegative(axis.domain.end - end, kEdges))
      continue;
    work.plan = trial.plan;
    work.plan.know(kLongestAxis - end);
    axis = Axis::over(axis.index, {axis.domain.begin, end, axis.domain.starts, {end}});
  }
}

void spellOutOwnCells(Program &work, Nest &nest) {
  for (const Axis &axis : nest.axes) EdgeSpeller(work, nest, axis.index).respellStores();
}

void spellOutEdgeLoads(Program &work, Nest &line) { EdgeSpeller(work, line, line.axes.at(0).index).respellLoads(); }

} // namespace warpsmith::rewrite
