#include "rewriters/loops/tile_kernel.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/product_operand.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using Box = Lattice::Box;
using Field = Lattice::Field;
using Sweep = Lattice::Sweep;

/// What a multiprocessor does in a clock, and the clocks that it waits at a barrier and for memory.
constexpr int kInstructionsPerClock = 100, kSharedBytesPerClock = 128, kGlobalBytesPerClock = 20;
constexpr int kBarrierClocks = 60, kMemoryClocks = 1500;

Expr asIntExpr(const Polynomial &value) { return cast(Type::I32, Facts({}, {}).toExpr(value)); }

class TileWriter {
public:
  TileWriter(Program &work, const Lattice &lattice, const TileShape &shape, const PassVariables &pass)
      : work_(work), lattice_(lattice), shape_(shape), pass_(pass), threads_(shape.threads[0] * shape.threads[1]) {
    for (const Field &field : lattice.fields) {
      Variable array = *makeRegisters(field.buffer->name + "_cells", field.type, shape.rows);
      array.initial.assign(shape.rows, Scalar{field.type, 0});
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
    for (const Sweep &sweep : lattice_.sweeps) append(cycle, run(sweep));
    if (exchanges_ % 2 == 1) cycle.push_back(Stmt{Assign{flipped_, flipped_ ^ 1}});
    const Stmt stores{If{isGiven(pass_.to), storeTile(true), storeTile(false)}};
    result_.body = prologue_;
    if (exchanges_ % 2 == 1) result_.body.push_back(Stmt{Declare{flipped_, asInt(0)}});
    append(result_.body,
           {loads, Stmt{For{pass_.cycle, asInt(0), ir::ref(pass_.cycles), asInt(1), cycle, Unrolling::Never}},
            Stmt{If{both(ge(places_[0], 0), lt(places_[0], owned_[0])), {stores}, {}}}});
    return result_;
  }

private:
  /// The rows of a field's registers that other threads read: the first `top` and the last `bottom`, or all.
  struct Published {
    int top = 0, bottom = 0;
    int64_t offset = 0;
  };
  /// The rows of a column that a sweep's taps reach, counted from a thread's first.
  struct Window {
    int before = 0, after = 0;
  };

  static Expr isGiven(const Var &buffer) { return ne(buffer, 0); }

  /// By field, and by the distance along a row. A field that is read in its own cell alone has none.
  static std::map<std::pair<size_t, int>, Window> windowsOf(const Sweep &sweep) {
    std::map<std::pair<size_t, int>, Window> windows;
    for (const auto &[place, variable] : sweep.taps) {
      const auto &[field, tap] = place;
      if (tap == Lattice::Tap{}) continue;
      Window &window = windows[{field, tap[0]}];
      window = {std::max(window.before, -tap[1]), std::max(window.after, tap[1])};
    }
    return windows;
  }

  /// A neighbour of a thread at the block's edge lies in the padding, or is the wrong one. Its cell is spoilt anyway.
  std::map<size_t, Published> publishedBy(const Sweep &sweep, int64_t &bytes) const {
    std::map<size_t, Published> all;
    for (const auto &[column, window] : windowsOf(sweep)) {
      if (std::max(window.before, window.after) > shape_.rows) throw Refusal("the tile does not suit its reach");
      Published &own = all[column.first];
      own.top = std::max(own.top, column.second != 0 ? shape_.rows : window.after);
      own.bottom = std::max(own.bottom, window.before);
    }
    const int64_t padding = int64_t{8} * (shape_.threads[1] > 1 || !lattice_.isLine ? shape_.threads[0] + 4 : 4);
    bytes = padding;
    for (auto &[field, own] : all) {
      if (own.top + own.bottom >= shape_.rows) own = {shape_.rows, 0};
      own.offset = std::exchange(bytes, bytes + int64_t{own.top + own.bottom} * threads_ * sizeOf(cells_[field]->type));
    }
    bytes += padding;
    return all;
  }

  void layOutShared() {
    for (const Sweep &sweep : lattice_.sweeps) {
      int64_t bytes = 0;
      if (!publishedBy(sweep, bytes).empty()) halfBytes_ = std::max(halfBytes_, bytes);
    }
    // Exchanges take the halves in turn, so that one barrier serves each.
    result_.sharedBytes = 2 * halfBytes_;
    shared_ = makeVariable({.name = "exchange", .type = lattice_.fields[0].type, .storage = Storage::Shared});
    exchanges_ = static_cast<int>(
        std::ranges::count_if(lattice_.sweeps, [](const Sweep &sweep) { return !windowsOf(sweep).empty(); }));
  }

  /// Each live field has a plane of its own there, the widest first.
  void layOutScratch() {
    const Box &box = lattice_.box;
    scratchPitch_ = work_.plan.define("scratch_pitch", hostExpr(box.end[0] - box.begin[0] + 31) / 32 * 32);
    plane_ = work_.plan.define("scratch_plane", hostExpr(scratchPitch_ * (box.end[1] - box.begin[1])));
    int bytes = 0;
    for (const int size : {8, 4, 2, 1})
      for (size_t field = 0; field < cells_.size(); ++field)
        if (lattice_.fields[field].isLive && sizeOf(cells_[field]->type) == size)
          planesBefore_[field] = std::exchange(bytes, bytes + size) / size;
    result_.scratchBytes = plane_ * bytes;
    result_.transferCost = kMemoryClocks + 2 * bytes * threads_ * shape_.rows / kGlobalBytesPerClock;
  }

  Var declare(const std::string &name, const Expr &value) {
    Var variable = makeLocal(name, value->type);
    prologue_.push_back(Stmt{Declare{variable, value}});
    return variable;
  }

  Expr extentOf(size_t axis) const { return asIntExpr(lattice_.box.end.at(axis) - lattice_.box.begin.at(axis)); }

  void placeThread() {
    const auto threadAt = [](int axis) { return cast(Type::I32, builtin(Op::ThreadIdx, axis)); };
    rank_ = declare("rank", threadAt(1) * shape_.threads[0] + threadAt(0));
    for (int axis = 0; axis < 2; ++axis) {
      const std::string name(1, "xy"[axis]);
      const auto [before, after] = lattice_.margins.at(axis);
      const Polynomial cycles = Polynomial::of(pass_.cycles), &begin = lattice_.box.begin.at(axis);
      owned_.at(axis) = declare("owned_" + name, asSmall(shape_.cells(axis) - cycles * (before + after)));
      const Expr first = axis == 0 ? threadAt(0) : threadAt(1) * shape_.rows;
      places_.at(axis) = declare("place_" + name, before == 0 ? first : first - asSmall(cycles * before));
      const Expr far = cast(Type::I32, builtin(Op::BlockIdx, axis)) * owned_.at(axis) + places_.at(axis);
      const auto fromBegin = [&](const Expr &value) { return begin == 0 ? value : value + asIntExpr(begin); };
      origins_.at(axis) = unwrapped_.at(axis) = declare("first_" + name, fromBegin(far));
      if (!lattice_.wraps.at(axis)) continue;
      const Var rest = declare("rest_" + name, far % extentOf(axis));
      origins_.at(axis) =
          declare("wrapped_" + name, fromBegin(select(lt(rest, 0), rest + extentOf(axis), ir::ref(rest))));
    }
    if (lattice_.wraps[1] && !work_.plan.requireNonNegative(lattice_.box.end[1] - lattice_.box.begin[1] - shape_.rows,
                                                            "the grid has as many rows as a thread"))
      throw Refusal("the grid has fewer rows than a thread");
  }

  Expr rowAt(const Var &row) const {
    const Expr y = origins_[1] + row;
    return lattice_.wraps[1] ? select(lt(y, asIntExpr(lattice_.box.end[1])), y, y - extentOf(1)) : y;
  }

  /// A bit for each of the thread's rows whose cell lies in the box; null if all do in every thread.
  Var maskOf(const Box &box) {
    if (const auto known = std::ranges::find(masks_, box, &decltype(masks_)::value_type::first); known != masks_.end())
      return known->second;
    const Var row = makeLocal("row", Type::I32);
    Expr test;
    for (size_t axis = 0; axis < (lattice_.isLine ? 1 : 2); ++axis) {
      const Polynomial &begin = box.begin.at(axis), &end = box.end.at(axis);
      if (lattice_.wraps.at(axis) && begin == lattice_.box.begin.at(axis) && end == lattice_.box.end.at(axis)) continue;
      const Expr position = axis == 0 ? ir::ref(origins_[0]) : rowAt(row);
      const Expr inside = both(ge(position, asIntExpr(begin)), lt(position, asIntExpr(end)));
      test = test ? both(test, inside) : inside;
    }
    const Var mask = test ? declare("inside", integer(Type::U32, 0)) : nullptr;
    if (mask) prologue_.push_back(eachRow(row, {Stmt{Assign{mask, mask | cast(Type::U32, test) << row}}}));
    return masks_.emplace_back(box, mask).second;
  }

  Stmt eachRow(const Var &row, Block body) const { return Stmt{countedLoop(row, shape_.rows, std::move(body))}; }
  static Expr hasBit(const Var &mask, const Var &row) { return ne(mask >> row & 1, 0); }

  static Expr inBuffer(const Field &field, const Var &x, const Var &y) {
    const Polynomial bytes = field.offsetOf(Polynomial::of(x), Polynomial::of(y));
    const int unit = bytes.content() % sizeOf(field.type) == 0 ? sizeOf(field.type) : 1;
    return load(field.type, field.buffer, Facts::toWideExpr(bytes.quotient(unit)), unit);
  }

  Expr inScratch(const Var &scratch, size_t field, const Var &x, const Var &y) const {
    const Type type = cells_[field]->type;
    const Polynomial index = plane_ * planesBefore_.at(field) +
                             (Polynomial::of(y) - lattice_.box.begin[1]) * scratchPitch_ + Polynomial::of(x) -
                             lattice_.box.begin[0];
    return load(type, scratch, Facts::toWideExpr(index), sizeOf(type));
  }

  Block loadTile(bool isInScratch) {
    const Var row = makeLocal("row", Type::I32), y = makeLocal("y", Type::I32), &x = origins_[0];
    Block code{Stmt{Declare{y, rowAt(row)}}};
    for (size_t number = 0; number < cells_.size(); ++number) {
      const Field &field = lattice_.fields[number];
      if (!field.isLive) continue;
      const auto from = [&](const Expr &place) {
        return Block{Stmt{Store{itemOf(cells_[number], ir::ref(row)), place}}};
      };
      const Expr home = inBuffer(field, x, y);
      Block beyond;
      if (field.hull) {
        const Expr offset = Facts::toWideExpr(field.offsetOf(Polynomial::of(x), Polynomial::of(y)));
        beyond = {Stmt{If{
            both(ge(offset, hostExpr(field.hull->first)), le(offset, hostExpr(field.hull->second))), from(home), {}}}};
      }
      const Block own = from(isInScratch ? inScratch(pass_.from, number, x, y) : home);
      const Var mask = maskOf(field.written);
      append(code, !mask ? own : field.hull && !isInScratch ? beyond : Block{Stmt{If{hasBit(mask, row), own, beyond}}});
    }
    return {eachRow(row, std::move(code))};
  }

  Block storeTile(bool isToScratch) {
    const Var row = makeLocal("row", Type::I32), y = makeLocal("y", Type::I32), &x = unwrapped_[0];
    Block live, dead;
    for (size_t number = 0; number < cells_.size(); ++number) {
      const Field &field = lattice_.fields[number];
      if (isToScratch && !field.isLive) continue;
      const Stmt store{Store{isToScratch ? inScratch(pass_.to, number, x, y) : inBuffer(field, x, y),
                             itemOf(cells_[number], ir::ref(row))}};
      const Var mask = field.written == lattice_.box ? nullptr : maskOf(field.written);
      (field.isLive ? live : dead).push_back(mask ? Stmt{If{hasBit(mask, row), {store}, {}}} : store);
    }
    if (!dead.empty()) live.push_back(Stmt{If{ne(pass_.isLast, 0), dead, {}}});
    const Expr place = places_[1] + row;
    const Expr isOwned = both(both(ge(place, 0), lt(place, owned_[1])),
                              both(lt(x, asIntExpr(lattice_.box.end[0])), lt(y, asIntExpr(lattice_.box.end[1]))));
    return {eachRow(row, {Stmt{Declare{y, unwrapped_[1] + row}}, Stmt{If{isOwned, live, {}}}})};
  }

  /// Gives the sweep's taps their values, as the cells are before it.
  Block exchange(const Sweep &sweep, const Var &row, VarMap<Expr> &values) {
    int64_t bytes = 0;
    const std::map<size_t, Published> published = publishedBy(sweep, bytes);
    if (published.empty()) return {};
    const int turn = exchanged_++ % 2, rows = shape_.rows;
    const Expr half = exchanges_ % 2 == 0 ? asInt(turn) : turn == 0 ? ir::ref(flipped_) : flipped_ ^ 1;
    // Runs `code` for the rows from `first` on, with each one's cell in the memory of the thread at `distance`.
    const auto each = [&](size_t field, int first, int count, int distance,
                          const std::function<Stmt(Polynomial, Expr)> &code) {
      const Published &own = published.at(field);
      const Type type = cells_[field]->type;
      const Var at = makeLocal("row", Type::I32);
      const Polynomial slot = Polynomial::of(at) + (first < own.top ? first : first - rows + own.top + own.bottom);
      const Polynomial start = integerValue(half) ? Polynomial(*integerValue(half)) : Polynomial::of(half);
      const Polynomial index = start * (halfBytes_ / sizeOf(type)) + slot * threads_ + Polynomial::of(rank_) +
                               (own.offset / sizeOf(type) + distance);
      result_.cycleCost += count * threads_ * std::max(sizeOf(type), 4) / kSharedBytesPerClock;
      const Expr cell = load(type, shared_, asSmall(index), sizeOf(type));
      return count == 0 ? Block() : Block{Stmt{countedLoop(at, count, {code(Polynomial::of(at), cell)})}};
    };
    Block code;
    for (const auto &[field, own] : published)
      for (const auto &[first, count] : {std::pair(0, own.top), {rows - own.bottom, own.bottom}})
        append(code, each(field, first, count, 0, [&](const Polynomial &at, const Expr &cell) {
                 return Stmt{Store{cell, itemOf(cells_[field], asSmall(at + first))}};
               }));
    code.push_back(barrier());
    result_.cycleCost += kBarrierClocks;
    for (const auto &[column, window] : windowsOf(sweep)) {
      const auto [field, across] = column;
      const Var array = makeRegisters(lattice_.fields[field].buffer->name + "_near", cells_[field]->type,
                                      window.before + rows + window.after);
      const auto into = [&](int start) {
        return [&, start](const Polynomial &at, const Expr &cell) {
          return Stmt{Store{itemOf(array, asSmall(at + start)), cell}};
        };
      };
      code.push_back(Stmt{Declare{array, nullptr}});
      append(code, each(field, rows - window.before, window.before, across - shape_.threads[0], into(0)));
      const Var at = makeLocal("row", Type::I32);
      append(code,
             across != 0
                 ? each(field, 0, rows, across, into(window.before))
                 : Block{eachRow(at, {into(window.before)(Polynomial::of(at), itemOf(cells_[field], ir::ref(at)))})});
      append(code, each(field, 0, window.after, across + shape_.threads[0], into(window.before + rows)));
      for (const auto &[place, variable] : sweep.taps)
        if (place.first == field && place.second[0] == across && place.second != Lattice::Tap{})
          values[variable] = itemOf(array, asSmall(Polynomial::of(row) + (window.before + place.second[1])));
    }
    return code;
  }

  /// For sums of counters and ranks, which an int holds.
  static Expr asSmall(const Polynomial &value) {
    Expr sum;
    for (const bool isAdded : {true, false}) {
      for (const auto &[atoms, factor] : value.terms()) {
        if ((factor > 0) != isAdded) continue;
        const int64_t size = std::abs(factor);
        const Expr term = atoms.empty() ? asInt(size) : size == 1 ? atoms[0] : atoms[0] * size;
        sum = !isAdded ? sum - term : sum ? sum + term : term;
      }
    }
    return sum;
  }

  Block run(const Sweep &sweep) {
    const Var row = makeLocal("row", Type::I32);
    VarMap<Expr> values;
    Block code = exchange(sweep, row, values), body = sweep.body;
    for (const auto &[place, variable] : sweep.taps)
      values.try_emplace(variable, itemOf(cells_[place.first], ir::ref(row)));
    editEachStmt(body, [&](Stmt &stmt) {
      if (const auto *assign = stmt.as<Assign>(); assign && values.contains(assign->variable))
        stmt.node = Store{values.at(assign->variable), assign->value};
    });
    substitute(body, values);
    const VarSet used = mentionedIn(body);
    if (used.contains(sweep.index[1])) body.insert(body.begin(), Stmt{Declare{sweep.index[1], rowAt(row)}});
    if (used.contains(sweep.index[0])) body.insert(body.begin(), Stmt{Declare{sweep.index[0], ir::ref(origins_[0])}});
    const Var mask = maskOf(sweep.box);
    const Stmt rows = eachRow(row, mask ? Block{Stmt{If{hasBit(mask, row), body, {}}}} : body);
    if (sweep.isPoint) return {mask ? Stmt{If{ne(mask, 0), {rows}, {}}} : rows};
    result_.cycleCost += static_cast<int>(instructionsIn(sweep.body) * threads_ * shape_.rows / kInstructionsPerClock);
    code.push_back(rows);
    return code;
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
  int threads_;
  TileKernel result_;
  Block prologue_;
  /// One for each field.
  std::vector<Var> cells_;
  std::vector<std::pair<Box, Var>> masks_;
  Var rank_, shared_, flipped_ = makeLocal("flipped", Type::I32);
  /// Along each axis: how many of the tile's cells are its own, and the thread's place among those. Then its first
  /// cell, before and after any wrap.
  std::array<Var, 2> owned_, places_, unwrapped_, origins_;
  Polynomial scratchPitch_, plane_;
  std::map<size_t, int> planesBefore_;
  int64_t halfBytes_ = 0;
  int exchanges_ = 0, exchanged_ = 0;
};

} // namespace

TileKernel makeTileKernel(Program &work, const Lattice &lattice, const TileShape &shape, const PassVariables &pass) {
  return TileWriter(work, lattice, shape, pass).write();
}

} // namespace warpsmith::rewrite
