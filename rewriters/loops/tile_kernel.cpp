#include "rewriters/loops/tile_kernel.h"

#include "rewriters/core/block_code.h"
#include "rewriters/loops/tile_exchange.h"
#include "rewriters/passes/nest/product_operand.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using Box = Lattice::Box;
using Field = Lattice::Field;
using Point = Lattice::Point;
using Sweep = Lattice::Sweep;

/// What a multiprocessor does in a clock, and the clocks that it waits at a barrier and for memory.
constexpr int kInstructionsPerClock = 100, kSharedWordsPerClock = 32, kGlobalBytesPerClock = 20;
constexpr int kBarrierClocks = 60, kMemoryClocks = 1500;

Expr asIntExpr(const Polynomial &value) { return cast(Type::I32, Facts({}, {}).toExpr(value)); }

class TileWriter {
public:
  TileWriter(Program &work, const Lattice &lattice, const TileShape &shape, const PassVariables &pass)
      : work_(work), lattice_(lattice), shape_(shape), pass_(pass), own_{.end = shape.own} {
    for (const Field &field : lattice.fields) {
      Variable array = *makeRegisters(field.buffer->name + "_cells", field.type, own_.count());
      array.initial.assign(own_.count(), Scalar{field.type, 0});
      cells_.push_back(makeVariable(array));
    }
    layOutScratch();
    layOutShared();
  }

  TileKernel write() {
    placeThread();
    for (const Var &array : cells_) prologue_.push_back(Stmt{Declare{array, nullptr}});
    const Stmt loads{If{isGiven(pass_.from), loadTile(true), loadTile(false)}};
    Block cycle;
    for (size_t at = 0; at < exchanges_.size(); ++at) append(cycle, run(lattice_.sweeps[at], exchanges_[at]));
    if (flips_) cycle.push_back(Stmt{Assign{flipped_, flipped_ ^ 1}});
    const Stmt stores{If{isGiven(pass_.to), storeTile(true), storeTile(false)}};
    result_.body = prologue_;
    if (flips_) result_.body.push_back(Stmt{Declare{flipped_, asInt(0)}});
    append(result_.body,
           {loads, Stmt{For{pass_.cycle, asInt(0), ir::ref(pass_.cycles), asInt(1), cycle, Unrolling::Never}}, stores});
    return result_;
  }

private:
  static Expr isGiven(const Var &buffer) { return ne(buffer, 0); }

  /// Exchanges take two halves in turn, so that one barrier serves each.
  void layOutShared() {
    for (const Sweep &sweep : lattice_.sweeps) {
      const TileExchange &exchange = exchanges_.emplace_back(sweep, shape_, cells_);
      halfBytes_ = std::max(halfBytes_, exchange.sharedBytes());
      flips_ = flips_ != exchange.isNeeded();
    }
    result_.sharedBytes = 2 * halfBytes_;
    shared_ = makeVariable({.name = "exchange", .type = lattice_.fields[0].type, .storage = Storage::Shared});
  }

  /// Each live field has a stretch of its own there, the widest first.
  void layOutScratch() {
    const Box &box = lattice_.box;
    scratchStrides_[0] = 1;
    scratchStrides_[1] = work_.plan.define("scratch_pitch", hostExpr(box.end[0] - box.begin[0] + 31) / 32 * 32);
    scratchStrides_[2] = work_.plan.define("scratch_plane", hostExpr(scratchStrides_[1] * (box.end[1] - box.begin[1])));
    stretch_ = work_.plan.define("scratch_cells", hostExpr(scratchStrides_[2] * (box.end[2] - box.begin[2])));
    int bytes = 0;
    for (const int size : {8, 4, 2, 1})
      for (size_t field = 0; field < cells_.size(); ++field)
        if (lattice_.fields[field].isLive && sizeOf(cells_[field]->type) == size)
          stretchesBefore_[field] = std::exchange(bytes, bytes + size) / size;
    result_.scratchBytes = stretch_ * bytes;
    // With several columns for each thread, a warp's access fills only a part of what it touches.
    const int tileBytes = bytes * shape_.threadCount() * own_.count();
    result_.transferCost = kMemoryClocks + (3 + own_.side(0)) * tileBytes / 2 / kGlobalBytesPerClock;
  }

  Var declare(const std::string &name, const Expr &value) {
    Var variable = makeLocal(name, value->type);
    prologue_.push_back(Stmt{Declare{variable, value}});
    return variable;
  }

  Polynomial extentOf(size_t axis) const { return lattice_.box.end.at(axis) - lattice_.box.begin.at(axis); }

  void placeThread() {
    const auto threadAt = [](size_t axis) { return cast(Type::I32, builtin(Op::ThreadIdx, static_cast<int>(axis))); };
    Expr rank = threadAt(lattice_.rank - 1);
    for (size_t axis = lattice_.rank - 1; axis-- > 0;) rank = rank * shape_.threads.at(axis) + threadAt(axis);
    rank_ = declare("rank", rank);
    for (size_t axis = 0; axis < lattice_.rank; ++axis) {
      const std::string name(1, "xyz"[axis]);
      const auto [before, after] = lattice_.margins.at(axis);
      const Polynomial cycles = Polynomial::of(pass_.cycles), &begin = lattice_.box.begin.at(axis);
      owned_.at(axis) = declare("owned_" + name, asSmall(shape_.cells(axis) - cycles * (before + after)));
      places_.at(axis) =
          declare("place_" + name, asSmall(Polynomial::of(threadAt(axis)) * own_.side(axis) - cycles * before));
      const Expr block = cast(Type::I32, builtin(Op::BlockIdx, static_cast<int>(axis)));
      const Expr far = block * owned_.at(axis) + places_.at(axis), extent = asIntExpr(extentOf(axis));
      const auto fromBegin = [&](const Expr &value) { return begin == 0 ? value : value + asIntExpr(begin); };
      origins_.at(axis) = unwrapped_.at(axis) = declare("first_" + name, fromBegin(far));
      if (!lattice_.wraps.at(axis)) continue;
      const Var rest = declare("rest_" + name, far % extent);
      origins_.at(axis) = declare("wrapped_" + name, fromBegin(select(lt(rest, 0), rest + extent, ir::ref(rest))));
      if (!work_.plan.requireNonNegative(extentOf(axis) - own_.side(axis), "the grid is as large as a thread's part"))
        throw Refusal("the grid is smaller than a thread's part of it");
    }
  }

  static Expr behind(const Var &first, const Polynomial &cells) { return asSmall(Polynomial::of(first) + cells); }

  /// In the lattice, of one of the thread's cells.
  Expr positionOf(const Point &cell, size_t axis) const {
    Expr at = behind(origins_.at(axis), cell.at(axis));
    if (!lattice_.wraps.at(axis) || own_.side(axis) == 1) return at;
    return select(lt(at, asIntExpr(lattice_.box.end.at(axis))), at, at - asIntExpr(extentOf(axis)));
  }

  /// A bit for each of the thread's cells that lies in the box; null if all do in every thread.
  Var maskOf(const Box &box) {
    if (const auto known = std::ranges::find(masks_, box, &decltype(masks_)::value_type::first); known != masks_.end())
      return known->second;
    std::vector<size_t> bounded;
    for (size_t axis = 0; axis < lattice_.rank; ++axis)
      if (!lattice_.wraps.at(axis) || box.begin.at(axis) != lattice_.box.begin.at(axis) ||
          box.end.at(axis) != lattice_.box.end.at(axis))
        bounded.push_back(axis);
    if (bounded.empty()) return nullptr;
    const Var mask = declare("inside", integer(Type::U32, 0));
    append(prologue_, own_.forEach([&](const Point &cell) {
      Expr test;
      for (const size_t axis : bounded) {
        const Expr at = positionOf(cell, axis);
        const Expr inside = both(ge(at, asIntExpr(box.begin.at(axis))), lt(at, asIntExpr(box.end.at(axis))));
        test = test ? both(test, inside) : inside;
      }
      return Block{Stmt{Assign{mask, mask | cast(Type::U32, test) << numberOf(cell)}}};
    }));
    return masks_.emplace_back(box, mask).second;
  }

  Expr numberOf(const Point &cell) const { return asSmall(own_.numberOf(cell)); }
  Expr held(size_t field, const Point &cell) const { return itemOf(cells_[field], numberOf(cell)); }

  Block within(const Var &mask, const Point &cell, Block code, Block otherwise = {}) const {
    return mask ? Block{Stmt{If{ne(mask >> numberOf(cell) & 1, 0), std::move(code), std::move(otherwise)}}} : code;
  }

  static Expr inBuffer(const Field &field, const Point &at) {
    const Polynomial bytes = field.offsetOf(at);
    const int unit = bytes.content() % sizeOf(field.type) == 0 ? sizeOf(field.type) : 1;
    return load(field.type, field.buffer, Facts::toWideExpr(bytes.quotient(unit)), unit);
  }

  Expr inScratch(const Var &scratch, size_t field, const Point &at) const {
    const Type type = cells_[field]->type;
    Polynomial index = stretch_ * stretchesBefore_.at(field);
    for (size_t axis = 0; axis < lattice_.rank; ++axis)
      index = index + (at.at(axis) - lattice_.box.begin.at(axis)) * scratchStrides_.at(axis);
    return load(type, scratch, Facts::toWideExpr(index), sizeOf(type));
  }

  /// Declares a cell's position along each axis.
  Point locate(Block &code, const std::function<Expr(size_t)> &position) const {
    Point at;
    for (size_t axis = 0; axis < lattice_.rank; ++axis) {
      const Var variable = makeLocal(concat("xyz"[axis]), Type::I32);
      code.push_back(Stmt{Declare{variable, position(axis)}});
      at.at(axis) = Polynomial::of(variable);
    }
    return at;
  }

  Block loadTile(bool isInScratch) {
    return own_.forEach([&](const Point &cell) {
      Block code;
      const Point at = locate(code, [&](size_t axis) { return positionOf(cell, axis); });
      for (size_t number = 0; number < cells_.size(); ++number) {
        const Field &field = lattice_.fields[number];
        if (!field.isLive) continue;
        const auto from = [&](const Expr &place) { return Block{Stmt{Store{held(number, cell), place}}}; };
        Block beyond;
        if (field.hull) {
          const Expr offset = Facts::toWideExpr(field.offsetOf(at));
          const Expr exists = both(ge(offset, hostExpr(field.hull->first)), le(offset, hostExpr(field.hull->second)));
          beyond = {Stmt{If{exists, from(inBuffer(field, at)), {}}}};
        }
        const Block own = from(isInScratch ? inScratch(pass_.from, number, at) : inBuffer(field, at));
        const Var mask = maskOf(field.written);
        append(code, mask && field.hull && !isInScratch ? beyond : within(mask, cell, own, beyond));
      }
      return code;
    });
  }

  Block storeTile(bool isToScratch) {
    return own_.forEach([&](const Point &cell) {
      Block code, live, dead;
      const Point at = locate(code, [&](size_t axis) { return behind(unwrapped_.at(axis), cell.at(axis)); });
      for (size_t number = 0; number < cells_.size(); ++number) {
        const Field &field = lattice_.fields[number];
        if (isToScratch && !field.isLive) continue;
        const Stmt store{
            Store{isToScratch ? inScratch(pass_.to, number, at) : inBuffer(field, at), held(number, cell)}};
        append(field.isLive ? live : dead,
               within(field.written == lattice_.box ? nullptr : maskOf(field.written), cell, {store}));
      }
      if (!dead.empty()) live.push_back(Stmt{If{ne(pass_.isLast, 0), dead, {}}});
      Expr isOwned;
      for (size_t axis = 0; axis < lattice_.rank; ++axis) {
        const Expr place = behind(places_.at(axis), cell.at(axis));
        const Expr test = both(both(ge(place, 0), lt(place, owned_.at(axis))),
                               lt(asSmall(at.at(axis)), asIntExpr(lattice_.box.end.at(axis))));
        isOwned = isOwned ? both(isOwned, test) : test;
      }
      code.push_back(Stmt{If{isOwned, live, {}}});
      return code;
    });
  }

  Block run(const Sweep &sweep, const TileExchange &exchange) {
    Block code;
    if (exchange.isNeeded()) {
      const int turn = exchanged_++ % 2;
      const Polynomial half = !flips_ ? turn : Polynomial::of(turn == 0 ? ir::ref(flipped_) : flipped_ ^ 1);
      code = exchange.write(shared_, half, halfBytes_, rank_);
      result_.cycleCost += kBarrierClocks + exchange.words() * shape_.threadCount() / kSharedWordsPerClock;
    }
    const Var mask = maskOf(sweep.box);
    const Block cells =
        own_.forEach([&](const Point &cell) { return within(mask, cell, step(sweep, exchange, cell)); });
    if (sweep.isPoint) return mask ? Block{Stmt{If{ne(mask, 0), cells, {}}}} : cells;
    result_.cycleCost +=
        static_cast<int>(instructionsIn(sweep.body) * shape_.threadCount() * own_.count() / kInstructionsPerClock);
    append(code, cells);
    return code;
  }

  Block step(const Sweep &sweep, const TileExchange &exchange, const Point &cell) const {
    VarMap<Expr> values;
    for (const auto &[place, variable] : sweep.taps) {
      const auto &[field, tap] = place;
      values[variable] = tap == Lattice::Tap{} ? held(field, cell) : exchange.valueOf(field, cell, tap);
    }
    Block body = sweep.body;
    editEachStmt(body, [&](Stmt &stmt) {
      if (const auto *assign = stmt.as<Assign>(); assign && values.contains(assign->variable))
        stmt.node = Store{values.at(assign->variable), assign->value};
    });
    substitute(body, values);
    const VarSet used = mentionedIn(body);
    for (size_t axis = lattice_.rank; axis-- > 0;)
      if (used.contains(sweep.index.at(axis)))
        body.insert(body.begin(), Stmt{Declare{sweep.index.at(axis), positionOf(cell, axis)}});
    return body;
  }

  /// Of the longer arm of each branch.
  static int64_t instructionsIn(const Block &block) {
    constexpr int kOfSlowOperation = 12;
    int64_t count = 0;
    for (const Stmt &stmt : block) {
      for (const Expr &value : expressionsOf(stmt))
        forEachNode(value, [&](const Expr &node) {
          const bool isSlow = node->op == Op::Div || node->op == Op::Call;
          count += node->operands.empty() ? 0 : (isSlow ? kOfSlowOperation : 1) * (node->type == Type::F64 ? 2 : 1);
        });
      int64_t inner = 0;
      for (const Block *arm : blocksOf(stmt)) inner = std::max(inner, instructionsIn(*arm));
      count += inner * (stmt.as<For>() ? tripsOf(*stmt.as<For>()).value_or(1) : 1);
    }
    return count;
  }

  Program &work_;
  const Lattice &lattice_;
  const TileShape &shape_;
  const PassVariables &pass_;
  Patch own_;
  TileKernel result_;
  Block prologue_;
  /// One for each field, and one for each sweep.
  std::vector<Var> cells_;
  std::vector<TileExchange> exchanges_;
  std::vector<std::pair<Box, Var>> masks_;
  Var rank_, shared_, flipped_ = makeLocal("flipped", Type::I32);
  /// Along each axis: how many of the tile's cells are its own, and the thread's place among those. Then its first
  /// cell, before and after any wrap.
  std::array<Var, Lattice::kAxes> owned_, places_, unwrapped_, origins_;
  Point scratchStrides_;
  Polynomial stretch_;
  std::map<size_t, int> stretchesBefore_;
  int64_t halfBytes_ = 0;
  /// Whether a cycle has an odd number of exchanges, and how many of them are written.
  bool flips_ = false;
  int exchanged_ = 0;
};

} // namespace

TileKernel makeTileKernel(Program &work, const Lattice &lattice, const TileShape &shape, const PassVariables &pass) {
  return TileWriter(work, lattice, shape, pass).write();
}

} // namespace warpsmith::rewrite
