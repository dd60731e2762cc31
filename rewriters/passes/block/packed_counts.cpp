#include "rewriters/passes/block/packed_counts.h"

#include "rewriters/analyses/arg_max.h"
#include "rewriters/core/block_code.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostCounterWords = 8;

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
    Block code{Stmt{Declare{shift, cast(Type::U32, update.target->operands[0]) * bits_}},
               Stmt{Declare{term, cast(Type::U32, termOf(update))}}};
    for (size_t word = 0; word < words_.size(); ++word) {
      const Expr within = shift - 32 * static_cast<int64_t>(word);
      const Expr moved = call(Type::U32, "__funnelshift_lc", {integer(Type::U32, 0), ir::ref(term), within});
      code.push_back(Stmt{Assign{words_[word], words_[word] + moved}});
    }
    return code;
  }

  /// Safe for any index.
  Expr field(const Expr &at) const {
    const Expr index = cast(Type::U32, at);
    // Nested choices would become branches.
    const auto wordIf = [&](size_t number) {
      const Expr holdsIt = eq(index / perWord_, static_cast<int64_t>(number));
      return select(holdsIt, ir::ref(words_[number]), integer(Type::U32, 0));
    };
    Expr word = wordIf(words_.size() - 1);
    for (size_t number = words_.size() - 1; number-- > 0;) word = wordIf(number) | word;
    if (at->op == Op::Variable && counters_.contains(at->variable)) word = load(Type::U32, table_, index / perWord_, 4);
    const Expr shift = index % perWord_ * bits_;
    return cast(tally_.array->type, (word >> shift) & ((1 << bits_) - 1));
  }

  /// A loop that finds the place of the largest element becomes a maximum of keys, whose low byte settles ties as the
  /// loop did and gives the place back.
  std::optional<Block> byLargestKey(const Stmt &stmt) {
    const auto *loop = stmt.as<For>();
    if (!loop || !counters_.contains(loop->counter) || tripsOf(*loop) == 0 || tally_.array->count > 254)
      return std::nullopt;
    const std::optional<ArgMax> search = asArgMax(*loop);
    if (!search) return std::nullopt;
    const Type compared = search->element->type;
    const Expr counter = ir::ref(loop->counter);
    const Expr read =
        search->element->op == Op::Cast && sizeOf(compared) >= 4 ? search->element->operands[0] : search->element;
    if (read->variable != tally_.array || !same(read->operands[0], counter)) return std::nullopt;

    const Var key = makeLocal("largest", Type::I32), wins = makeLocal("is_larger", Type::Bool);
    Block code;
    if (bits_ == 8 && integerValue(loop->step) == 1) {
      const Var pair = makeLocal("largest_two", Type::U32);
      for (const Expr &keys : keysInPairs(*loop, search->firstWins))
        code.push_back(code.empty() ? Stmt{Declare{pair, keys}}
                                    : Stmt{Assign{pair, call(Type::U32, "__vmaxu2", {ir::ref(pair), keys})}});
      code.push_back(Stmt{Declare{key, cast(Type::I32, greatest(pair & 0xffff, pair >> 16))}});
    } else {
      const Expr index = cast(Type::I32, counter), rank = search->firstWins ? 254 - index : index + 1;
      For maximum = *loop;
      maximum.body = {Stmt{Assign{key, greatest(key, cast(Type::I32, field(counter)) << 8 | rank)}}};
      code = {Stmt{Declare{key, asInt(0)}}, Stmt{std::move(maximum)}};
    }
    const Expr place = cast(counter->type, search->firstWins ? 254 - (key & 255) : (key & 255) - 1);
    const Expr count = (key >> 8) & ((1 << bits_) - 1), largest = cast(compared, count);
    found_[place] = cast(tally_.array->type, count);
    append(code, {Stmt{Declare{wins, search->firstWins ? gt(largest, search->rival) : ge(largest, search->rival)}},
                  Stmt{Assign{search->place, select(ir::ref(wins), place, ir::ref(search->place))}}});
    if (search->largest) code.push_back(Stmt{Assign{search->largest, greatest(search->largest, largest)}});
    return code;
  }

  /// One permutation makes the keys of two bytes. An element that the loop leaves out gets the key 0.
  std::vector<Expr> keysInPairs(const For &loop, bool firstWins) const {
    const int64_t begin = *integerValue(loop.begin), end = begin + *tripsOf(loop);
    std::vector<Expr> pairs;
    for (int64_t first = begin / 2 * 2; first < end; first += 2) {
      int64_t ranks = 0, selector = 0;
      for (const int64_t half : {0, 1}) {
        const int64_t index = first + half, rankByte = 4 + half;
        const bool isSearched = begin <= index && index < end;
        if (isSearched) ranks |= (firstWins ? 254 - index : index + 1) << 8 * half;
        selector |= ((isSearched ? index % 4 : rankByte) << 4 | rankByte) << 8 * half;
      }
      pairs.push_back(call(Type::U32, "__byte_perm",
                           {ir::ref(words_.at(first / 4)), integer(Type::U32, ranks), integer(Type::U32, selector)}));
    }
    return pairs;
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

} // namespace

std::optional<Block> packCounts(const Block &block, const Tally &tally, const Facts &known) {
  if (!tally.ceiling) return std::nullopt;
  CounterPacker packer(tally, known);
  return packer.fits() ? std::optional(packer.pack(block)) : std::nullopt;
}

} // namespace warpsmith::rewrite
