#include "rewriters/passes/block/shared_tile.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/block/alignment.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kBankBytes = 4;
/// What a thread may hold of the next tile while it works on this one.
constexpr int64_t kMostFetchedElements = 96;

int64_t roundedUp(int64_t value, int64_t step) { return (value + step - 1) / step * step; }

} // namespace

SharedTile::SharedTile(const Program &program, Footprint footprint)
    : axes_(program.nest.axes), threads_(threadsPerBlock(program)), footprint_(std::move(footprint)),
      size_(sizeOf(footprint_.window.type)), first_(footprint_.bounds.low) {}

std::optional<SharedTile> SharedTile::allocate(Program &program, const Footprint &footprint, int copies) {
  Program trial = program;
  SharedTile tile(program, footprint);
  if (program.schedule.has(Rewrite::Vectorize)) tile.chooseChunks(trial);
  tile.layOut();
  const Type type = footprint.window.type;
  tile.shared_ = allocateShared(trial, footprint.buffer->name + "_shared", type, tile.pitches_.back() * copies,
                                program.target.largestShared);
  const int64_t share = tile.turns() * tile.chunk_;
  if (!tile.shared_ || share > kMostFetchedElements) return std::nullopt;
  tile.registers_ = makeVariable({.name = footprint.buffer->name + "_next",
                                  .type = type,
                                  .storage = Storage::Private,
                                  .count = share,
                                  .initial = std::vector(share, Scalar{type, 0})});
  program.plan = trial.plan;
  program.nest.axes = trial.nest.axes;
  program.nest.settledPhases = trial.nest.settledPhases;
  program.nest.sharedBytes = trial.nest.sharedBytes;
  return tile;
}

void SharedTile::chooseChunks(Program &program) {
  const int64_t rowBytes = (footprint_.bounds.high[0] - first_[0] + 1) * size_;
  const auto widest = static_cast<int>(std::min<uint64_t>(std::bit_floor<uint64_t>(rowBytes), kWidestAccess));
  const Alignment alignment = align(program, footprint_.buffer, footprint_.window, widest);
  const int chunk = alignment.width / size_;
  const auto intoChunk = [&](int64_t column) { return ((column + alignment.residue / size_) % chunk + chunk) % chunk; };
  int64_t before = 0, after = 0;
  for (const CellBox &box : footprint_.boxes) {
    before = std::max(before, intoChunk(box.low[0]));
    after = std::max(after, chunk - 1 - intoChunk(box.high[0]));
  }
  if (before > 0 || after > 0) {
    // Whole chunks reach past the row's ends, which is safe only where the border's points read further out.
    const auto alongRows = std::ranges::find(footprint_.sweeps, size_t{0}, &Sweep::level);
    if (alongRows == footprint_.sweeps.end()) return;
    Axis &axis = program.nest.axes[alongRows->axis];
    const int64_t perPoint = alongRows->cells / axis.tile;
    axis.marginBefore = std::max(axis.marginBefore, static_cast<int>(roundedUp(before, perPoint) / perPoint));
    axis.marginAfter = std::max(axis.marginAfter, static_cast<int>(roundedUp(after, perPoint) / perPoint));
  }
  chunk_ = chunk;
  first_[0] -= intoChunk(first_[0]);
}

void SharedTile::layOut() {
  for (size_t level = 0; level < first_.size(); ++level)
    extents_.push_back(footprint_.bounds.high[level] - first_[level] + 1);
  extents_[0] = roundedUp(extents_[0], chunk_);
  // The elements that a thread moves at once, which rows and padding must keep aligned.
  const CellBox &box = footprint_.boxes.front();
  const auto run = static_cast<int64_t>(std::bit_floor<uint64_t>(box.high[0] - box.low[0] + 1));
  const int64_t unit = std::max<int64_t>({std::min<int64_t>(run, kWidestAccess / size_), chunk_, kBankBytes / size_});
  const Sweep *sweep = footprint_.sweeps.empty() ? nullptr : &footprint_.sweeps.front();
  pitches_ = {1};
  for (size_t level = 0; level < extents_.size(); ++level) {
    int64_t span = extents_[level] * pitches_[level];
    if (sweep && sweep->level == level && std::ranges::count(footprint_.sweeps, level, &Sweep::level) == 1 &&
        sweep->cells * pitches_[level] % (2 * unit) == 0) {
      padding_ = unit;
      span += (extents_[level] - 1) / sweep->cells * padding_;
    }
    pitches_.push_back(roundedUp(span, unit));
  }
}

int64_t SharedTile::chunks() const {
  int64_t cells = 1;
  for (const int64_t extent : extents_) cells *= extent;
  return cells / chunk_;
}

int64_t SharedTile::turns() const { return roundedUp(chunks(), threads_) / threads_; }

Expr SharedTile::placeAt(const std::vector<Polynomial> &cell, const Polynomial &start, const Facts &known,
                         const Expr &copy) const {
  Polynomial index = start;
  for (size_t level = 0; level < cell.size(); ++level) index = index + cell[level] * pitches_[level];
  const auto times = [](const Expr &value, int64_t factor) { return value * factor; };
  Expr place = times(copy, pitches_.back()) + cast(Type::I32, known.toExpr(index));
  if (padding_ > 0) {
    const Sweep &sweep = footprint_.sweeps.front();
    const Expr parts = cast(Type::I32, known.toExpr(cell[sweep.level])) / sweep.cells;
    place = place + times(parts, padding_);
  }
  return load(shared_->type, shared_, place, size_);
}

Expr SharedTile::placeOf(size_t member, const Facts &known, const Expr &copy) const {
  std::vector<Polynomial> cell = footprint_.window.members[member].cell;
  for (size_t level = 0; level < cell.size(); ++level) cell[level] = cell[level] - first_[level];
  Polynomial start;
  for (const Sweep &sweep : footprint_.sweeps) {
    const int64_t padding = &sweep == &footprint_.sweeps.front() ? padding_ : 0;
    start = start + Polynomial::of(axes_[sweep.axis].team->rank) * (sweep.cells * pitches_[sweep.level] + padding);
  }
  return placeAt(cell, start, known, copy);
}

Stmt SharedTile::declareRegisters() const { return {Declare{registers_, nullptr}}; }

Stmt SharedTile::forEachChunk(Facts known, const ChunkCode &code) const {
  const Polynomial rank = rankInTeams(axes_);
  const Var turn = makeLocal("turn", Type::I32), number = makeLocal("chunk", Type::I32);
  For loop = countedLoop(turn, turns(), {});
  known.learn(Stmt{loop});
  known.learn(loop.body.emplace_back(Stmt{Declare{number, known.toExpr(rank + Polynomial::of(turn) * threads_)}}));

  std::vector<Polynomial> cell;
  int64_t below = 1;
  for (size_t level = 0; level < extents_.size(); ++level) {
    const int64_t step = level == 0 ? chunk_ : 1, count = extents_[level] / step;
    const Var coordinate = makeLocal(level == 0 ? "column" : level == 1 ? "row" : "plane", Type::I32);
    const Expr steps = number / below % count;
    known.learn(loop.body.emplace_back(Stmt{Declare{coordinate, steps * step}}));
    cell.push_back(count == 1 ? 0 : Polynomial::of(coordinate));
    below *= count;
  }
  const Expr registers = load(registers_->type, registers_, known.toExpr(Polynomial::of(turn) * chunk_), size_);
  loop.body.push_back(Stmt{If{lt(number, chunks()), code(cell, registers, known), {}}});
  return {std::move(loop)};
}

Stmt SharedTile::move(const Expr &memory, const Expr &registers, bool toMemory) const {
  if (chunk_ > 1) return {Transfer{memory, registers, chunk_, chunk_ * size_, toMemory, true}};
  return {toMemory ? Store{memory, registers} : Store{registers, memory}};
}

/// Whether the chunk meets a box, swept over just the threads that have a tile.
Expr SharedTile::isNeeded(const std::vector<Polynomial> &cell, const Facts &known) const {
  Expr inAny = boolean(false);
  for (const CellBox &box : footprint_.boxes) {
    Expr inside;
    for (size_t level = 0; level < cell.size(); ++level) {
      Polynomial last = box.high[level] - first_[level];
      for (const Sweep &sweep : footprint_.sweeps)
        if (sweep.level == level) last = last + (Polynomial::of(axes_[sweep.axis].team->active) - 1) * sweep.cells;
      const int64_t first = box.low[level] - first_[level] - (level == 0 ? chunk_ - 1 : 0);
      const Expr at = known.toExpr(cell[level]);
      inside = both(inside ? both(inside, ge(at, first)) : ge(at, first), le(at, known.toExpr(last)));
    }
    inAny = either(inAny, inside);
  }
  return inAny;
}

Stmt SharedTile::fetch(const Facts &known, const Var &counter, const Polynomial &trip) const {
  return forEachChunk(known, [&](std::vector<Polynomial> cell, const Expr &registers, const Facts &inLoop) -> Block {
    const Expr needed = isNeeded(cell, inLoop);
    for (size_t level = 0; level < cell.size(); ++level) cell[level] = cell[level] + first_[level];
    Polynomial offset = footprint_.window.offsetOf(cell);
    for (const Axis &axis : axes_)
      if (axis.team) offset = offset.replaced(ir::ref(axis.origin), Polynomial::of(axis.team->origin));
    if (counter) offset = offset.replaced(ir::ref(counter), trip);
    const Expr memory = loadAt(shared_->type, footprint_.buffer, offset, size_, inLoop);
    return {Stmt{If{needed, {move(memory, registers, false)}, {}}}};
  });
}

Stmt SharedTile::commit(const Facts &known, const Expr &copy) const {
  return forEachChunk(known, [&](const std::vector<Polynomial> &cell, const Expr &registers, const Facts &inLoop) {
    return Block{move(placeAt(cell, 0, inLoop, copy), registers, true)};
  });
}

std::string SharedTile::describe() const {
  std::vector<std::string> sides;
  for (const int64_t extent : extents_)
    if (extent > 1 || sides.empty()) sides.push_back(concat(extent));
  return concat(footprint_.buffer->name, " ", join(sides, "x"));
}

} // namespace warpsmith::rewrite
