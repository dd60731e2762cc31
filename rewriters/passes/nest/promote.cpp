#include "rewriters/passes/nest/promote.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLargestRegisterArray = 64;

/// One element of a buffer.
struct Place {
  Expr access;
  Polynomial offset;
};

/// Promotes the places of one buffer across a run of statements.
class Promoter {
public:
  Promoter(Program &program, const Facts &known, Var buffer, Block run)
      : program_(program), known_(known), buffer_(std::move(buffer)), run_(std::move(run)) {}

  /// The run with the places in registers, or why not.
  std::variant<Block, std::string> promote() {
    if (std::ranges::any_of(run_, breaksOut) || anyStmt(run_, [&](const Stmt &stmt) { return orders(stmt); }))
      return "a barrier, an atomic or a break lies between its updates";
    if (!findPlaces()) return "its index changes between updates";
    std::erase_if(places_, [&](const Place &place) { return !isStoredAnywhere(run_, place); });
    Program trial = program_;
    const bool stored =
        known_.assuming(trial.plan.requiring(known_, "the loop makes a trip"), [&] { return storesAll(run_); });
    const Expr hasTrip = stored ? nullptr : testForRaggedLoop();
    if (!stored && !hasTrip) return "it is not stored on every path";
    if (hasTrip) trial.plan = program_.plan;
    if (const Var other = separateFromOthers(trial, buffer_, run_)) return concat("it may overlap ", other->name);
    program_.plan = trial.plan;
    const Location where = run_.front().location;
    for (const Place &place : places_) keepInRegister(place);
    return hasTrip ? Block{{If{hasTrip, std::move(run_), {}}, where}} : std::move(run_);
  }

private:
  bool storesAll(const Block &block) const {
    return std::ranges::all_of(places_, [&](const Place &place) { return isAlwaysStored(block, place); });
  }

  /// No launcher can check that a loop whose bounds are data makes a trip, so the thread does.
  Expr testForRaggedLoop() const {
    const auto *loop = run_.size() == 1 ? run_[0].as<For>() : nullptr;
    if (!loop || !known_.assuming({}, [&] { return storesAll(loop->body); })) return nullptr;
    const Expr test = lt(loop->begin, loop->end);
    return Facts::isUniform(known_.expand(test)) || mentions(test, {buffer_}) ? nullptr : test;
  }

  bool orders(const Stmt &stmt) const {
    const auto *effect = stmt.as<Effect>();
    return effect && (effect->kind != EffectKind::Atomic || effect->target->variable == buffer_);
  }

  bool isAt(const Expr &node, const Place &place) const {
    return node && node->op == Op::Load && node->variable == buffer_ &&
           known_.assuming({}, [&] { return known_.offsetOf(node) == place.offset; });
  }

  bool findPlaces() {
    const VarSet local = declaredIn(run_);
    return !anyNode(run_, [&](const Expr &node) {
      if (node->op != Op::Load || node->variable != buffer_) return false;
      const Polynomial offset = known_.offsetOf(node);
      const auto isStable = [&](const Expr &atom) { return known_.isStable(atom); };
      if (offset.mentions(local) || !std::ranges::all_of(offset.atoms(), isStable)) return true;
      for (const Place &place : places_) {
        const auto distance = (offset - place.offset).asConstant();
        if (distance == 0 && node->type == place.access->type) return false;
        if (!distance || (*distance < sizeOf(place.access->type) && -*distance < sizeOf(node->type))) return true;
      }
      // The user's index may name variables that are declared further in.
      const Expr &index = node->operands[0];
      places_.push_back(
          {mentions(index, local) ? withOperands(node, {known_.toExpr(offset.quotient(node->unit))}) : node, offset});
      return false;
    });
  }

  bool isStoredAnywhere(const Block &block, const Place &place) const {
    return anyStmt(block, [&](const Stmt &stmt) { return isAt(targetOf(stmt), place); });
  }

  bool isAlwaysStored(const Block &block, const Place &place) const {
    const auto plainly = [&](const Stmt &stmt) {
      if (const auto *branch = stmt.as<If>())
        return isAlwaysStored(branch->then, place) && isAlwaysStored(branch->otherwise, place);
      return isAt(targetOf(stmt), place);
    };
    return std::ranges::any_of(block, plainly) || std::ranges::any_of(block, [&](const Stmt &stmt) {
             const auto *loop = stmt.as<For>();
             return loop && isAlwaysStored(loop->body, place) &&
                    known_.holdsNonNegative(known_.valueOf(loop->end) - known_.valueOf(loop->begin) - 1);
           });
  }

  bool reads(const Stmt &stmt, const Place &place) const {
    return anyStmt({stmt}, [&](const Stmt &inner) {
      const auto isRead = [&](const Expr &expr) {
        return anyNode(expr, [&](const Expr &node) { return isAt(node, place); });
      };
      return inner.as<Store>() ? isRead(inner.as<Store>()->value) || isRead(inner.as<Store>()->target->operands[0])
                               : std::ranges::any_of(expressionsOf(inner), isRead);
    });
  }

  bool needsOldValue(const Place &place) const {
    for (const Stmt &stmt : run_) {
      if (reads(stmt, place)) return true;
      if (!stmt.as<For>() && isAlwaysStored({stmt}, place)) break;
    }
    return false;
  }

  void keepInRegister(const Place &place) {
    const Var value = makeLocal(buffer_->name + "_value", place.access->type);
    const Expr initial = needsOldValue(place) ? place.access : nullptr;
    editEachStmt(run_, [&](Stmt &stmt) {
      if (isAt(targetOf(stmt), place)) stmt.node = Assign{value, stmt.as<Store>()->value};
    });
    transform(run_, [&](const Expr &node) { return isAt(node, place) ? ref(value) : node; });
    run_.insert(run_.begin(), Stmt{Declare{value, initial}, run_.front().location});
    run_.push_back(Stmt{Store{place.access, ref(value)}, run_.back().location});
  }

  Program &program_;
  const Facts &known_;
  Var buffer_;
  Block run_;
  std::vector<Place> places_;
};

/// Whether some element is stored in a loop, stored in two places, or read back.
bool isUpdatedRepeatedly(const Block &run, const Var &buffer, const Facts &known) {
  std::vector<Polynomial> stored;
  const auto wasStored = [&](const Expr &node) {
    return node->op == Op::Load && node->variable == buffer &&
           std::ranges::find(stored, known.offsetOf(node)) != stored.end();
  };
  return anyStmt(run, [&](const Stmt &stmt) {
    for (const Block *body : stmt.as<If>() ? std::vector<const Block *>() : blocksOf(stmt)) {
      const VarSet perTrip = declaredIn({stmt});
      const auto staysPut = [&](const Stmt &inner) {
        const auto *store = inner.as<Store>();
        return store && store->target->variable == buffer && !known.offsetOf(store->target).mentions(perTrip);
      };
      if (anyStmt(*body, staysPut)) return true;
    }
    if (std::ranges::any_of(expressionsOf(stmt), [&](const Expr &expr) { return anyNode(expr, wasStored); }))
      return true;
    if (const auto *store = stmt.as<Store>(); store && store->target->variable == buffer)
      stored.push_back(known.offsetOf(store->target));
    return false;
  });
}

/// Promotes in the outermost blocks where that is possible.
bool promoteBuffer(Program &program, const Facts &known, const Var &buffer, Block &block) {
  const auto touches = [&](const Stmt &stmt) { return mentionedIn({stmt}).contains(buffer); };
  const auto first = std::ranges::find_if(block, touches);
  if (first == block.end()) return false;
  const auto last = std::find_if(block.rbegin(), block.rend(), touches).base();
  Block run(first, last);
  if (!isUpdatedRepeatedly(run, buffer, known)) return false;
  auto result = Promoter(program, known, buffer, std::move(run)).promote();
  if (auto *promoted = std::get_if<Block>(&result)) {
    block.insert(block.erase(first, last), promoted->begin(), promoted->end());
    return true;
  }
  bool further = false;
  const bool isOneStatement = last - first == 1;
  const Location where = first->location;
  for (size_t i = block.size(); i-- > 0;) {
    if (!block[i].as<For>() || isOneStatement) {
      for (Block *inner : blocksOf(block[i])) further |= promoteBuffer(program, known, buffer, *inner);
    } else if (Block alone{block[i]}; promoteBuffer(program, known, buffer, alone)) {
      // What stood in the way lies outside this loop.
      block.insert(block.erase(block.begin() + static_cast<ptrdiff_t>(i)), alone.begin(), alone.end());
      further = true;
    }
  }
  if (!further)
    program.log.decline(Rewrite::Promote, concat(buffer->name, " stays in memory: ", std::get<std::string>(result)),
                        where);
  return further;
}

/// The counters that the array's indices depend on, if they depend on nothing else and their loops are short.
std::optional<VarSet> countersIndexing(const Block &body, const Var &array, const Facts &known) {
  VarMap<const For *> loops;
  forEachStmt(body, [&](const Stmt &stmt) {
    if (const auto *loop = stmt.as<For>()) loops[loop->counter] = loop;
  });
  VarSet counters;
  const std::function<bool(const Expr &)> varies = [&](const Expr &expr) {
    return anyNode(known.expand(expr), [&](const Expr &node) {
      if (node->op != Op::Variable) return node->op == Op::Load || isBuiltin(node->op);
      if (!loops.contains(node->variable)) return true;
      if (!counters.insert(node->variable).second) return false;
      const For &loop = *loops.at(node->variable);
      const facts::Interval range = known.rangeOf(node);
      return range.high - range.low >= kLargestRegisterArray || loop.unrolling == Unrolling::Never ||
             varies(loop.begin) || varies(loop.end) || varies(loop.step);
    });
  };
  const bool dynamic = anyNode(body, [&](const Expr &node) {
    return node->op == Op::Load && node->variable == array && varies(node->operands[0]);
  });
  return dynamic ? std::nullopt : std::optional(counters);
}

bool promoteArray(Program &program, const Facts &known, const Var &array) {
  const auto counters =
      array->count <= kLargestRegisterArray ? countersIndexing(program.nest.body, array, known) : std::nullopt;
  if (!counters) {
    program.log.decline(Rewrite::Promote,
                        concat(array->name, " is large, or indexed by values that the compiler cannot know"));
    return false;
  }
  editEachStmt(program.nest.body, [&](Stmt &stmt) {
    if (auto *loop = stmt.as<For>(); loop && counters->contains(loop->counter)) loop->unrolling = Unrolling::Full;
  });
  return !counters->empty();
}

} // namespace

bool promoteBuffer(Program &program, const Var &buffer) {
  return promoteBuffer(program, program.facts(), buffer, program.nest.body);
}

void promote(Program &program) {
  std::vector<std::string> names;
  for (const Var &memory : changedIn(program.nest.body)) {
    if (!isMemory(memory)) continue;
    if (isGlobal(memory) ? promoteBuffer(program, memory)
                         : memory->storage == Storage::Private && promoteArray(program, program.facts(), memory))
      names.push_back(memory->name);
  }
  if (names.empty()) return program.log.decline(Rewrite::Promote, "no element of memory is updated repeatedly");
  program.log.note(Rewrite::Promote, join(names, " "));
  simplify(program);
}

} // namespace warpsmith::rewrite
