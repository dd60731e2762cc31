#include "rewriters/memory/private_arrays.h"

#include "rewriters/memory/tally.h"
#include "rewriters/passes/block_code.h"
#include "rewriters/passes/geometry.h"
#include "rewriters/passes/simplify.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostKeptTerms = 81;
constexpr int64_t kMostDeferredReads = 2;
constexpr int64_t kMostCounterWords = 8;

Expr asInt(int64_t value) { return integer(Type::I32, value); }

int bitsFor(int64_t ceiling) { return std::max(static_cast<int>(std::bit_width<uint64_t>(ceiling)), 1); }

void noteArray(Program &program, const Var &array, const char *how) {
  program.note(Rewrite::Privatize, array->name + how);
}

/// Gives each update the loops around it, outermost first, and replaces it.
void replaceUpdates(Block &block, const Var &array, std::vector<For *> &loops,
                    const std::function<Block(const Store &)> &replacement) {
  Block result;
  for (Stmt &stmt : block) {
    if (const auto *store = stmt.as<Store>(); store && store->target->variable == array) {
      append(result, replacement(*store));
      continue;
    }
    if (stmt.as<For>()) loops.push_back(stmt.as<For>());
    for (Block *inner : blocksOf(stmt)) replaceUpdates(*inner, array, loops, replacement);
    if (stmt.as<For>()) loops.pop_back();
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

/// A tally's block, cut where its updates end.
struct Phases {
  Block updating, reading;

  Phases(Block block, const Tally &tally)
      : reading(block.begin() + static_cast<ptrdiff_t>(tally.readsFrom), block.end()) {
    if (tally.clearing)
      std::erase_if(block[*tally.clearing].as<For>()->body,
                    [&](const Stmt &stmt) { return mentionedIn({stmt}).contains(tally.array); });
    block.resize(tally.readsFrom);
    block.erase(block.begin() + static_cast<ptrdiff_t>(tally.declaration));
    updating = std::move(block);
  }

  Block joinedAfter(Block declarations) {
    append(declarations, std::move(updating));
    append(declarations, std::move(reading));
    return declarations;
  }
};

/// Terms are added in their first order, so floats keep their bits.
Block deferSums(const Block &block, const Tally &tally) {
  Phases phases(block, tally);
  const Var &array = tally.array;
  const int64_t count = *tally.updates;
  const Type sumType = sizeOf(array->type) < 4 ? Type::I32 : array->type;
  const auto kept = [&](const char *suffix, Type type, int64_t initial) {
    return makeVariable({.name = array->name + suffix,
                         .type = type,
                         .storage = Storage::Private,
                         .count = count,
                         .initial = std::vector(count, Scalar{type, initial})});
  };
  const Var indices = kept("_indices", Type::I32, -1), terms = kept("_terms", array->type, 0);
  const auto at = [](const Var &values, const Expr &slot) {
    return load(values->type, values, slot, sizeOf(values->type));
  };

  std::vector<For *> loops;

  replaceUpdates(phases.updating, array, loops, [&](const Store &update) -> Block {
    Expr slot = asInt(0);
    for (For *loop : loops) {
      loop->unrolling = Unrolling::Full;
      const Expr trip = binary(Op::Div, binary(Op::Sub, ir::ref(loop->counter), loop->begin), loop->step);
      slot = binary(Op::Add, binary(Op::Mul, slot, asInt(*tripsOf(*loop))), cast(Type::I32, trip));
    }
    return {Stmt{Store{at(indices, slot), cast(Type::I32, update.target->operands[0])}},
            Stmt{Store{at(terms, slot), cast(array->type, termOf(update))}}};
  });
  editEachBlock(phases.reading, [&](Block &reading) {
    Block result;
    for (Stmt &stmt : reading) {
      for (Expr *expr : expressionsOf(stmt)) {
        *expr = transform(*expr, [&](const Expr &node) {
          if (node->variable != array) return node;
          const Var sum = makeLocal(array->name + "_sum", sumType), slot = makeLocal("update", Type::I32);
          const Expr matches = binary(Op::Eq, at(indices, ir::ref(slot)), cast(Type::I32, node->operands[0]));
          const Stmt add{Assign{sum, binary(Op::Add, ir::ref(sum), cast(sumType, at(terms, ir::ref(slot))))}};
          append(result, {Stmt{Declare{sum, constant({sumType, 0})}},
                          Stmt{countedLoop(slot, count, {Stmt{If{matches, {add}, {}}}})}});
          // The mask changes nothing, but tells later passes how small the sum is.
          const Expr mask = tally.ceiling ? integer(sumType, (int64_t{1} << bitsFor(*tally.ceiling)) - 1) : nullptr;
          return cast(array->type, mask ? binary(Op::And, ir::ref(sum), mask) : ir::ref(sum));
        });
      }
      result.push_back(std::move(stmt));
    }
    reading = std::move(result);
  });
  return phases.joinedAfter({Stmt{Declare{indices, nullptr}}, Stmt{Declare{terms, nullptr}}});
}

/// A deferred read is worked out ahead of its statement, even if that would not have made it.
bool canDefer(const Block &block, const Tally &tally, const Facts &known) {
  int updateSites = 0;
  forEachStmt(block, [&](const Stmt &stmt) {
    updateSites += stmt.as<Store>() && targetOf(stmt)->variable == tally.array ? 1 : 0;
  });
  const Block reading(block.begin() + static_cast<ptrdiff_t>(tally.readsFrom), block.end());
  const bool hasRiskyIndex = anyNode(reading, [&](const Expr &node) {
    return node->variable == tally.array && node->operands[0]->op != Op::Variable &&
           !integerValue(known.expand(node->operands[0]));
  });
  return updateSites == (tally.clearing ? 2 : 1) && !hasRiskyIndex && tally.updates && *tally.updates > 0 &&
         *tally.updates <= kMostKeptTerms && tally.reads && *tally.reads <= kMostDeferredReads;
}

class CounterPacker {
public:
  CounterPacker(const Tally &tally, const Facts &known)
      : tally_(tally), known_(known), bits_(static_cast<int>(std::bit_ceil<unsigned>(bitsFor(*tally.ceiling)))),
        perWord_(std::max(32 / bits_, 1)) {}

  bool fits() const { return bits_ <= 16 && tally_.array->count <= kMostCounterWords * perWord_; }

  Block pack(const Block &block) {
    Phases phases(block, tally_);
    Block declarations;
    for (int64_t first = 0; first < tally_.array->count; first += perWord_) {
      words_.push_back(makeLocal(concat(tally_.array->name, "_from_", first), Type::U32));
      declarations.push_back(Stmt{Declare{words_.back(), integer(Type::U32, 0)}});
    }
    std::vector<For *> loops;
    replaceUpdates(phases.updating, tally_.array, loops, [&](const Store &update) { return add(update); });
    Block filled{Stmt{Declare{table_, nullptr}}};
    for (size_t word = 0; word < words_.size(); ++word)
      filled.push_back(
          Stmt{Store{load(Type::U32, table_, asInt(static_cast<int64_t>(word)), 4), ir::ref(words_[word])}});
    append(phases.updating, std::move(filled));
    forEachStmt(phases.reading, [&](const Stmt &stmt) {
      const auto *loop = stmt.as<For>();
      if (loop && tripsOf(*loop) && known_.rangeOf(ir::ref(loop->counter)).within({0, tally_.array->count - 1}))
        counters_.insert(loop->counter);
    });
    editEachStmt(phases.reading, [&](Stmt &stmt) {
      auto *loop = stmt.as<For>();
      if (loop && counters_.contains(loop->counter) && mentionedIn(loop->body).contains(tally_.array))
        loop->unrolling = Unrolling::Full;
    });
    editEachBlock(phases.reading, [&](Block &reading) {
      Block result;
      for (Stmt &stmt : reading) append(result, byLargestKey(stmt).value_or(Block{stmt}));
      reading = std::move(result);
    });
    VarSet chased;
    forEachNode(phases.reading, [&](const Expr &node) {
      if (node->variable != tally_.array) return;
      const Expr &index = node->operands[0];
      if (index->op == Op::Variable && known_.isAssigned(index->variable)) chased.insert(index->variable);
    });
    for (const Var &index : chased) follow(index, phases.reading);
    transform(phases.reading,
              [&](const Expr &node) { return node->variable == tally_.array ? field(node->operands[0]) : node; });
    return phases.joinedAfter(std::move(declarations));
  }

private:
  /// A shift by 32 or more leaves nothing, so the term reaches just the word that holds its field.
  Block add(const Store &update) const {
    const Var shift = makeLocal("shift", Type::U32), term = makeLocal("term", Type::U32);
    Block code{
        Stmt{Declare{shift, binary(Op::Mul, cast(Type::U32, update.target->operands[0]), integer(Type::U32, bits_))}},
        Stmt{Declare{term, cast(Type::U32, termOf(update))}}};
    for (size_t word = 0; word < words_.size(); ++word) {
      const Expr within = binary(Op::Sub, ir::ref(shift), integer(Type::U32, 32 * static_cast<int64_t>(word)));
      const Expr moved = call(Type::U32, "__funnelshift_lc", {integer(Type::U32, 0), ir::ref(term), within});
      code.push_back(Stmt{Assign{words_[word], binary(Op::Add, ir::ref(words_[word]), moved)}});
    }
    return code;
  }

  /// Safe for any index.
  Expr field(const Expr &at) const {
    const Expr index = cast(Type::U32, at);
    // Nested choices would become branches.
    const auto wordIf = [&](size_t number) {
      const Expr holdsIt = binary(Op::Eq, binary(Op::Div, index, integer(Type::U32, perWord_)),
                                  integer(Type::U32, static_cast<int64_t>(number)));
      return select(holdsIt, ir::ref(words_[number]), integer(Type::U32, 0));
    };
    Expr word = wordIf(words_.size() - 1);
    for (size_t number = words_.size() - 1; number-- > 0;) word = binary(Op::Or, wordIf(number), word);
    if (at->op == Op::Variable && counters_.contains(at->variable))
      word = load(Type::U32, table_, binary(Op::Div, index, integer(Type::U32, perWord_)), 4);
    const Expr shift = binary(Op::Mul, binary(Op::Rem, index, integer(Type::U32, perWord_)), integer(Type::U32, bits_));
    return cast(tally_.array->type,
                binary(Op::And, binary(Op::Shr, word, shift), integer(Type::U32, (1 << bits_) - 1)));
  }

  /// A loop that finds the place of the largest element becomes a maximum of keys, whose low byte settles ties as the
  /// loop did and gives the place back.
  std::optional<Block> byLargestKey(const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    const auto *choice =
        loop && counters_.contains(loop->counter) && loop->body.size() == 1 ? loop->body[0].as<Assign>() : nullptr;
    if (!choice || choice->value->op != Op::Select || choice->variable->type != Type::I32 || tally_.array->count > 254)
      return std::nullopt;
    const Expr best = ir::ref(choice->variable), counter = ir::ref(loop->counter), &test = choice->value->operands[0];
    const auto isElement = [&](Expr value, const Expr &index) {
      if (value->op == Op::Cast && value->type == Type::I32) value = value->operands[0];
      return value->variable == tally_.array && same(value->operands[0], index);
    };
    const bool isGreater = test->op == Op::Gt || test->op == Op::Ge,
               firstWins = test->op == Op::Gt || test->op == Op::Lt;
    if (test->op < Op::Lt || test->op > Op::Ge || !isElement(test->operands[isGreater ? 0 : 1], counter) ||
        !isElement(test->operands[isGreater ? 1 : 0], best) || !same(choice->value->operands[1], counter) ||
        !same(choice->value->operands[2], best))
      return std::nullopt;
    const Var key = makeLocal(choice->variable->name + "_key", Type::I32);
    const auto keyOf = [&](const Expr &index, const Expr &rank) {
      return binary(Op::Or, binary(Op::Shl, cast(Type::I32, field(index)), asInt(8)), rank);
    };
    // Applied twice, it gives the index again.
    const auto flipped = [&](const Expr &value) { return firstWins ? binary(Op::Sub, asInt(254), value) : value; };
    const Expr startRank = asInt(firstWins ? 255 : 0), offset = asInt(firstWins ? 0 : 1),
               rank = binary(Op::And, ir::ref(key), asInt(255));
    For search = *loop;
    search.body = {
        Stmt{Assign{key, binary(Op::Max, ir::ref(key), keyOf(counter, binary(Op::Add, flipped(counter), offset)))}}};
    const Expr place = select(binary(Op::Eq, rank, startRank), best, flipped(binary(Op::Sub, rank, offset)));
    const Expr largest = binary(Op::And, binary(Op::Shr, ir::ref(key), asInt(8)), asInt((1 << bits_) - 1));
    found_[place] = cast(tally_.array->type, largest);
    return Block{Stmt{Declare{key, keyOf(best, startRank)}}, Stmt{std::move(search)},
                 Stmt{Assign{choice->variable, place}}};
  }

  /// Keeps the element at an index that keeps changing, as the best so far does, in a variable beside it.
  void follow(const Var &index, Block &reading) const {
    const Var held = makeLocal(concat(tally_.array->name, "_at_", index->name), tally_.array->type);
    transform(reading, [&](const Expr &node) {
      return node->variable == tally_.array && same(node->operands[0], ir::ref(index)) ? ir::ref(held) : node;
    });
    const std::function<Expr(const Expr &)> elementAt = [&](const Expr &value) {
      if (found_.contains(value)) return found_.at(value);
      if (value->op == Op::Select)
        return select(value->operands[0], elementAt(value->operands[1]), elementAt(value->operands[2]));
      return same(value, ir::ref(index)) ? ir::ref(held) : field(value);
    };
    const bool isDeclaredHere = declaredIn(reading).contains(index);
    editEachBlock(reading, [&](Block &block) {
      Block result;
      for (Stmt &stmt : block) {
        const auto *assign = stmt.as<Assign>();
        if (assign && assign->variable == index) {
          const Var next = makeLocal(held->name, held->type);
          append(result, {Stmt{Declare{next, elementAt(assign->value)}}, stmt, Stmt{Assign{held, ir::ref(next)}}});
        } else if (result.push_back(stmt); declaredBy(stmt) == index) {
          result.push_back(Stmt{Declare{held, field(ir::ref(index))}});
        }
      }
      block = std::move(result);
    });
    if (!isDeclaredHere) reading.insert(reading.begin(), Stmt{Declare{held, field(ir::ref(index))}});
  }

  const Tally &tally_;
  const Facts &known_;
  int bits_, perWord_;
  std::vector<Var> words_;
  /// The words again, for reads by the counters of loops that will be unrolled.
  Var table_ = makeVariable({.name = tally_.array->name + "_words",
                             .type = Type::U32,
                             .storage = Storage::Private,
                             .count = (tally_.array->count + perWord_ - 1) / perWord_});
  VarSet counters_;
  /// The elements at the places that searches found.
  std::map<Expr, Expr, ByStructure> found_;
};

/// Makes two tallies of 16 bits that are updated side by side at one index the halves of one, which halves the adds.
bool pairUp(Block &block, const Tally &low, const Tally &high, const Facts &known) {
  const auto isHalf = [](const Tally &tally) {
    return tally.ceiling && *tally.ceiling <= 0xffff && tally.reads == 1 && !tally.clearing;
  };
  if (!isHalf(low) || !isHalf(high) || low.readsFrom != high.readsFrom || low.array->count != high.array->count)
    return false;
  Variable both = *low.array;
  both.name += "_" + high.array->name;
  both.type = Type::U32;
  both.alignment = 0;
  both.initial.assign(both.count, Scalar{Type::U32, 0});
  const Var pair = makeVariable(std::move(both));
  const auto at = [&](const Expr &access) { return load(Type::U32, pair, access->operands[0], 4); };
  bool paired = false;
  editEachBlock(block, [&](Block &inner) {
    const auto updateOf = [&](const Var &array) {
      return std::ranges::find_if(
          inner, [&](const Stmt &stmt) { return stmt.as<Store>() && targetOf(stmt)->variable == array; });
    };
    const auto first = updateOf(low.array), second = updateOf(high.array);
    if (first >= second || second == inner.end()) return;
    const Store a = *first->as<Store>(), b = *second->as<Store>();

    if (!same(a.target->operands[0], b.target->operands[0]) || !known.isStable(a.target->operands[0])) return;
    const Var term = makeLocal(low.array->name + "_term", Type::U32);
    const Expr terms = binary(Op::Add, ir::ref(term), binary(Op::Shl, cast(Type::U32, termOf(b)), asInt(16)));
    first->node = Declare{term, cast(Type::U32, termOf(a))};
    second->node = Store{at(b.target), binary(Op::Add, at(b.target), terms)};
    paired = true;
  });
  if (!paired) return false;
  block[low.declaration].node = Declare{pair, nullptr};
  transform(block, [&](const Expr &node) {
    if (node->variable != low.array && node->variable != high.array) return node;
    const bool isLow = node->variable == low.array;
    return cast(node->type, binary(isLow ? Op::And : Op::Shr, at(node), integer(Type::U32, isLow ? 0xffff : 16)));
  });
  return true;
}

bool declaresArrayIndexedByData(const Block &block, size_t at, const Facts &known) {
  const Var array = block[at].as<Declare>() ? declaredBy(block[at]) : nullptr;
  return array && array->storage == Storage::Private && isIndexedByData(block, array, known);
}

/// Whether it changed the block. The facts are then out of date.
bool keepOneTally(Program &program, Block &block, const Facts &known) {
  for (size_t at = 0; at < block.size(); ++at) {
    const auto tally = declaresArrayIndexedByData(block, at, known) ? asTally(block, at, known) : std::nullopt;
    if (tally && canDefer(block, *tally, known)) {
      for (size_t next = at + 1; next < block.size(); ++next) {
        const auto other = declaresArrayIndexedByData(block, next, known) ? asTally(block, next, known) : std::nullopt;
        if (other && canDefer(block, *other, known) && pairUp(block, *tally, *other, known)) return true;
      }
      block = deferSums(block, *tally);
      noteArray(program, tally->array, " (deferred)");
      return true;
    }
    if (tally && tally->ceiling && CounterPacker(*tally, known).fits()) {
      block = CounterPacker(*tally, known).pack(block);
      noteArray(program, tally->array, " (packed)");
      return true;
    }
    for (Block *inner : blocksOf(block[at]))
      if (keepOneTally(program, *inner, known)) return true;
  }
  return false;
}

/// The code that takes the place of the array's declaration, or nothing if there is no room.
std::optional<Block> moveToShared(Program &program, Block &block, size_t declaration, const Facts &known) {
  const Var array = declaredBy(block[declaration]);
  const auto isOdd = [&](const Expr &node) {
    return node->variable == array &&
           (node->op != Op::Load || node->type != array->type || node->unit != sizeOf(array->type));
  };
  const auto isTransferred = [&](const Stmt &stmt) {
    return stmt.as<Transfer>() && mentionedIn({stmt}).contains(array);
  };
  const auto differs = [&](const Scalar &value) { return value != array->initial[0]; };
  if (anyNode(block, isOdd) || anyStmt(block, isTransferred) || std::ranges::any_of(array->initial, differs) ||
      !changedIn(block).contains(array))
    return std::nullopt;
  const auto tally = asTally(block, declaration, known);
  const int ceilingBits = tally && tally->ceiling ? bitsFor(*tally->ceiling) : 64;
  const Type type =
      ceilingBits <= 16 && sizeOf(array->type) > 1 ? (ceilingBits <= 8 ? Type::U8 : Type::U16) : array->type;
  const int threads = threadsPerBlock(program);
  const Var shared = allocateShared(program, array->name, type, array->count * threads, kLargestShared);
  if (!shared) return std::nullopt;

  const Var own = makeLocal("thread", Type::I32), cleared = makeLocal("at", Type::I32);
  const auto placeOf = [&](const Expr &index) {
    return load(type, shared, binary(Op::Add, binary(Op::Mul, cast(Type::I32, index), asInt(threads)), ir::ref(own)),
                sizeOf(type));
  };
  editEachStmt(block, [&](Stmt &stmt) {
    if (auto *store = stmt.as<Store>(); store && store->target->variable == array)
      *store = {placeOf(store->target->operands[0]), cast(type, store->value)};
  });
  transform(block, [&](const Expr &node) {
    return node->variable == array ? cast(array->type, placeOf(node->operands[0])) : node;
  });
  Block start{Stmt{Declare{own, known.toExpr(rankInTeams(program.axes))}}};
  if (!array->initial.empty())
    start.push_back(Stmt{countedLoop(cleared, array->count,
                                     {Stmt{Store{placeOf(ir::ref(cleared)), cast(type, constant(array->initial[0]))}}},
                                     Unrolling::CompilersChoice)});
  noteArray(program, array, " (shared)");
  return start;
}

} // namespace

void keepTalliesInRegisters(Program &program) {
  while (keepOneTally(program, program.body, program.facts())) simplify(program);
}

void moveArraysToSharedMemory(Program &program) {
  Program moved = program;
  if (!fixBlockShape(moved)) return;
  const Facts known = moved.facts();
  bool changed = false;
  editEachBlock(moved.body, [&](Block &block) {
    for (size_t at = 0; at < block.size(); ++at) {
      if (!declaresArrayIndexedByData(block, at, known)) continue;
      const auto start = moveToShared(moved, block, at, known);
      if (!start) {
        program.decline(Rewrite::Privatize,
                        concat(declaredBy(block[at])->name, " is too large or too irregular for shared memory"),
                        block[at].location);
        continue;
      }
      block.insert(block.erase(block.begin() + static_cast<ptrdiff_t>(at)), start->begin(), start->end());
      changed = true;
    }
  });
  if (!changed) return;
  simplify(moved);
  program = std::move(moved);
}

} // namespace warpsmith::rewrite
