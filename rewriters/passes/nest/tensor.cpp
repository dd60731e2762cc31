#include "rewriters/passes/nest/tensor.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/product_kernel.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// One instruction makes 16 x 8 sums, two by two in each lane, from 32 bytes of each row and column.
constexpr int kInstructionBytes = 32, kSumsPerLane = 4;
/// A warp's lanes form eight groups of four members. A register holds a part of eight rows or columns.
constexpr int kGroups = 8, kMembers = 4;
constexpr int kTripBytes = 64;

/// As in the name of the output's helper, or empty if no instruction takes it.
std::string instructionFormat(Type format) {
  static const std::map<Type, std::string> kNames{{Type::F16, "f16"}, {Type::BF16, "bf16"}, {Type::F32, "tf32"},
                                                  {Type::F64, "f64"}, {Type::I8, "s8"},     {Type::U8, "u8"}};
  return kNames.contains(format) ? kNames.at(format) : "";
}

std::optional<std::string> whyNumericsForbid(const MatrixProduct &product, const Schedule &schedule) {
  const Type sum = product.sum->type;
  if (instructionFormat(product.rows.format).empty() || instructionFormat(product.columns.format).empty() ||
      (isInteger(sum) && sizeOf(sum) != 4))
    return "tensor cores multiply floats and bytes, and sum bytes in 32 bits";
  if (isInteger(sum) || schedule.numerics == Numerics::Fast) return std::nullopt;
  if (sum == Type::F32) return "tensor cores round sums of floats differently, which needs --numerics fast";
  if (!product.rows.conditions.empty() || !product.columns.conditions.empty())
    return "a term that is left out would become a product with zero, which needs --numerics fast";
  if (schedule.numerics != Numerics::Exact) return std::nullopt;
  if (product.update->op != Op::Fma)
    return "tensor cores would fuse a product that the original rounds, which needs --numerics reorder";
  if (schedule.architecture != kSumsDoublesInOrder)
    return concat("only sm_", kSumsDoublesInOrder,
                  "'s tensor cores are known to sum doubles in order, so other chips need --numerics reorder");
  return std::nullopt;
}

/// `repeat` is the number of a warp's instructions down its rows, and from 8 on it has twice as many across.
ProductShape shapeFor(const Schedule &schedule, const MatrixProduct &product) {
  const int size = sizeOf(product.rows.value->type);
  return {.rows = {powerOfTwoFor(schedule.block[1], 1, 2), kGroups, 2 * powerOfTwoFor(schedule.repeat, 2, 4), 1},
          .columns = {powerOfTwoFor(schedule.block[0] / kWarpSize, 2, 4), kMembers,
                      schedule.repeat >= 8 && size < 4 ? 16 : 8, 2},
          .depth = kTripBytes / size,
          .isForTensorCores = true};
}

Effect helperCall(const std::string &name, std::vector<Expr> arguments) {
  const std::string helper = kMultiplyMatrices + name;
  const char *list = arguments.size() == 3 ? "(&$2, &$0, &$1);" : "(&$1, &$0);";
  return {.kind = EffectKind::Opaque,
          .name = helper,
          .arguments = std::move(arguments),
          .code = concat("$w::", helper, list),
          .outputs = 1};
}

class TensorKernel : public ProductKernel {
public:
  TensorKernel(Program &program, const MatrixProduct &product)
      : ProductKernel(program, product, shapeFor(program.schedule, product)), size_(sizeOf(rows_.type())),
        parts_(size_ == 8 ? 1 : 2) {}

  std::string describe() const { return concat(format(), " ", shape_.columns.perBlock(), "x", shape_.rows.perBlock()); }

private:
  std::string format() const {
    const std::string first = instructionFormat(product_.rows.format);
    return isInteger(product_.sum->type) ? concat(first, "_", instructionFormat(product_.columns.format)) : first;
  }

  int instructionsAcross() const { return shape_.columns.points / 2; }
  Type registerType() const { return size_ < 4 ? Type::U32 : rows_.type(); }

  Expr sumAt(const Expr &row, const Expr &column) const override {
    return itemOf(sums_, (row / 2 * instructionsAcross() + column / 2) * kSumsPerLane + row % 2 * 2 + column % 2);
  }

  /// The lane's register for eight positions, and for the terms from `term` on that one register of each member holds.
  Expr fragment(const ProductOperand &operand, const Expr &copy, const Expr &position, const Expr &term) const {
    const int perRegister = std::max(4 / size_, 1);
    const Expr own = position + down_.lane, first = term + across_.lane * perRegister;
    if (operand.hasLinesAlongDepth() || perRegister == 1) return operand.cell(registerType(), copy, own, first);
    Expr packed;
    for (int item = 0; item < perRegister; ++item) {
      const Expr element = operand.cell(operand.type(), copy, own, first + item);
      const Expr bits = cast(Type::U32, cast(integerType(size_, false), element));
      packed = packed ? packed | bits << (item * size_ * 8) : bits;
    }
    return packed;
  }

  /// Fills registers from `at` on with one instruction's terms for 16 positions. The instruction wants the two sets of
  /// eight rows to alternate, and those of columns to follow each other.
  Stmt loadFragments(bool isRows, const Var &registers, const Expr &at, const Expr &copy, const Expr &position,
                     const Expr &term) const {
    const ProductOperand &operand = isRows ? rows_ : columns_;
    const auto cornerOf = [&](const Expr &number) {
      return std::pair(position + (isRows ? number % 2 : number / parts_) * kGroups,
                       term + (isRows ? number / 2 : number % parts_) * (kInstructionBytes / parts_ / size_));
    };
    if (size_ == 2 || (size_ == 1 && operand.hasLinesAlongDepth())) {
      // Each eight lanes name the lines of one register.
      const auto [own, first] = cornerOf(rank_ % kWarpSize / kGroups);
      const Expr line = rank_ % kGroups, target = itemOf(registers, at);
      return {operand.hasLinesAlongDepth()
                  ? helperCall("load", {operand.cell(operand.type(), copy, own + line, first), target})
                  : helperCall("load_turned", {operand.cell(operand.type(), copy, own, first + line), target})};
    }
    const Var part = makeLocal("part", Type::I32);
    const auto [own, first] = cornerOf(ir::ref(part));
    return {countedLoop(part, int64_t{2} * parts_,
                        {Stmt{Store{itemOf(registers, at + part), fragment(operand, copy, own, first)}}})};
  }

  Block multiply(const Expr &copy) const override {
    const Var step = makeLocal("step", Type::I32), pair = makeLocal("pair", Type::I32);
    const Var down = makeLocal("down", Type::I32), across = makeLocal("across", Type::I32);
    const Var right = makeRegisters("right", registerType(), instructionsAcross() * parts_);
    const Var left = makeRegisters("left", registerType(), 2 * parts_);
    const Expr term = step * (kInstructionBytes / size_);
    const Stmt loadRight = loadFragments(false, right, pair * (2 * parts_), copy, across_.warp + pair * 16, term);
    const Stmt loadLeft = loadFragments(true, left, asInt(0), copy, down_.warp + down * 16, term);
    const Stmt instruction{
        helperCall(format(), {itemOf(left, asInt(0)), itemOf(right, across * parts_),
                              itemOf(sums_, (down * instructionsAcross() + across) * kSumsPerLane)})};
    Block code{Stmt{Declare{right, nullptr}}, Stmt{countedLoop(pair, instructionsAcross() / 2, {loadRight})},
               Stmt{countedLoop(down, shape_.rows.points / 2,
                                {Stmt{Declare{left, nullptr}}, loadLeft,
                                 Stmt{countedLoop(across, instructionsAcross(), {instruction})}})}};
    return {Stmt{countedLoop(step, kTripBytes / kInstructionBytes, std::move(code))}};
  }

  /// The bytes of an element, and how many of a lane's registers hold eight positions for one instruction.
  int size_, parts_;
};

/// If it fails, it leaves the program in no useful state.
std::optional<Reason> mapToTensorCores(Program &program) {
  const auto found = findWholeProduct(program);
  if (const auto *reason = std::get_if<Reason>(&found)) return *reason;
  const auto &product = std::get<MatrixProduct>(found);
  if (const auto obstacle = whyNumericsForbid(product, program.schedule)) return Reason{*obstacle, product.location};
  TensorKernel kernel(program, product);
  if (const auto obstacle = kernel.build()) return Reason{*obstacle, product.location};
  const bool reliesOnOrder = product.sum->type == Type::F64 && program.schedule.numerics == Numerics::Exact;
  program.plan.tensorCores = reliesOnOrder ? TensorCores::InOrder : TensorCores::Any;
  program.log.note(Rewrite::Tensor, kernel.describe());
  return std::nullopt;
}

} // namespace

void useTensorCores(Program &program) {
  Program mapped = program;
  if (const std::optional<Reason> reason = mapToTensorCores(mapped))
    return program.log.decline(Rewrite::Tensor, reason->text, reason->location);
  program = std::move(mapped);
}

} // namespace warpsmith::rewrite
