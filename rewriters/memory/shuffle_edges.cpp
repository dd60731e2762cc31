#include "rewriters/memory/shuffle.h"
#include "rewriters/passes/access.h"
#include "rewriters/passes/block_code.h"
#include "rewriters/passes/geometry.h"
#include "rewriters/passes/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// More are cheaper to load.
constexpr int kLongestEdge = 4;

/// Adjacent elements that go from global memory to a window's registers.
struct RowPiece {
  Expr memory, registers;
  int count;
};

std::optional<RowPiece> asRowPiece(const Stmt &stmt) {
  if (const auto *transfer = stmt.as<Transfer>(); transfer && !transfer->toMemory && isGlobalAccess(transfer->memory))
    return RowPiece{transfer->memory, transfer->registers, transfer->count};
  const auto *store = stmt.as<Store>();
  if (!store || store->target->variable->storage != Storage::Private || !isGlobalAccess(store->value))
    return std::nullopt;
  return RowPiece{store->value, store->target, 1};
}

class EdgeShuffler {
public:
  EdgeShuffler(Program &program, const Axis &axis) : program_(program), axis_(axis), known_(program.facts()) {}

  bool found = false;

  /// Every thread that has a tile runs the block, with the same values of the variables in `common`.
  void visit(Block &block, VarSet common) {
    Block result;
    for (size_t begin = 0, end = 0; begin < block.size(); begin = end) {
      const auto first = asRowPiece(block[begin]);
      const auto isSameWindow = [&](const std::optional<RowPiece> &piece) {
        return first && piece && piece->registers->variable == first->registers->variable;
      };
      for (end = begin + 1; end < block.size() && isSameWindow(asRowPiece(block[end]));) ++end;
      if (first) {
        append(result,
               shuffled({block.begin() + static_cast<ptrdiff_t>(begin), block.begin() + static_cast<ptrdiff_t>(end)},
                        common));
        continue;
      }
      Stmt &stmt = result.emplace_back(std::move(block[begin]));
      const auto *loop = stmt.as<For>();
      if (!loop || !std::ranges::all_of(expressionsOf(std::as_const(stmt)),
                                        [&](const Expr &bound) { return followsFrom(common, bound, known_); }))
        continue;
      common.insert(loop->counter);
      visit(stmt.as<For>()->body, common);
    }
    block = std::move(result);
  }

  Block declarations() const {
    const Expr rank = ir::ref(axis_.team->rank), warp = integer(Type::I32, kWarpSize);
    const Expr left = binary(Op::Sub, ir::ref(axis_.team->active), binary(Op::Sub, rank, ir::ref(lane_)));
    return {Stmt{Declare{lane_, binary(Op::Rem, rank, warp)}}, Stmt{Declare{lanes_, binary(Op::Min, left, warp)}},
            Stmt{Declare{mask_, binary(Op::Shr, integer(Type::U32, -1), binary(Op::Sub, warp, ir::ref(lanes_)))}}};
  }

private:
  /// Whether the next thread's piece starts where this thread's ends.
  bool tilesTheRow(const RowPiece &piece, VarSet common) const {
    const Polynomial offset = known_.offsetOf(piece.memory);
    for (const Axis &other : program_.axes)
      if (other.origin != axis_.origin) common.insert(other.origin);
    return offset.coefficientOf(ir::ref(axis_.origin)).value_or(0) * axis_.tile ==
               piece.count * sizeOf(piece.memory->type) &&
           std::ranges::all_of(offset.replaced(ir::ref(axis_.origin), 0).atoms(),
                               [&](const Expr &atom) { return followsFrom(common, atom, known_); });
  }

  static Expr elementOf(const Expr &registers, int64_t count) {
    const Expr &index = registers->operands[0];
    return withOperands(registers, {binary(Op::Add, index, integer(index->type, count))});
  }

  /// Empty unless the edge lies within a neighbour's `middle`. The lane at the warp's end still loads it.
  Block fromNeighbour(const Stmt &stmt, const RowPiece &middle) const {
    const RowPiece edge = *asRowPiece(stmt);
    const int size = sizeOf(edge.memory->type);
    const int64_t bytes = (known_.offsetOf(edge.memory) - known_.offsetOf(middle.memory)).asConstant().value_or(0);
    const bool isBefore = bytes < 0;
    const int64_t first = bytes / size + (isBefore ? middle.count : -middle.count);
    if (edge.memory->variable != middle.memory->variable || bytes % size != 0 || edge.count > kLongestEdge ||
        first < 0 || first + edge.count > middle.count)
      return {};
    Block code;
    for (int i = 0; i < edge.count; ++i) {
      const Var passed = makeLocal("neighbours", size < 4 ? Type::I32 : edge.memory->type);
      code.push_back(shuffle(isBefore ? "__shfl_up_sync" : "__shfl_down_sync", passed,
                             cast(passed->type, elementOf(middle.registers, first + i)), integer(Type::I32, 1),
                             ir::ref(mask_)));
      code.push_back(Stmt{Store{elementOf(edge.registers, i), cast(edge.memory->type, ir::ref(passed))}});
    }
    const Expr end = isBefore ? integer(Type::I32, 0) : binary(Op::Sub, ir::ref(lanes_), integer(Type::I32, 1));
    code.push_back(Stmt{If{binary(Op::Eq, ir::ref(lane_), end), {stmt}, {}}});
    return code;
  }

  Block shuffled(const Block &pieces, const VarSet &common) {
    Block loads, edges;
    for (const Stmt &stmt : pieces) {
      Block code;
      for (const Stmt &other : pieces)
        if (code.empty() && other.as<Transfer>() && !tilesTheRow(*asRowPiece(stmt), common) &&
            tilesTheRow(*asRowPiece(other), common))
          code = fromNeighbour(stmt, *asRowPiece(other));
      if (code.empty()) loads.push_back(stmt);
      append(edges, std::move(code));
    }
    found |= !edges.empty();
    append(loads, std::move(edges));
    return loads;
  }

  Program &program_;
  const Axis &axis_;
  Facts known_;
  Var lane_ = makeLocal("lane", Type::I32), lanes_ = makeLocal("lanes", Type::I32),
      mask_ = makeLocal("mask", Type::U32);
};

} // namespace

void shuffleEdges(Program &program) {
  const auto decline = [&](const char *reason) { program.decline(Rewrite::Shuffle, reason); };
  Program shuffling = program;
  if (program.hasTile || !fixBlockShape(shuffling))
    return decline("its threads are not laid out one tile each along rows");
  const Axis &axis = *std::ranges::find_if(shuffling.axes, [](const Axis &each) { return each.team.has_value(); });
  if (axis.team->threads % kWarpSize != 0) return decline("a warp spans several rows of the block");
  EdgeShuffler shuffler(shuffling, axis);
  shuffler.visit(shuffling.body, {});
  if (!shuffler.found) return decline("no window ends in what the neighbouring thread loads");
  const Block declarations = shuffler.declarations();
  shuffling.body.insert(shuffling.body.begin(), declarations.begin(), declarations.end());
  shuffling.applied[Rewrite::Shuffle] = "edges";
  simplify(shuffling);
  program = std::move(shuffling);
}

} // namespace warpsmith::rewrite
