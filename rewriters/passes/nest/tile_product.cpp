#include "rewriters/passes/nest/tile_product.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/product_kernel.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A warp then reads each operand's line without a bank conflict.
constexpr int kLanesDown = 4, kLanesAcross = 8;

ProductShape shapeFor(const Schedule &schedule, Type sum) {
  const int run = kWidestAccess / sizeOf(sum);
  return {.rows = {powerOfTwoFor(schedule.block[1], 1, 4), kLanesDown, powerOfTwoFor(schedule.tile[1], 4, 16), run},
          .columns = {powerOfTwoFor(schedule.block[0] / kWarpSize, 1, 4), kLanesAcross,
                      powerOfTwoFor(schedule.tile[0], 4, 16), run},
          .depth = powerOfTwoFor(schedule.unroll, 4, 32),
          .isForTensorCores = false};
}

std::optional<std::string> whyTypesForbid(const MatrixProduct &product) {
  const Type sum = product.sum->type;
  if (sizeOf(sum) < 4 || sizeOf(product.rows.widened->type) != sizeOf(sum))
    return "the sum and its factors are not all of 32 or of 64 bits";
  if (sum == Type::F64 && !(product.rows.conditions.empty() && product.columns.conditions.empty()))
    return "a sum of doubles leaves terms out";
  return std::nullopt;
}

class LaneKernel : public ProductKernel {
public:
  LaneKernel(Program &program, const MatrixProduct &product)
      : ProductKernel(program, product, shapeFor(program.schedule, product.sum->type)) {}

  void describeIn(Log &log) const {
    log.note(Rewrite::Tile,
             concat("product ", shape_.columns.perBlock(), "x", shape_.rows.perBlock(), "x", shape_.depth));
    log.note(Rewrite::Coarsen, concat(shape_.columns.points, "x", shape_.rows.points));
    log.report(Finding::TiledProduct);
  }

private:
  Expr sumAt(const Expr &row, const Expr &column) const override {
    return itemOf(sums_, row * shape_.columns.points + column);
  }

  static Block read(const Var &registers, const ProductOperand &operand, const ProductShape::Side &side,
                    const Place &place, const Expr &copy, const Var &term) {
    const Var part = makeLocal("part", Type::I32);
    const Expr position = place.warp + (place.lane + part * side.lanes) * side.run;
    const Transfer transfer{operand.cell(operand.type(), copy, position, ir::ref(term)),
                            itemOf(registers, part * side.run),
                            side.run,
                            kWidestAccess,
                            false,
                            true};
    return {Stmt{Declare{registers, nullptr}}, Stmt{countedLoop(part, side.points / side.run, {Stmt{transfer}})}};
  }

  Block multiply(const Expr &copy) const override {
    const Var term = makeLocal("term", Type::I32), down = makeLocal("down", Type::I32),
              across = makeLocal("across", Type::I32);
    const Var left = makeRegisters("left", rows_.type(), shape_.rows.points);
    const Var right = makeRegisters("right", columns_.type(), shape_.columns.points);
    const Expr ofRow = itemOf(left, ir::ref(down)), ofColumn = itemOf(right, ir::ref(across));
    const Expr sum = sumAt(ir::ref(down), ir::ref(across));
    Expr updated = transform(product_.update, [&](const Expr &node) {
      return same(node, product_.rows.widened) ? ofRow : same(node, product_.columns.widened) ? ofColumn : node;
    });
    updated = substitute(updated, {{product_.sum, sum}});
    // This becomes a predicate on the multiply-add.
    if (rows_.marksGaps() || columns_.marksGaps())
      updated = select(ProductOperand::isPresent(rows_.marksGaps() ? ofRow : ofColumn), updated, sum);
    const auto eachRow = [&](Stmt inner) { return Stmt{countedLoop(down, left->count, {std::move(inner)})}; };
    const auto eachColumn = [&](Stmt inner) { return Stmt{countedLoop(across, right->count, {std::move(inner)})}; };
    const Stmt update{Store{sum, updated}, product_.location};

    Block code = read(left, rows_, shape_.rows, down_, copy, term);
    append(code, read(right, columns_, shape_.columns, across_, copy, term));
    code.push_back(columns_.marksGaps() ? eachColumn(eachRow(update)) : eachRow(eachColumn(update)));
    const Expr hasPoints = both(lt(down_.block + down_.warp, rows_.own().count()),
                                lt(across_.block + across_.warp, columns_.own().count()));
    return {Stmt{If{hasPoints, {Stmt{countedLoop(term, shape_.depth, std::move(code))}}, {}}}};
  }
};

/// If it fails, it leaves the program in no useful state.
std::optional<Reason> stageOperands(Program &program) {
  const auto found = findWholeProduct(program);
  if (const auto *reason = std::get_if<Reason>(&found)) return *reason;
  const auto &product = std::get<MatrixProduct>(found);
  if (const auto obstacle = whyTypesForbid(product)) return Reason{*obstacle, product.location};
  LaneKernel kernel(program, product);
  if (const auto obstacle = kernel.build()) return Reason{*obstacle, product.location};
  kernel.describeIn(program.log);
  return std::nullopt;
}

} // namespace

void tileAsProduct(Program &program) {
  if (!program.schedule.asProduct) return;
  Program tiled = program;
  if (const std::optional<Reason> reason = stageOperands(tiled))
    return program.log.decline(Rewrite::Tile, reason->text, reason->location);
  program = std::move(tiled);
}

} // namespace warpsmith::rewrite
