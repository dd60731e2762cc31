#include "rewriters/passes/late/simd.h"
#include "rewriters/passes/scalar/simplify.h"

#include "rewriters/analyses/reductions.h"
#include "rewriters/core/block_code.h"
#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// In shorter loops the bytes are seldom a whole word already, and packing them costs what it saves.
constexpr int64_t kFewestProducts = 8;

/// `place += a * b`, in 32 bits.
struct ByteProduct {
  Expr place, a, b;
  bool isSigned;
};

std::optional<ByteProduct> asByteProduct(const Stmt &stmt, const Facts &known) {
  const std::optional<Update> update = asUpdate(stmt);
  if (!update || !update->isPlainSum() || !isInteger(update->type) || sizeOf(update->place->type) != 4 ||
      (stmt.as<Store>() && update->place->variable->storage != Storage::Private))
    return std::nullopt;
  Expr term = update->term;
  if (term->op == Op::Cast && isInteger(term->operands[0]->type) && sizeOf(term->operands[0]->type) >= 4)
    term = term->operands[0];
  const Expr a = term->op == Op::Mul ? term->operands[0] : term,
             b = term->op == Op::Mul ? term->operands[1] : integer(term->type, 1);
  const facts::Interval range = hull(known.rangeOf(a), known.rangeOf(b));
  if (!range.fits(Type::U8) && !range.fits(Type::I8)) return std::nullopt;
  return ByteProduct{update->place, a, b, !range.fits(Type::U8)};
}

/// Whether the loop does nothing else with the sum, and keeps it in one place.
bool isOnlySummed(const For &loop, const ByteProduct &product, const Facts &known) {
  return isOnlyUpdated(loop.body, product.place->variable) && !mentions(product.place, declaredIn({Stmt{loop}})) &&
         std::ranges::all_of(product.place->operands, [&](const Expr &index) { return known.isStable(index); });
}

/// Four trips gather their bytes in two words, which one instruction then multiplies and adds up.
std::optional<For> inGroupsOfFour(const For &loop, const Facts &known) {
  const int64_t trips = tripsOf(loop).value_or(0);
  if (loop.unrolling != Unrolling::Full || trips < kFewestProducts || trips % 4 != 0 || integerValue(loop.step) != 1)
    return std::nullopt;
  const Type type = loop.counter->type;
  const Var group = makeLocal("word", type), byte = makeLocal("byte", type);
  Block before, after, body{Stmt{Declare{loop.counter, loop.begin + (group * 4 + byte)}}};
  for (const Stmt &stmt : loop.body) {
    const auto product = asByteProduct(stmt, known);
    if (!product || !isOnlySummed(loop, *product, known)) {
      body.push_back(stmt);
      continue;
    }
    const Type lanes = product->isSigned ? Type::I32 : Type::U32;
    std::vector<Expr> operands;
    for (const Expr &factor : {product->a, product->b}) {
      const Var word = makeLocal("bytes", Type::U32);
      const Expr placed = (cast(Type::U32, factor) & 0xff) << (byte * 8);
      before.push_back(Stmt{Declare{word, integer(Type::U32, 0)}});
      body.push_back(Stmt{Assign{word, word | placed}});
      operands.push_back(cast(lanes, ir::ref(word)));
    }
    operands.push_back(cast(lanes, product->place));
    const Expr sum = cast(product->place->type, call(lanes, "__dp4a", std::move(operands)));
    after.push_back(assignmentTo(product->place, sum));
  }
  if (after.empty()) return std::nullopt;
  before.push_back(Stmt{countedLoop(byte, 4, duplicate(body))});
  append(before, std::move(after));
  return countedLoop(group, trips / 4, std::move(before));
}

} // namespace

void keepWordsWhole(Block &body) {
  editEachStmt(body, [](Stmt &stmt) {
    if (auto *transfer = stmt.as<Transfer>())
      transfer->isRepacked = !transfer->toMemory && sizeOf(transfer->memory->type) == 1 && transfer->width >= 4;
  });
}

void packByteProducts(Program &program) {
  const Facts known = program.facts();
  bool packed = false;
  editEachStmt(program.nest.body, [&](Stmt &stmt) {
    auto *loop = stmt.as<For>();
    auto grouped = loop ? inGroupsOfFour(*loop, known) : std::nullopt;
    if (!grouped) return;
    *loop = std::move(*grouped);
    packed = true;
  });
  if (!packed) return;
  keepWordsWhole(program.nest.body);
  program.log.note(Rewrite::Simd, "dp4a");
  simplify(program);
}

} // namespace warpsmith::rewrite
