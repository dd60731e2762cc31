// An element's index is `start + position * across + step * onward`. The launcher checks that each step starts on that
// lattice, and that no two of a pass's cells on it are one element. A load then takes what an earlier step of the pass
// stored to its cell, and otherwise reads an element that the pass does not write.
#include "rewriters/loops/recurrence.h"

#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/prover.h"
#include "rewriters/core/block_code.h"
#include "rewriters/program/edge_cases.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kFewestLineThreads = 192, kMostLineThreads = 256, kMostLineSteps = 96, kFarthestPosition = 2;
/// Shared memory has the line that is being filled, and those before it.
constexpr int kLines = 4, kLineCells = kMostLineThreads + 2 * kFarthestPosition;
constexpr size_t kMostTables = 4;

/// How many positions on, and how many steps back.
using Reach = std::pair<int, int>;

Block withEdgesSpelledOut(Program &work) {
  Nest line = work.nest;
  spellOutOwnCells(work, line);
  spellOutEdgeLoads(work, line);
  return line.body;
}

/// For the loads whose places follow from the point alone. A prefetch cannot fault, so it needs none of their guards.
Block prefetchesFor(const Block &body, const Facts &known) {
  const VarSet inner = declaredIn(body);
  std::set<Expr, ByStructure> addresses;
  const auto note = [&](const Expr &node) {
    const Expr index = isGlobalAccess(node) ? known.expand(node->operands[0]) : nullptr;
    if (index && known.isStable(index) && !mentions(index, inner) && !anyNode(index, isPartial))
      addresses.insert(node->variable + cast(Type::U64, cast(Type::I64, index) * node->unit));
  };
  forEachStmt(body, [&](const Stmt &stmt) {
    for (const Expr &value : valuesReadBy(stmt)) forEachNode(value, note);
  });
  Block prefetches;
  for (const Expr &address : addresses)
    prefetches.push_back(Stmt{Effect{.kind = EffectKind::Opaque,
                                     .name = kPrefetch,
                                     .arguments = {address},
                                     .code = concat("$w::", kPrefetch, "($0);")}});
  return prefetches;
}

class RecurrenceWriter {
public:
  explicit RecurrenceWriter(const std::vector<Step> &samples)
      : table_(BlockSteps::Form::Recurrence, samples), body_(withEdgesSpelledOut(table_.work)),
        known_(table_.work.facts()), assumer_(table_.work.plan.requiring(known_, "an index does not wrap")) {
    if (table_.written.size() > kMostTables) throw Refusal("it fills too many tables", table_.work.original->location);
    prefetches_ = prefetchesFor(body_, known_);
    replaceStores(body_, {});
    chooseOnward(samples.front().stage.sample);
    for (auto &[buffer, own] : tables_)
      replaceLoads(body_, buffer, [&](const LoadSite &site) { return recall(site, own); });
    table_.keepBuffersApart(false);
  }

  BlockSteps write(const ChainOptions &options) {
    const int overlap = margins_[0] + margins_[1];
    // A step is as slow as its block is wide, and at least half of a block's threads own their cells.
    const int threads = std::clamp(2 * kMostLineSteps * overlap, kFewestLineThreads, kMostLineThreads);
    const auto statements = std::ssize(body_);
    body_.push_back(Stmt{If{boolean(true), std::move(prefetches_), {}}});
    const int allowed = std::min(kMostLineSteps, threads / 2 / std::max(overlap, 1));
    const int most = table_.readFromTables(body_, ir::ref(step_), 12, allowed);
    prefetches_.assign(body_.begin(), body_.end() - statements - 1);
    append(prefetches_, body_.back().as<If>()->then);
    body_.pop_back();
    const auto planned = [&](const char *name) {
      return load(Type::I32, table_.planned(name, Type::I32, most), ir::ref(step_), 4);
    };
    const Var steps = table_.planned("steps", Type::I32), owned = makeLocal("owned", Type::I32);
    const Var place = makeLocal("place", Type::I32), cell = makeLocal("cell", Type::I32), &index = table_.axis().index;
    Block cleared, code, published;
    for (const auto &[buffer, own] : tables_) {
      cleared.push_back(Stmt{Store{load(Type::Bool, own.stored, ir::ref(cell), 1), boolean(false)}});
      append(code,
             {Stmt{Declare{own.value, constant({own.value->type, 0})}}, Stmt{Declare{own.isStored, boolean(false)}}});
      append(published, {Stmt{Store{cellOf(own.values, {}), ir::ref(own.value)}},
                         Stmt{Store{cellOf(own.stored, {}), ir::ref(own.isStored)}}});
    }
    append(code, recalled_);
    // Further out, a thread would lack its neighbours' values.
    const Expr isSound = both(ge(rank_, step_ * margins_[0]), lt(rank_, threads - step_ * margins_[1]));
    const Expr begin = planned("begins"), end = planned("ends"), isPoint = both(ge(index, begin), lt(index, end));
    const Expr own = cast(Type::I32, builtin(Op::BlockIdx, 0)) * owned + place + planned("firsts");
    append(code, {Stmt{Declare{index, own}}, Stmt{If{both(isSound, isPoint), body_, {}}}});
    append(code, std::move(published));
    code.push_back(barrier());
    Block kernel{Stmt{Declare{rank_, cast(Type::I32, builtin(Op::ThreadIdx, 0))}},
                 Stmt{Declare{owned, threads - (steps - 1) * overlap}},
                 Stmt{Declare{place, rank_ - (steps - 1) * margins_[0]}},
                 Stmt{Declare{isOwner_, both(ge(place, 0), lt(place, owned))}},
                 sharedOut(cell, 0, int64_t{kLines} * kLineCells, std::move(cleared)),
                 prefetchEdges(steps, own, begin, end, threads),
                 barrier()};
    kernel.push_back(Stmt{For{step_, asInt(0), ir::ref(steps), asInt(1), std::move(code), Unrolling::InFours}});
    const Span &domain = table_.axis().domain;
    return table_.finish(std::move(kernel), threads, {threads, overlap, kLines - 1, beyond_[0] + beyond_[1]},
                         {hostExpr(written_.replaced(ir::ref(index), 0)), hostExpr(across_), hostExpr(onward_),
                          hostExpr(domain.begin), hostExpr(domain.end)},
                         options);
  }

private:
  struct Table {
    /// What the thread has stored in this step, and whether it has.
    Var value, isStored;
    /// The same of the block's last lines, in shared memory.
    Var values, stored;
    std::map<Reach, std::pair<Var, Var>> recalled;
  };

  /// Each step would otherwise wait for memory at the table's edge, or at a new line of an input. A thread takes its
  /// own point in the first step and in the last, and the two ends of one step.
  Stmt prefetchEdges(const Var &steps, const Expr &own, const Expr &begin, const Expr &end, int threads) const {
    const Var turn = makeLocal("turn", Type::I32), first = makeLocal("first", Type::I32), &index = table_.axis().index;
    const Expr step = select(eq(turn, 0), asInt(0), select(eq(turn, 1), steps - 1, least(rank_, steps - 1)));
    const Expr isInBlock = both(ge(index, greatest(begin, first)), lt(index, least(end, first + threads)));
    const Block code{Stmt{Declare{step_, step}}, Stmt{Declare{first, own - rank_}},
                     Stmt{Declare{index, select(lt(turn, 2), first + rank_, select(eq(turn, 2), begin, end - 1))}},
                     Stmt{If{isInBlock, prefetches_, {}}}};
    return {countedLoop(turn, 4, duplicate(code))};
  }

  [[noreturn]] static void refuse(const std::string &what, const Expr &access) {
    throw Refusal(concat("this is not known to ", what, " ", access->variable->name),
                  access->location ? *access->location : Location());
  }

  Polynomial indexOf(const Expr &access) const {
    const Polynomial bytes = *known_.assuming(assumer_, [&] { return std::optional(known_.offsetOf(access)); });
    const auto table = tables_.find(access->variable);
    if (bytes.content() % sizeOf(access->type) != 0 ||
        (table != tables_.end() && table->second.value->type != access->type))
      refuse("be a whole element of", access);
    return bytes.quotient(sizeOf(access->type));
  }

  Table &tableWrittenBy(const Expr &target) {
    const Polynomial index = indexOf(target);
    if (tables_.empty()) {
      const Expr position = ir::ref(table_.axis().index);
      written_ = index;
      across_ = index.coefficientOf(position).value_or(0);
      if (across_ == 0 || !table_.work.plan.onSample(across_) ||
          !table_.work.plan.onSample(index.replaced(position, 0)))
        refuse("fill a line of", target);
      table_.work.plan.define("start", hostExpr(index.replaced(position, 0)));
      table_.work.plan.define("across", hostExpr(across_));
    }
    if (index != written_) refuse("fill the same line as the first store, in", target);
    const std::string &name = target->variable->name;
    const auto lines = [&](const char *suffix, Type type) {
      return makeVariable(
          {.name = name + suffix, .type = type, .storage = Storage::Shared, .count = int64_t{kLines} * kLineCells});
    };
    const Table added{makeLocal(name + "_value", target->type), makeLocal(name + "_is_stored", Type::Bool),
                      lines("_lines", target->type), lines("_stored", Type::Bool)};
    return tables_.try_emplace(target->variable, added).first->second;
  }

  /// Only a cell's owner stores to memory, and a thread that reads back what it has certainly stored takes its copy.
  VarSet replaceStores(Block &block, VarSet stored) {
    for (size_t at = 0; at < block.size(); ++at) {
      const auto forward = [&](const Expr &node) {
        const bool isOwn = node->op == Op::Load && stored.contains(node->variable) && indexOf(node) == written_;
        return isOwn ? ir::ref(tables_.at(node->variable).value) : node;
      };
      if (const auto *store = block[at].as<Store>(); store && isGlobal(store->target->variable)) {
        const Table &own = tableWrittenBy(store->target);
        const Block code{Stmt{Assign{own.value, transform(store->value, forward)}},
                         Stmt{Assign{own.isStored, boolean(true)}},
                         Stmt{If{ir::ref(isOwner_), {Stmt{Store{store->target, ir::ref(own.value)}}}, {}}}};
        stored.insert(store->target->variable);
        block.insert(block.erase(block.begin() + static_cast<ptrdiff_t>(at)), code.begin(), code.end());
        at += code.size() - 1;
        continue;
      }
      for (Expr *slot : expressionsOf(block[at])) *slot = transform(*slot, forward);
      std::vector<VarSet> arms;
      for (Block *inner : blocksOf(block[at])) arms.push_back(replaceStores(*inner, stored));
      if (block[at].as<If>())
        std::ranges::set_intersection(arms.at(0), arms.at(1), std::inserter(stored, stored.end()), ByCreation());
    }
    return stored;
  }

  std::optional<Reach> reachOf(const Polynomial &distance, const Polynomial &onward) const {
    for (int back = 1; back < kLines; ++back)
      for (int on = -kFarthestPosition; on <= kFarthestPosition; ++on)
        if (distance == across_ * on - onward * back) return Reach(on, back);
    return std::nullopt;
  }

  /// The lattices on which this distance is a near cell of an earlier step.
  std::vector<Polynomial> skewsFor(const Polynomial &distance) const {
    std::vector<Polynomial> skews;
    for (int back = 1; back < kLines; ++back)
      for (int on = -kFarthestPosition; on <= kFarthestPosition; ++on)
        if (const Polynomial whole = across_ * on - distance; whole.content() % back == 0)
          skews.push_back(whole.quotient(back));
    return skews;
  }

  /// The best keeps its cells apart, moves as the samples do, and needs the least overlap.
  void chooseOnward(const Sample &earlier) {
    std::vector<std::pair<Expr, Polynomial>> loads;
    forEachStmt(body_, [&](const Stmt &stmt) {
      for (const Expr &value : valuesReadBy(stmt))
        forEachNode(value, [&](const Expr &node) {
          if (node->op == Op::Load && tables_.contains(node->variable))
            loads.emplace_back(node, indexOf(node) - written_);
        });
    });
    for (const auto &[load, distance] : loads)
      if (distance == 0) refuse("read the lines just before, in", load);
    if (loads.empty()) throw Refusal("a step reads nothing of the lines before", table_.work.original->location);
    const int64_t across = std::abs(table_.work.plan.onSample(across_).value());
    const Expr start = hostExpr(written_.replaced(ir::ref(table_.axis().index), 0));
    const int64_t moved =
        evaluate(start, table_.work.plan.sample)->bits - evaluate(start, earlier).value_or(Scalar()).bits;
    std::optional<std::tuple<int, bool, bool, int>> best;
    for (const Polynomial &onward : skewsFor(loads[0].second)) {
      const int64_t step = Facts::isUniform(onward) ? table_.work.plan.onSample(onward).value_or(0) : 0,
                    length = std::abs(step);
      int missed = 0, before = 0, after = 0;
      for (const auto &[load, distance] : loads) {
        const std::optional<Reach> reach = reachOf(distance, onward);
        missed += reach ? 0 : 1;
        if (reach) before = std::max(before, -reach->first), after = std::max(after, reach->first);
      }
      const std::tuple rank(missed, std::min(length, across) * kLines > std::max(length, across), step != moved,
                            before + after);
      if (length > 0 && (!best || rank < *best)) best = rank, onward_ = onward;
    }
    if (!best) refuse("read the lines just before, in", loads[0].first);
    table_.work.plan.define("onward", hostExpr(onward_));
  }

  Expr cellOf(const Var &lines, const Reach &reach) const {
    const Expr line = (step_ + (kLines - reach.second)) & (kLines - 1);
    return load(lines->type, lines, line * kLineCells + rank_ + (kFarthestPosition + reach.first), sizeOf(lines->type));
  }

  Expr recall(const LoadSite &site, Table &own) {
    // Only a store's target is left there.
    if (indexOf(site.load) == written_) return site.load;
    const std::optional<Reach> reach = reachOf(indexOf(site.load) - written_, onward_);
    if (!reach) refuse("read the lines just before, in", site.load);
    const auto [on, back] = *reach;
    const size_t side = on < 0 ? 0 : 1;
    margins_.at(side) = std::max(margins_.at(side), (std::abs(on) + back - 1) / back);
    const facts::Assumer none;
    Prover prover(known_, none);
    for (const Expr &condition : site.conditions) prover.learn(condition);
    const Polynomial position = Polynomial::of(table_.axis().index) + on;
    const Span &domain = table_.axis().domain;
    const auto isWithin = [&](const Polynomial &bound) {
      return prover.holds(on < 0 ? position - bound : bound - 1 - position);
    };
    const auto staysInLine = [&](const Polynomial &bound) {
      const Polynomial slack = on < 0 ? bound - domain.begin : domain.end - bound;
      return isWithin(bound) && table_.work.plan.requireNonNegative(slack, "the grid covers its kernel's guard");
    };
    if (std::ranges::none_of(on < 0 ? domain.starts : domain.limits, staysInLine))
      beyond_.at(side) = std::max(beyond_.at(side), std::abs(on));

    const auto [entry, isNew] =
        own.recalled.try_emplace(*reach, makeLocal("is_recent", Type::Bool), makeLocal("recent", own.value->type));
    const auto &[isRecent, recent] = entry->second;
    if (isNew)
      append(recalled_,
             {Stmt{Declare{isRecent, cellOf(own.stored, *reach)}}, Stmt{Declare{recent, cellOf(own.values, *reach)}}});
    return select(ir::ref(isRecent), ir::ref(recent), site.load);
  }

  StepTable table_;
  Block body_;
  Facts known_;
  facts::Assumer assumer_;
  VarMap<Table> tables_;
  /// In elements.
  Polynomial written_, across_, onward_;
  /// Before and after: the positions that a step spoils at a block's ends, and those that it reads beyond its line.
  std::array<int, 2> margins_{}, beyond_{};
  Block recalled_, prefetches_;
  Var rank_ = makeLocal("rank", Type::I32), step_ = makeLocal("step", Type::I32),
      isOwner_ = makeLocal("is_owner", Type::Bool);
};

} // namespace

BlockSteps keepRecurrenceInBlocks(const std::vector<Step> &samples, const ChainOptions &options) {
  return RecurrenceWriter({samples.end() - 2, samples.end()}).write(options);
}

} // namespace warpsmith::rewrite
