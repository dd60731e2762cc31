#include "rewriters/passes/nest/product_kernel.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/promote.h"
#include "rewriters/passes/nest/split_border.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kShortestSide = 16;
/// What a thread needs beside its sums, and what a multiprocessor has and runs on any chip.
constexpr int kOtherRegisters = 64, kRegisters = 1 << 16, kResidentThreads = 1024;

bool requireSizes(LaunchPlan &plan, const MatrixProduct &product) {
  const char *purpose = "the matrices fill a tile, and an int counts their sides";
  for (const MatrixProduct::Indices *indices :
       {&product.rows.own, &product.columns.own, &product.depth, &product.batch}) {
    Polynomial all = 1;
    for (const auto &[variable, begin, count] : *indices) {
      all = all * count;
      for (const Polynomial &slack :
           {begin + kLongestAxis, count - 1, kLongestAxis - begin - count, kLongestAxis - all})
        if (!plan.requireNonNegative(slack, purpose)) return false;
    }
    if (indices != &product.batch && !plan.requireNonNegative(all - kShortestSide, purpose)) return false;
  }
  return true;
}

/// The constant from which every sum starts, or null.
Expr commonStart(const MatrixProduct &product) {
  for (const Stmt &stmt : product.before)
    if (const auto *declare = stmt.as<Declare>(); declare && declare->variable == product.sum && declare->value)
      if (declare->value->op == Op::Constant && !changedIn(product.before).contains(product.sum)) return declare->value;
  return nullptr;
}

Var makeSums(const MatrixProduct &product, const ProductShape &shape) {
  const Type type = shape.isForTensorCores && isInteger(product.sum->type) ? Type::I32 : product.sum->type;
  const int count = shape.rows.points * shape.columns.points;
  const Expr start = commonStart(product);
  return makeVariable({.name = "sums",
                       .type = type,
                       .storage = Storage::Private,
                       .count = count,
                       .initial = std::vector(count, start ? cast(type, start)->value : Scalar{type, 0})});
}

Staging stagingOf(bool isRows, const MatrixProduct &product, const ProductShape &shape, Var origin, Var rank) {
  const bool decides = isRows ? !product.rows.conditions.empty() && product.columns.conditions.empty()
                              : !product.columns.conditions.empty();
  return {.isRows = isRows,
          .origin = std::move(origin),
          .extent = (isRows ? shape.rows : shape.columns).perBlock(),
          .depth = shape.depth,
          .threads = shape.threads(),
          .rank = std::move(rank),
          .isForTensorCores = shape.isForTensorCores,
          .marksGaps = decides && !shape.isForTensorCores && product.sum->type == Type::F32};
}

Var makeInt(const char *name) { return makeLocal(name, Type::I32); }

} // namespace

ProductKernel::ProductKernel(Program &program, const MatrixProduct &product, const ProductShape &shape)
    : product_(product), shape_(shape), rank_(makeInt("rank")),
      down_{makeInt("block_row"), makeInt("warp_row"), makeInt("lane_down")},
      across_{makeInt("block_column"), makeInt("warp_column"), makeInt("lane_across")},
      depth_(program.plan, product.depth, "terms"), batch_(program.plan, product.batch, "batch"),
      rows_(program, product, stagingOf(true, product, shape, down_.block, rank_),
            {program.plan, product.rows.own, "rows"}, depth_),
      columns_(program, product, stagingOf(false, product, shape, across_.block, rank_),
               {program.plan, product.columns.own, "columns"}, depth_),
      sums_(makeSums(product, shape)), program_(program) {}

std::optional<std::string> ProductKernel::build() {
  if (rows_.sharedBytes() + columns_.sharedBytes() > program_.target.largestShared)
    return "a block's tiles are too large for shared memory";
  if (!rows_.fitsBlock() || !columns_.fitsBlock()) return "a block's threads cannot share out its tiles";
  const auto blocksFor = [&](const char *name, const MatrixProduct::Indices &indices, int each) {
    return program_.plan.define(name, hostExpr(countOf(indices) + each - 1) / each);
  };
  const std::array grid{blocksFor("blocks_x", product_.columns.own, shape_.columns.perBlock()),
                        blocksFor("blocks_y", product_.rows.own, shape_.rows.perBlock()), countOf(product_.batch)};
  for (const Polynomial &side : {grid[1], grid[2]})
    if (!program_.plan.requireNonNegative(program_.target.longestGridSide - side, "CUDA accepts the new grid"))
      return "it needs a larger grid than CUDA allows";

  const Var &sum = product_.sum;
  const auto start = [&](const Expr &held) { return Block{Stmt{Store{held, cast(held->type, ir::ref(sum))}}}; };
  const auto finish = [&](const Expr &held) {
    Block rest{Stmt{Assign{sum, cast(sum->type, held)}, product_.location}};
    append(rest, product_.after);
    return rest;
  };
  Block code = positions();
  for (const Block &part : {rows_.declarations(),
                            columns_.declarations(),
                            rows_.fetch(asInt(0), asInt(0)),
                            columns_.fetch(asInt(0), asInt(0)),
                            {Stmt{Declare{sums_, nullptr}}},
                            commonStart(product_) ? Block() : forEachPoint(start),
                            {trips()},
                            forEachPoint(finish)})
    append(code, part);
  program_.nest.body = duplicate(code);

  const Expr one = integer(Type::U32, 1);
  const int threads = shape_.threads();
  const int registers = static_cast<int>(sums_->count) * sizeOf(sums_->type) / 4 + kOtherRegisters;
  const int blocks = std::min(kRegisters / registers, kResidentThreads) / threads;
  program_.nest.geometry = {
      .grid = {hostExpr(grid[0]), hostExpr(grid[1]), hostExpr(grid[2])},
      .block = {integer(Type::U32, threads), one, one},
      .size = hostExpr(countOf(product_.rows.own) * countOf(product_.columns.own) * countOf(product_.batch)),
      .maxThreadsPerBlock = threads,
      .residentBlocks = blocks > 1 ? blocks : 0};
  if (rows_.isWide() || columns_.isWide())
    program_.log.note(Rewrite::Vectorize, concat(std::max(rows_.bytesPerLoad(), columns_.bytesPerLoad()), " bytes"));
  if (rows_.isPlainCopy() || columns_.isPlainCopy()) program_.log.report(Finding::PlainCopies);
  if (rows_.isAsynchronous() || columns_.isAsynchronous())
    program_.log.note(Rewrite::Prefetch, "asynchronous");
  else if (program_.schedule.has(Rewrite::Prefetch))
    program_.log.decline(Rewrite::Prefetch, "no operand of the product goes to its tile unchanged, in wide pieces",
                         product_.location);
  return std::nullopt;
}

Expr ProductKernel::positionOf(const Expr &point, const ProductShape::Side &side, const Place &place) {
  return place.warp + place.lane * side.run + point / side.run * (side.lanes * side.run) + point % side.run;
}

Block ProductKernel::positions() const {
  const auto block = [](int dimension) { return cast(Type::I32, builtin(Op::BlockIdx, dimension)); };
  const auto &[rows, columns] = std::tie(shape_.rows, shape_.columns);
  const Expr warp = rank_ / kWarpSize;
  Block code{Stmt{Declare{rank_, cast(Type::I32, builtin(Op::ThreadIdx, 0))}},
             Stmt{Declare{down_.block, block(1) * rows.perBlock()}},
             Stmt{Declare{down_.warp, warp / columns.warps * rows.perWarp()}},
             Stmt{Declare{down_.lane, rank_ % kWarpSize / columns.lanes}},
             Stmt{Declare{across_.block, block(0) * columns.perBlock()}},
             Stmt{Declare{across_.warp, warp % columns.warps * columns.perWarp()}},
             Stmt{Declare{across_.lane, rank_ % columns.lanes}}};
  append(code, batch_.declareAt(block(2)));
  return code;
}

/// Trips use two copies of the tiles in turn, so that one barrier a trip is enough.
Stmt ProductKernel::trips() const {
  const Var first = makeInt("first"), copy = makeInt("copy");
  const Expr next = first + shape_.depth;
  Block body{Stmt{Declare{copy, first / shape_.depth & 1}}}, ahead;
  for (const ProductOperand *operand : {&rows_, &columns_}) {
    append(body, operand->commit(ir::ref(copy)));
    append(ahead, operand->fetch(next, asInt(1) - copy));
  }
  if (rows_.isAsynchronous() || columns_.isAsynchronous())
    body.push_back(
        Stmt{Effect{.kind = EffectKind::Opaque, .name = kAwaitCopies, .code = concat("$w::", kAwaitCopies, "();")}});
  append(body, {barrier(), Stmt{If{lt(next, depth_.count()), std::move(ahead), {}}}});
  append(body, multiply(ir::ref(copy)));
  return {For{first, asInt(0), depth_.count(), asInt(shape_.depth), std::move(body), Unrolling::Never}};
}

Block ProductKernel::forEachPoint(const std::function<Block(const Expr &)> &rest) const {
  const auto along = [&](const char *name, const Var &point, const ProductShape::Side &side, const Place &place,
                         const FlatIndex &index, Block inner) {
    const Var position = makeInt(name);
    Block code = index.declareAt(ir::ref(position));
    append(code, std::move(inner));
    return Block{Stmt{countedLoop(point, side.points,
                                  {Stmt{Declare{position, place.block + positionOf(ir::ref(point), side, place)}},
                                   Stmt{If{lt(position, index.count()), std::move(code), {}}}})}};
  };
  const Var down = makeInt("down"), across = makeInt("across");
  const auto eachRow = [&](Block inner) {
    return along("row", down, shape_.rows, down_, rows_.own(), std::move(inner));
  };
  const auto eachColumn = [&](Block inner) {
    return along("column", across, shape_.columns, across_, columns_.own(), std::move(inner));
  };
  Block point = product_.before;
  append(point, rest(sumAt(ir::ref(down), ir::ref(across))));
  // The side whose indices take more divisions is the outer one.
  const bool startsWithColumns = product_.columns.own.size() > product_.rows.own.size();
  return duplicate(startsWithColumns ? eachColumn(eachRow(point)) : eachRow(eachColumn(point)));
}

std::variant<MatrixProduct, Reason> findWholeProduct(Program &program) {
  makeIndicesExact(program);
  if (program.schedule.has(Rewrite::Promote)) promote(program);
  auto found = asMatrixProduct(program);
  if (const auto *product = std::get_if<MatrixProduct>(&found); product && !requireSizes(program.plan, *product))
    return Reason{concat("a side of the matrices is shorter than ", kShortestSide, ", or longer than an int counts"),
                  product->location};
  return found;
}

int powerOfTwoFor(int value, int least, int most) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(value, least, most))));
}

} // namespace warpsmith::rewrite
