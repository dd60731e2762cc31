#include "analysis/structure/dead_code.h"
#include "rewriters/passes/late/simd.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kBytesInWord = 4;

/// What `function` gives for one pair of the bytes of two words.
struct Comparison {
  std::string_view function;
  Expr a, b;
};

/// Congruent to a value, modulo 2^32.
struct Sum {
  std::vector<Expr> rest;
  std::vector<Comparison> comparisons;
};

bool isWordOrLess(Type type) { return isInteger(type) && sizeOf(type) <= 4; }

/// Follows the sums of one block's statements, and packs each that has gathered four comparisons of a kind.
class Packer {
public:
  explicit Packer(Facts known) : known_(std::move(known)) {}

  /// Nothing if there was no such sum.
  std::optional<Block> pack(const Block &block) {
    for (Stmt stmt : block) {
      if (auto *assign = stmt.as<Assign>(); assign && !sumOf(assign->value).comparisons.empty()) {
        nameUpdate(*assign, stmt.location);
        continue;
      }
      add(std::move(stmt));
    }
    return hasPacked_ ? std::optional(result_) : std::nullopt;
  }

private:
  /// The steps of a running total get names of their own, so that a later one can be traced to the first.
  void nameUpdate(const Assign &update, const Location &where) {
    const Var &total = update.variable;
    const auto name = [&](const Expr &value) {
      const Var step = makeLocal(total->name, total->type);
      add({Declare{step, value}, where});
      return ir::ref(step);
    };
    const Expr before = definitions_.contains(total) ? definitions_.at(total) : name(ir::ref(total));
    const Expr after = name(substitute(update.value, {{total, before}}));
    add({Assign{total, after}, where});
    definitions_[total] = after;
  }

  void add(Stmt stmt) {
    const auto *declare = stmt.as<Declare>();
    if (declare || stmt.as<Assign>() || stmt.as<Store>() || stmt.as<Effect>())
      for (Expr *slot : expressionsOf(stmt)) *slot = transform(*slot, [&](const Expr &node) { return packed(node); });
    known_.learn(stmt);
    const VarSet changed = changedIn({stmt});
    std::erase_if(definitions_,
                  [&](const auto &entry) { return changed.contains(entry.first) || mentions(entry.second, changed); });
    const auto mayChange = [](const Expr &node) {
      return node->op == Op::Load && node->variable->storage != Storage::Private;
    };
    if (declare && declare->value && !anyNode(declare->value, mayChange))
      definitions_[declare->variable] = declare->value;
    result_.push_back(std::move(stmt));
  }

  Expr behind(const Expr &expr) const {
    const auto found = expr->op == Op::Variable ? definitions_.find(expr->variable) : definitions_.end();
    return found == definitions_.end() ? expr : behind(found->second);
  }

  /// Others would have to be packed first, which costs what it saves.
  bool isLoadedInAWord(const Expr &byte) const {
    const Expr source = behind(byte);
    if (source->op == Op::Cast) return isLoadedInAWord(source->operands[0]);
    return source->op == Op::Load && source->variable->storage == Storage::Private && sizeOf(source->type) == 1;
  }

  std::optional<Comparison> compare(std::string_view function, const Expr &operation, bool maybeSigned) const {
    const Expr &a = operation->operands[0], &b = operation->operands[1];
    if (!isInteger(a->type) || !isLoadedInAWord(a) || !isLoadedInAWord(b)) return std::nullopt;
    const facts::Interval range = hull(known_.rangeOf(a), known_.rangeOf(b));
    if (!range.fits(Type::U8) && !(maybeSigned && range.fits(Type::I8))) return std::nullopt;
    return Comparison{function, a, b};
  }

  /// For 1 where the test has the value `counted`.
  std::optional<Comparison> asCount(const Expr &condition, bool counted) const {
    const Expr test = behind(condition);
    if (test->op != Op::Eq && test->op != Op::Ne) return std::nullopt;
    const Expr left = behind(test->operands[0]);
    const bool isDifference = (left->op == Op::Xor || left->op == Op::Sub) && integerValue(test->operands[1]) == 0;
    return compare((test->op == Op::Eq) == counted ? "__vseteq4" : "__vsetne4", isDifference ? left : test, true);
  }

  Sum sumOf(const Expr &expr) const {
    const Sum sum = isWordOrLess(expr->type) ? partsOf(behind(expr)) : Sum();
    return sum.comparisons.empty() ? Sum{.rest = {expr}} : sum;
  }

  Sum partsOf(const Expr &node) const {
    const std::vector<Expr> &operands = node->operands;
    const auto with = [](Sum sum, const std::optional<Comparison> &comparison) {
      if (!comparison) return Sum();
      sum.comparisons.push_back(*comparison);
      return sum;
    };
    if (node->op == Op::Cast && operands[0]->type == Type::Bool) return with({}, asCount(operands[0], true));
    if (node->op == Op::Cast && isWordOrLess(operands[0]->type))
      return sizeOf(node->type) == 4 || known_.rangeOf(operands[0]).fits(node->type) ? sumOf(operands[0]) : Sum();
    if (node->op == Op::Call && node->name == "abs") {
      const Expr difference = behind(operands[0]);
      return difference->op == Op::Sub ? with({}, compare("__vabsdiffu4", difference, false)) : Sum();
    }
    if (node->op == Op::Select) {
      const auto valueOf = [&](const Expr &side) {
        return sizeOf(side->type) == 4 ? known_.residueOf(side) : known_.valueOf(side);
      };
      const int64_t step = (valueOf(operands[1]) - valueOf(operands[2])).asConstant().value_or(0);
      const auto count = std::abs(step) == 1 ? asCount(operands[0], step == 1) : std::nullopt;
      return count ? with(sumOf(operands[step == 1 ? 2 : 1]), count) : Sum();
    }
    if (node->op != Op::Add) return {};
    Sum sum = sumOf(operands[0]);
    const Sum more = sumOf(operands[1]);
    sum.rest.insert(sum.rest.end(), more.rest.begin(), more.rest.end());
    sum.comparisons.insert(sum.comparisons.end(), more.comparisons.begin(), more.comparisons.end());
    return sum;
  }

  Expr packed(const Expr &node) {
    const Sum sum = node->op == Op::Add || node->op == Op::Select ? sumOf(node) : Sum();
    const auto isOfAnotherKind = [&](const Comparison &one) { return one.function != sum.comparisons[0].function; };
    if (sum.comparisons.size() != kBytesInWord || std::ranges::any_of(sum.comparisons, isOfAnotherKind)) return node;
    const auto wordOf = [&](Expr Comparison::*side) {
      Expr word = integer(Type::U32, 0);
      for (int byte = 0; byte < kBytesInWord; ++byte)
        word = word | ((cast(Type::U32, sum.comparisons[byte].*side) & 0xff) << (byte * 8));
      return word;
    };
    Expr rest = integer(Type::U32, 0);
    for (const Expr &term : sum.rest) rest = rest + cast(Type::U32, term);
    const Expr bytes =
        call(Type::U32, std::string(sum.comparisons[0].function), {wordOf(&Comparison::a), wordOf(&Comparison::b)});
    hasPacked_ = true;
    return cast(node->type, call(Type::U32, "__dp4a", {bytes, integer(Type::U32, 0x01010101), rest}));
  }

  Facts known_;
  /// What variables are equal to at the end of `result_`.
  VarMap<Expr> definitions_;
  Block result_;
  bool hasPacked_ = false;
};

/// The loop with four trips in each, if those can be packed.
std::optional<For> packedLoop(const For &loop, const Program &program) {
  const int64_t trips = tripsOf(loop).value_or(0);
  const auto mayCompare = [](const Expr &node) {
    return node->op == Op::Eq || node->op == Op::Ne || node->name == "abs";
  };
  if (loop.unrolling != Unrolling::Full || trips == 0 || trips % kBytesInWord != 0 ||
      program.nest.isLane(loop.counter) || !anyNode(loop.body, mayCompare))
    return std::nullopt;
  const Var word = makeLocal("word", loop.counter->type);
  For words = countedLoop(word, trips / kBytesInWord, {});
  for (int byte = 0; byte < kBytesInWord; ++byte) {
    Block trip = duplicate(loop.body);
    substitute(trip, {{loop.counter, loop.begin + (word * kBytesInWord + byte) * loop.step}});
    append(words.body, std::move(trip));
  }
  Block everything = program.nest.body;
  everything.push_back(Stmt{words});
  std::optional<Block> body = Packer(Facts(everything, program.context())).pack(words.body);
  if (body) words.body = std::move(*body);
  return body ? std::optional(words) : std::nullopt;
}

} // namespace

void packByteComparisons(Program &program) {
  const auto movesBytes = [](const Stmt &stmt) {
    return stmt.as<Transfer>() && sizeOf(stmt.as<Transfer>()->memory->type) == 1;
  };
  if (!anyStmt(program.nest.body, movesBytes)) return;
  const Facts known = program.facts();
  bool packed = false;
  editEachBlock(program.nest.body, [&](Block &block) {
    for (Stmt &stmt : block) {
      const auto *loop = stmt.as<For>();
      const std::optional<For> words = loop ? packedLoop(*loop, program) : std::nullopt;
      if (words) stmt.node = *words;
      packed |= words.has_value();
    }
    if (std::optional<Block> result = Packer(known).pack(block)) {
      block = std::move(*result);
      packed = true;
    }
  });
  if (!packed) return;
  structure::removeOverwrittenValues(program.nest.body);
  keepWordsWhole(program.nest.body);
  program.log.note(Rewrite::Simd, "comparisons");
  simplify(program);
}

} // namespace warpsmith::rewrite
