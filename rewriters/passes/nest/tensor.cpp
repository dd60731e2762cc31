#include "rewriters/passes/nest/tensor.h"

#include "rewriters/analyses/reductions.h"
#include "rewriters/passes/nest/promote.h"
#include "rewriters/passes/nest/split_border.h"
#include "rewriters/passes/nest/tensor_operand.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// One instruction makes 16 x 8 sums, four in each lane.
constexpr int kInstructionRows = 16, kInstructionColumns = 8, kSumsPerLane = 4;
constexpr int kInstructionsAcross = 4;
constexpr int kShortestSide = 16;

/// As in the name of the output's helper, or empty if no instruction takes it.
std::string instructionFormat(Type format) {
  static const std::map<Type, std::string> kNames{{Type::F16, "f16"}, {Type::BF16, "bf16"}, {Type::F32, "tf32"},
                                                  {Type::F64, "f64"}, {Type::I8, "s8"},     {Type::U8, "u8"}};
  return kNames.contains(format) ? kNames.at(format) : "";
}

std::optional<std::string> whyNumericsForbid(const MatrixProduct &product, Numerics numerics) {
  const Type sum = product.sum->type;
  if (instructionFormat(product.rows.format).empty() || instructionFormat(product.columns.format).empty() ||
      (isInteger(sum) && sizeOf(sum) != 4))
    return "tensor cores multiply floats and bytes, and sum bytes in 32 bits";
  if (isInteger(sum) || numerics == Numerics::Fast) return std::nullopt;
  if (sum == Type::F32) return "tensor cores round sums of floats differently, which needs --numerics fast";
  if (!product.rows.conditions.empty() || !product.columns.conditions.empty())
    return "a term that is left out would become a product with zero, which needs --numerics fast";
  if (numerics == Numerics::Exact)
    return "tensor cores may sum doubles in another order, which needs --numerics reorder";
  return std::nullopt;
}

bool requireSizes(LaunchPlan &plan, const MatrixProduct &product) {
  const char *purpose = "the matrices fill an instruction, and an int counts their sides";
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

class TensorKernel {
public:
  TensorKernel(Program &program, const MatrixProduct &product)
      : program_(program), product_(product), warpsAcross_(program.schedule.block[0] >= 4 * kWarpSize ? 4 : 2),
        warpsDown_(program.schedule.block[1] >= 2 ? 2 : 1), instructionsDown_(program.schedule.repeat >= 4 ? 4 : 2),
        thread_{warpsAcross_ * warpsDown_ * kWarpSize, makeLocal("rank", Type::I32), makeLocal("group", Type::I32),
                makeLocal("member", Type::I32)},
        rowIndex_(program.plan, product.rows.own, "rows"), columnIndex_(program.plan, product.columns.own, "columns"),
        depth_(program.plan, product.depth, "terms"), batch_(program.plan, product.batch, "batch"),
        rows_(program, product, true, rowIndex_, depth_, thread_, blockRow_, blockRows()),
        columns_(program, product, false, columnIndex_, depth_, thread_, blockColumn_, blockColumns()),
        sums_(registers("sums", isInteger(product.sum->type) ? Type::I32 : product.sum->type,
                        instructionsDown_ * kInstructionsAcross * kSumsPerLane, true)) {}

  std::optional<std::string> build() {
    if (rows_.sharedBytes() + columns_.sharedBytes() > program_.target.largestShared)
      return "a block's tiles are too large for shared memory";
    const auto blocksFor = [&](const char *name, const MatrixProduct::Indices &indices, int each) {
      return program_.plan.define(name, hostExpr(countOf(indices) + each - 1) / each);
    };
    const std::array grid{blocksFor("blocks_x", product_.columns.own, blockColumns()),
                          blocksFor("blocks_y", product_.rows.own, blockRows()), countOf(product_.batch)};
    for (const Polynomial &side : {grid[1], grid[2]})
      if (!program_.plan.requireNonNegative(program_.target.longestGridSide - side, "CUDA accepts the new grid"))
        return "it needs a larger grid than CUDA allows";

    Block code = positions();
    for (const Block &part : {rows_.declarations(),
                              columns_.declarations(),
                              {Stmt{Declare{sums_, nullptr}}},
                              {rows_.fetch(asInt(0)), columns_.fetch(asInt(0)), trips(), results()}})
      append(code, part);
    program_.nest.body = duplicate(code);
    const Expr one = integer(Type::U32, 1);
    program_.nest.geometry = {
        .grid = {hostExpr(grid[0]), hostExpr(grid[1]), hostExpr(grid[2])},
        .block = {integer(Type::U32, thread_.threads), one, one},
        .size = hostExpr(countOf(product_.rows.own) * countOf(product_.columns.own) * countOf(product_.batch)),
        .maxThreadsPerBlock = thread_.threads};
    program_.plan.needsTensorCores = true;
    program_.log.note(Rewrite::Tensor, concat(format(), " ", blockColumns(), "x", blockRows()));
    if (rows_.isWide() || columns_.isWide()) program_.log.note(Rewrite::Vectorize, "16 bytes");
    return std::nullopt;
  }

private:
  int blockRows() const { return warpsDown_ * instructionsDown_ * kInstructionRows; }
  int blockColumns() const { return warpsAcross_ * kInstructionsAcross * kInstructionColumns; }

  std::string format() const {
    const std::string first = instructionFormat(product_.rows.format);
    return isInteger(product_.sum->type) ? concat(first, "_", instructionFormat(product_.columns.format)) : first;
  }

  static Var registers(const char *name, Type type, int count, bool isZeroed = false) {
    return makeVariable({.name = name,
                         .type = type,
                         .storage = Storage::Private,
                         .count = count,
                         .initial = std::vector(isZeroed ? count : 0, Scalar{type, 0})});
  }

  static Expr item(const Var &array, const Expr &index) { return load(array->type, array, index, sizeOf(array->type)); }

  Block positions() const {
    const auto block = [](int dimension) { return cast(Type::I32, builtin(Op::BlockIdx, dimension)); };
    const Expr warp = thread_.rank / kWarpSize;
    Block code{Stmt{Declare{thread_.rank, cast(Type::I32, builtin(Op::ThreadIdx, 0))}},
               Stmt{Declare{thread_.group, thread_.rank % kWarpSize / 4}},
               Stmt{Declare{thread_.member, thread_.rank % 4}},
               Stmt{Declare{blockRow_, block(1) * blockRows()}},
               Stmt{Declare{blockColumn_, block(0) * blockColumns()}},
               Stmt{Declare{warpRow_, warp / warpsAcross_ * (blockRows() / warpsDown_)}},
               Stmt{Declare{warpColumn_, warp % warpsAcross_ * (blockColumns() / warpsAcross_)}}};
    append(code, batch_.declareAt(block(2)));
    return code;
  }

  /// Trips use two copies of the tiles in turn, so that one barrier a trip is enough.
  Stmt trips() const {
    const Var first = makeLocal("first", Type::I32), copy = makeLocal("copy", Type::I32),
              step = makeLocal("step", Type::I32);
    const int length = rows_.depthOfTrip();
    const Expr next = first + length;
    Block body{Stmt{Declare{copy, first / length & 1}},
               rows_.commit(ir::ref(copy)),
               columns_.commit(ir::ref(copy)),
               barrier(),
               Stmt{If{lt(next, depth_.count()), {rows_.fetch(next), columns_.fetch(next)}, {}}},
               Stmt{countedLoop(step, length / rows_.depthOfInstruction(), multiply(ir::ref(copy), ir::ref(step)))}};
    return {For{first, asInt(0), depth_.count(), asInt(length), std::move(body), Unrolling::Never}};
  }

  Block multiply(const Expr &copy, const Expr &step) const {
    const int parts = rows_.registersPerGroup();
    const Var right = registers("right", columns_.registerType(), kInstructionsAcross * parts);
    const Var left = registers("left", rows_.registerType(), 2 * parts);
    const Var down = makeLocal("down", Type::I32), across = makeLocal("across", Type::I32);
    const Var ofLeft = makeLocal("part", Type::I32), ofRight = makeLocal("part", Type::I32);
    const Expr column = warpColumn_ + ofRight / parts * kInstructionColumns;
    const Expr row = warpRow_ + down * kInstructionRows + ofLeft % 2 * (kInstructionRows / 2);
    const std::string helper = kMultiplyMatrices + format();
    const Effect instruction{
        .kind = EffectKind::Opaque,
        .name = helper,
        .arguments = {item(left, asInt(0)), item(right, across * parts), sumAt(down, across, asInt(0))},
        .code = concat("$w::", helper, "(&$2, &$0, &$1);"),
        .outputs = 1};
    const Stmt loadRight{Store{item(right, ir::ref(ofRight)), columns_.fragment(copy, column, step, ofRight % parts)}};
    const Stmt loadLeft{Store{item(left, ir::ref(ofLeft)), rows_.fragment(copy, row, step, ofLeft / 2)}};
    return {Stmt{Declare{right, nullptr}}, Stmt{countedLoop(ofRight, right->count, {loadRight})},
            Stmt{countedLoop(down, instructionsDown_,
                             {Stmt{Declare{left, nullptr}}, Stmt{countedLoop(ofLeft, left->count, {loadLeft})},
                              Stmt{countedLoop(across, kInstructionsAcross, {Stmt{instruction}})}})}};
  }

  Expr sumAt(const Var &down, const Var &across, const Expr &part) const {
    return item(sums_, (down * kInstructionsAcross + across) * kSumsPerLane + part);
  }

  /// Each lane runs the rest of the body for the points whose sums it holds.
  Stmt results() const {
    const Var down = makeLocal("down", Type::I32), across = makeLocal("across", Type::I32),
              part = makeLocal("part", Type::I32);
    const Var row = makeLocal("row", Type::I32), column = makeLocal("column", Type::I32);
    const Var &sum = product_.sum;
    const Expr total = combined(Op::Add, ir::ref(sum), cast(sum->type, sumAt(down, across, ir::ref(part))));
    Block point = rowIndex_.declareAt(ir::ref(row));
    for (const Block &more : {columnIndex_.declareAt(ir::ref(column)),
                              product_.before,
                              {Stmt{Assign{sum, total}, product_.location}},
                              product_.after})
      append(point, more);
    Block code{Stmt{Declare{row, blockRow_ + warpRow_ + down * kInstructionRows + part / 2 * (kInstructionRows / 2) +
                                     thread_.group}},
               Stmt{Declare{column,
                            blockColumn_ + warpColumn_ + across * kInstructionColumns + thread_.member * 2 + part % 2}},
               Stmt{If{both(lt(row, rowIndex_.count()), lt(column, columnIndex_.count())), std::move(point), {}}}};
    return {countedLoop(
        down, instructionsDown_,
        {Stmt{countedLoop(across, kInstructionsAcross, {Stmt{countedLoop(part, kSumsPerLane, std::move(code))}})}})};
  }

  Program &program_;
  const MatrixProduct &product_;
  int warpsAcross_, warpsDown_, instructionsDown_;
  TensorThread thread_;
  Var blockRow_ = makeLocal("block_row", Type::I32), blockColumn_ = makeLocal("block_column", Type::I32);
  Var warpRow_ = makeLocal("warp_row", Type::I32), warpColumn_ = makeLocal("warp_column", Type::I32);
  FlatIndex rowIndex_, columnIndex_, depth_, batch_;
  TensorOperand rows_, columns_;
  Var sums_;
};

/// If it fails, it leaves the program in no useful state.
std::optional<Reason> mapToTensorCores(Program &program) {
  makeIndicesExact(program);
  if (program.schedule.has(Rewrite::Promote)) promote(program);
  const auto found = asMatrixProduct(program);
  if (const auto *reason = std::get_if<Reason>(&found)) return *reason;
  const auto &product = std::get<MatrixProduct>(found);
  std::optional<std::string> obstacle = whyNumericsForbid(product, program.schedule.numerics);
  if (!obstacle && !requireSizes(program.plan, product))
    obstacle = concat("a side of the matrices is shorter than ", kShortestSide, ", or longer than an int counts");
  if (!obstacle) obstacle = TensorKernel(program, product).build();
  return obstacle ? std::optional(Reason{*obstacle, product.location}) : std::nullopt;
}

} // namespace

void useTensorCores(Program &program) {
  Program mapped = program;
  if (const std::optional<Reason> reason = mapToTensorCores(mapped))
    return program.log.decline(Rewrite::Tensor, reason->text, reason->location);
  program = std::move(mapped);
}

} // namespace warpsmith::rewrite
