#include "rewriters/passes/late/geometry.h"

#include "rewriters/passes/late/border_points.h"
#include "support/text.h"

#include "rewriters/passes/block/block_shape.h"
#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

Expr unsignedConstant(int64_t value) { return integer(Type::U32, value); }

Expr positionInGrid(const Expr &block, int dimension) {
  const Expr start = block * builtin(Op::BlockDim, dimension);
  return start + builtin(Op::ThreadIdx, dimension);
}

class NestLauncher {
public:
  explicit NestLauncher(Program &program) : program_(program) {}

  std::optional<Geometry> launch() {
    detachFromOriginalLaunch();
    for (const Axis &axis : program_.nest.axes)
      if (!cutIntoTiles(axis)) return std::nullopt;
    if (!assignDimensions()) return std::nullopt;
    chooseBlock();
    chooseRepeat();
    const bool hasBorder = std::ranges::any_of(boxes_, [](const BoxSide &side) { return side.hasBorder(); });
    Polynomial points = 1, inner = 1;
    for (const BoxSide &side : boxes_) {
      points = points * side.extent;
      inner = inner * side.innerExtent;
    }
    geometry_.size = hostExpr(points * program_.nest.workPerPoint);
    std::vector<Polynomial> grid = blocksFor();
    Block kernel = tileCode();
    if (hasBorder && !addBorder(program_.plan.define("border_points", hostExpr(points - inner)), grid, kernel))
      return std::nullopt;
    for (size_t dimension = 0; dimension < 3; ++dimension) {
      const Polynomial blocks = dimension < grid.size() ? grid[dimension] : 1;
      if (dimension > 0 &&
          !program_.plan.requireNonNegative(program_.target.longestGridSide - blocks, "CUDA accepts the new grid"))
        return std::nullopt;
      geometry_.grid.at(dimension) = hostExpr(blocks);
    }
    if (program_.schedule.smallestLaunch > 0) {
      // The sample won whatever its shape; these keep other launches from being worse off than with the original.
      const char *purpose = "most threads of the new launch have a whole tile";
      if (hasBorder) program_.plan.requireNonNegative(inner * 2 - points, purpose);
      if (grid.size() > 1) program_.plan.requireNonNegative(threads_[0] * 2 - program_.schedule.block[0], purpose);
    }
    program_.nest.body = std::move(program_.nest.prologue);
    append(program_.nest.body, std::move(kernel));
    append(program_.nest.body, std::move(program_.nest.epilogue));
    return geometry_;
  }

private:
  /// From here on BlockDim and GridDim are the new launch's, so the original's become arguments.
  void detachFromOriginalLaunch() {
    std::map<Expr, Expr, ByStructure> passed;
    const auto pass = [&](const Expr &node) {
      if (!isBuiltin(node->op)) return node;
      Expr &argument = passed[node];
      if (!argument) {
        const std::string name = concat(node->op == Op::BlockDim ? "block_" : "grid_", "xyz"[node->dimension]);
        argument = cast(Type::U32, ir::ref(program_.plan.name(name, node)));
      }
      return argument;
    };
    transform(program_.nest.body, pass);
    transform(*program_.nest.border, pass);
  }

  /// An int that the kernel can be given.
  Polynomial forKernel(const std::string &name, const Expr &value) {
    Polynomial defined = program_.plan.define(name, value);
    return std::ranges::any_of(defined.atoms(), [](const Expr &atom) { return isBuiltin(atom->op); })
               ? Polynomial::of(program_.plan.name(name, value))
               : defined;
  }

  bool cutIntoTiles(const Axis &axis) {
    const std::string &name = axis.index->name;
    const auto divided = [&](const Polynomial &value) {
      return axis.tile == 1 ? hostExpr(value) : hostExpr(value) / axis.tile;
    };
    const auto settled = [&](const std::string &suffix, const Expr &value) {
      const auto number = evaluate(value, [](const Expr &) { return std::nullopt; });
      return number ? Polynomial(number->bits) : forKernel(name + suffix, value);
    };
    Polynomial first = axis.interior.begin + axis.marginBefore, firstTile;
    if (axis.phase) {
      firstTile = settled("_first_tile", divided(first - *axis.phase + axis.tile - 1));
      first = firstTile * axis.tile + *axis.phase;
    }
    const Polynomial tiles = settled("_tiles", divided(axis.interior.end - axis.marginAfter - first));
    if (!program_.plan.requireNonNegative(tiles - 1, "there is a whole tile")) return false;
    if (!axis.phase) first = settled("_first", hostExpr(first));
    tiles_.push_back({first, firstTile, tiles});
    const bool isWhole = axis.tile == 1 && axis.marginBefore + axis.marginAfter == 0 &&
                         axis.interior.begin == axis.domain.begin && axis.interior.end == axis.domain.end;
    const Polynomial extent = isWhole ? tiles : settled("_extent", hostExpr(axis.domain.end - axis.domain.begin));
    boxes_.push_back({axis.index, isWhole ? first : settled("_begin", hostExpr(axis.domain.begin)), extent, first,
                      tiles * axis.tile});
    return true;
  }

  bool hasTeams() const { return program_.nest.hasFixedBlock() && !program_.nest.isSpread(); }

  /// Axes beyond the third share the grid's last dimension.
  bool assignDimensions() {
    for (size_t position = 0; position < tiles_.size(); ++position) {
      const bool isSingle = tiles_[position].count == 1 && (!dimensions_.empty() || position + 1 < tiles_.size());
      if (hasTeams() ? !program_.nest.axes[position].team : isSingle) continue;
      if (dimensions_.size() < 3) {
        dimensions_.emplace_back();
        threads_.emplace_back(1);
      }
      dimensions_.back().push_back(position);
      threads_.back() = threads_.back() * tiles_[position].count;
    }
    if (program_.nest.isSpread()) {
      threads_[0] = threads_[0] * program_.nest.lanesPerPoint();
      if (!program_.plan.requireNonNegative(kLongestAxis - threads_[0], "positions fit an int")) return false;
    }
    for (const Polynomial &threads : threads_) geometry_.threads.push_back(program_.plan.onSample(threads).value_or(1));
    return dimensions_.back().size() == 1 ||
           program_.plan.requireNonNegative(kLongestAxis - threads_.back(), "positions fit an int");
  }

  void chooseBlock() {
    std::array<int, 3> &block = program_.schedule.block;
    const std::array<uint32_t, 3> &before = program_.plan.sample.block;
    if (!program_.nest.hasFixedBlock()) block = fitBlock(program_, geometry_.threads);
    for (size_t dimension = 0; dimension < 3; ++dimension)
      geometry_.block.at(dimension) = unsignedConstant(block.at(dimension));
    geometry_.maxThreadsPerBlock =
        std::max(program_.nest.hasFixedBlock() ? 0 : kMostThreadsPerBlock, block[0] * block[1] * block[2]);
    if (!program_.schedule.has(Rewrite::BlockSize)) return;
    if (std::ranges::equal(block, before, [](int64_t a, int64_t b) { return a == b; }))
      return program_.log.decline(Rewrite::BlockSize, "the original's block shape is the one chosen");
    std::string shape = concat(block[0]);
    for (size_t dimension = 1; dimension < threads_.size(); ++dimension) shape += concat("x", block.at(dimension));
    program_.log.note(Rewrite::BlockSize, shape);
  }

  void chooseRepeat() {
    int &repeat = program_.schedule.repeat;
    if (program_.nest.prologue.empty() || program_.nest.hasFixedBlock()) repeat = 1;
    while (repeat > 1 && repeat * program_.schedule.block.at(threads_.size() - 1) > geometry_.threads.back())
      repeat /= 2;
  }

  int repeatAlong(size_t dimension) const { return dimension + 1 == threads_.size() ? program_.schedule.repeat : 1; }

  static Expr ceilingOf(const Polynomial &value, const Polynomial &divisor) {
    return divisor == 1 ? hostExpr(value) : hostExpr(value + divisor - 1) / hostExpr(divisor);
  }

  std::vector<Polynomial> blocksFor() {
    std::vector<Polynomial> grid;
    for (size_t dimension = 0; dimension < threads_.size(); ++dimension) {
      grid.push_back(program_.plan.define(
          concat("blocks_", "xyz"[dimension]),
          ceilingOf(threads_[dimension], program_.schedule.block.at(dimension) * repeatAlong(dimension))));
      program_.plan.know(grid.back() - 1);
    }
    return grid;
  }

  /// Written so that the compiler sees the origin's low bits.
  Expr originOf(size_t position, const Expr &tileNumber) const {
    const Axis &axis = program_.nest.axes[position];
    const Tiles &tiles = tiles_[position];
    const Expr step = axis.phase ? tileNumber + kernelInt(tiles.firstTile) : tileNumber;
    return step * axis.tile + kernelInt(axis.phase ? *axis.phase : tiles.first);
  }

  Block declareWarp() const {
    const auto part = [&](Op op) {
      return cast(Type::I32, binary(op, builtin(Op::ThreadIdx, 0), unsignedConstant(program_.nest.lanesPerPoint())));
    };
    return {Stmt{Declare{program_.nest.indexAt(Level::Warp), part(Op::Rem)}},
            Stmt{Declare{program_.nest.indexAt(Level::Block), part(Op::Div)}}};
  }

  Block declareTeam(int dimension) const {
    const size_t position = dimensions_[dimension].front();
    const Team &team = *program_.nest.axes[position].team;
    const Expr threads = integer(Type::I32, team.threads),
               first = cast(Type::I32, builtin(Op::BlockIdx, dimension)) * threads;
    return {Stmt{Declare{team.rank, cast(Type::I32, builtin(Op::ThreadIdx, dimension))}},
            Stmt{Declare{team.active, least(kernelInt(threads_[dimension]) - first, threads)}},
            Stmt{Declare{team.origin, originOf(position, first)}}};
  }

  Block tileCode() {
    Block code, tile;
    Expr inside;
    const Var turn = makeLocal("turn", Type::I32);
    std::vector<Expr> steps(tiles_.size(), integer(Type::I32, 0));
    for (size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
      const Var position = makeLocal(concat("tile_", "xyz"[dimension]), Type::I32);
      Expr block = builtin(Op::BlockIdx, static_cast<int>(dimension));
      if (const int repeat = repeatAlong(dimension); repeat > 1)
        block = block * unsignedConstant(repeat) + cast(Type::U32, ir::ref(turn));
      code.push_back(Stmt{Declare{position, cast(Type::I32, positionInGrid(block, static_cast<int>(dimension)))}});
      const Expr test = lt(position, kernelInt(threads_[dimension]));
      inside = inside ? both(inside, test) : test;
      Expr rest = ir::ref(position);
      if (dimension == 0 && program_.nest.isSpread()) {
        append(code, declareWarp());
        rest = rest / program_.nest.lanesPerPoint();
      }
      if (hasTeams()) append(code, declareTeam(static_cast<int>(dimension)));
      // What is known about an origin must also hold for the threads that only help.
      if (program_.nest.hasTile) rest = least(rest, kernelInt(threads_[dimension] - 1));
      for (const size_t axis : dimensions_[dimension]) {
        const Expr count = kernelInt(tiles_[axis].count);
        steps[axis] = axis == dimensions_[dimension].back() ? rest : rest % count;
        rest = rest / count;
      }
    }
    for (size_t position = 0; position < tiles_.size(); ++position)
      tile.push_back(Stmt{Declare{program_.nest.axes[position].origin, originOf(position, steps[position])}});
    for (const Axis &axis : program_.nest.axes) {
      if (!axis.band) continue;
      const Var &first = axis.team ? axis.team->origin : axis.origin;
      const Expr points = axis.team ? axis.team->active * axis.tile : integer(Type::I32, axis.tile);
      append(tile,
             {Stmt{Declare{axis.band->first, ir::ref(first)}}, Stmt{Declare{axis.band->last, first + points - 1}}});
    }
    append(tile, std::move(program_.nest.body));
    if (program_.nest.hasTile) code.push_back(Stmt{Declare{program_.nest.hasTile, inside}});
    append(code, program_.nest.hasTile ? std::move(tile) : Block{Stmt{If{inside, std::move(tile), {}}}});
    if (program_.schedule.repeat == 1) return code;
    return {Stmt{countedLoop(turn, program_.schedule.repeat, std::move(code), Unrolling::Never)}};
  }

  /// The border takes whole slices at the start of the grid's last dimension; they start first and so end in time.
  bool addBorder(const Polynomial &points, std::vector<Polynomial> &grid, Block &kernel) {
    const int last = static_cast<int>(grid.size()) - 1;
    const std::array<int, 3> &block = program_.schedule.block;
    Polynomial perSlice = block[0] * block[1] * block[2];
    for (int dimension = 0; dimension < last; ++dimension) perSlice = perSlice * grid[dimension];
    if (!program_.plan.requireNonNegative(kLongestAxis - points - perSlice, "positions fit an int")) return false;
    const Polynomial slices = program_.plan.define("border_slices", ceilingOf(points, perSlice));
    grid.back() = grid.back() + slices;

    const Expr slice = builtin(Op::BlockIdx, last), sliceCount = cast(Type::U32, kernelInt(slices));
    replace(kernel, slice, slice - sliceCount);
    Expr rank = slice;
    const auto descend = [&](Op size, Op index, int dimension) {
      rank = rank * builtin(size, dimension) + builtin(index, dimension);
    };
    for (int dimension = last; dimension-- > 0;) descend(Op::GridDim, Op::BlockIdx, dimension);
    for (int dimension = last + 1; dimension-- > 0;) descend(Op::BlockDim, Op::ThreadIdx, dimension);
    Block border = atBorderPoint(boxes_, cast(Type::I32, rank), kernelInt(points), *program_.nest.border);
    kernel = {Stmt{If{ge(slice, sliceCount), std::move(kernel), std::move(border)}}};
    return true;
  }

  struct Tiles {
    Polynomial first, firstTile, count;
  };

  Program &program_;
  Geometry geometry_;
  std::vector<Tiles> tiles_;
  std::vector<BoxSide> boxes_;
  /// For each dimension of the grid, the axes that it covers and its threads.
  std::vector<std::vector<size_t>> dimensions_;
  std::vector<Polynomial> threads_;
};

} // namespace

std::optional<Geometry> launchNest(Program &program) { return NestLauncher(program).launch(); }

Geometry launchAsBefore(Program &program) {
  Geometry geometry;
  Polynomial threads = 1, blocks = 1;
  for (int dimension = 0; dimension < 3; ++dimension) {
    threads = threads * Polynomial::of(geometry.block.at(dimension) = builtin(Op::BlockDim, dimension));
    blocks = blocks * Polynomial::of(geometry.grid.at(dimension) = builtin(Op::GridDim, dimension));
  }
  geometry.size = hostExpr(threads * blocks);
  geometry.maxThreadsPerBlock = static_cast<int>(program.plan.onSample(threads).value_or(0));
  program.plan.requireNonNegative(geometry.maxThreadsPerBlock - threads, "the kernel's registers suit the block");
  return geometry;
}

} // namespace warpsmith::rewrite
