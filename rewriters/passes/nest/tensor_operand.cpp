#include "rewriters/passes/nest/tensor_operand.h"

#include "rewriters/core/block_code.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kChunkBytes = 16;

Expr passedToKernel(LaunchPlan &plan, const std::string &name, const Polynomial &value) {
  return value.asConstant() ? asInt(*value.asConstant()) : cast(Type::I32, ir::ref(plan.name(name, hostExpr(value))));
}

} // namespace

FlatIndex::FlatIndex(LaunchPlan &plan, const MatrixProduct::Indices &indices, const std::string &name)
    : count_(passedToKernel(plan, name, countOf(indices))) {
  for (const auto &[variable, begin, count] : indices)
    digits_.push_back({variable, passedToKernel(plan, variable->name + "_begin", begin),
                       passedToKernel(plan, variable->name + "_count", count)});
}

VarMap<Expr> FlatIndex::valuesAt(Expr position) const {
  VarMap<Expr> values;
  for (const Digit &digit : digits_) {
    const Expr step = &digit == &digits_.back() ? position : position % digit.count;
    values[digit.variable] = cast(digit.variable->type, digit.begin + step);
    position = position / digit.count;
  }
  return values;
}

Block FlatIndex::declareAt(const Expr &position) const {
  Block code;
  for (const auto &[variable, value] : valuesAt(position)) code.push_back(Stmt{Declare{variable, value}});
  return code;
}

TensorOperand::TensorOperand(Program &program, const MatrixProduct &product, bool isRows, const FlatIndex &own,
                             const FlatIndex &depth, TensorThread thread, Var origin, int extent)
    : operand_(isRows ? product.rows : product.columns), own_(own), depth_(depth), thread_(std::move(thread)),
      origin_(std::move(origin)), extent_(extent), size_(sizeOf(operand_.value->type)) {
  std::string name = isRows ? "rows" : "columns";
  const Facts known = program.facts();
  anyNode(operand_.value, [&](const Expr &node) {
    if (!isGlobalAccess(node)) return false;
    name = node->variable->name;
    runsAlongDepth_ = known.offsetOf(node).coefficientOf(ir::ref(product.depth.front().variable)) == sizeOf(node->type);
    return true;
  });
  if (requireWideLoads(program, runsAlongDepth_ ? product.depth.front() : operand_.own.front()))
    chunk_ = kChunkBytes / size_;

  // These gaps put the elements that a warp reads at once into different banks.
  const int gap = runsAlongDepth_ ? 4 * std::max(size_, 4) : size_ >= 4 ? 32 : 16;
  pitch_ = (runsAlongDepth_ ? depthOfTrip() : extent_) + gap / size_;
  const Type type = operand_.value->type;
  shared_ = makeVariable({.name = name + "_shared",
                          .type = type,
                          .storage = Storage::Shared,
                          .count = int64_t{2} * pitch_ * (runsAlongDepth_ ? extent_ : depthOfTrip()),
                          .alignment = kChunkBytes});
  // Unpacking a wide load would wait for it, where the trip's instructions could run meanwhile.
  const Type heldAs = isWide() ? registerType() : type;
  registers_ = makeVariable({.name = name + "_next",
                             .type = heldAs,
                             .storage = Storage::Private,
                             .count = turns() * chunk_ * size_ / sizeOf(heldAs)});
  declarations_ = {Stmt{Declare{registers_, nullptr}}};
  if (runsAlongDepth_) return;
  for (const auto &[index, value] : own_.valuesAt(positionInMatrix(chunkAt(thread_.rank).first))) {
    const Var copy = makeLocal(name + "_" + index->name, index->type);
    declarations_.push_back(Stmt{Declare{copy, value}});
    kept_[index] = ir::ref(copy);
  }
}

bool TensorOperand::requireWideLoads(Program &program, const MatrixProduct::Index &along) const {
  const Expr &access = operand_.value;
  if (!isGlobalAccess(access) || access->variable->storage != Storage::Buffer || !operand_.conditions.empty() ||
      program.schedule.anyAlignment || !program.schedule.has(Rewrite::Vectorize))
    return false;
  const Polynomial offset = program.facts().offsetOf(access);
  Polynomial start = offset.replaced(ir::ref(along.variable), along.begin);
  if (offset.coefficientOf(ir::ref(along.variable)) != size_ || start.mentions({along.variable})) return false;
  LaunchPlan plan = program.plan;
  const auto isMultiple = [&](const Polynomial &bytes) {
    if (bytes.content() % kChunkBytes == 0) return true;
    return Facts::isUniform(bytes) && plan.require(eq(hostExpr(bytes) % kChunkBytes, 0), "wide accesses are aligned");
  };
  for (const Expr &atom : start.atoms()) {
    if (Facts::isUniform(atom)) continue;
    if (!isMultiple(start.coefficientOf(atom).value_or(1))) return false;
    start = start.replaced(atom, 0);
  }
  if (!isMultiple(along.count * size_) || !isMultiple(start + Polynomial::of(access->variable))) return false;
  program.plan = std::move(plan);
  program.plan.needsAlignedRows = true;
  return true;
}

std::pair<Expr, Expr> TensorOperand::chunkAt(const Var &turn) const {
  const int perLine = (runsAlongDepth_ ? depthOfTrip() : extent_) / chunk_;
  const Expr along = thread_.rank % perLine * chunk_,
             line = thread_.rank / perLine + turn * (thread_.threads / perLine);
  return runsAlongDepth_ ? std::pair(line, along) : std::pair(along, line);
}

/// Beyond the matrix it repeats the last positions, whose sums no thread stores.
Expr TensorOperand::positionInMatrix(const Expr &inTile) const {
  return least(origin_ + inTile, own_.count() - (runsAlongDepth_ ? 1 : chunk_));
}

Expr TensorOperand::held(const Expr &index) const {
  return load(registers_->type, registers_, index, sizeOf(registers_->type));
}

Expr TensorOperand::cell(Type type, const Expr &copy, const Expr &position, const Expr &depth) const {
  const Expr inCopy = runsAlongDepth_ ? position * pitch_ + depth : depth * pitch_ + position;
  return load(type, shared_, copy * (shared_->count / 2) + inCopy, size_);
}

Stmt TensorOperand::fetch(const Expr &first) const {
  const Var turn = makeLocal("turn", Type::I32), term = makeLocal("term", Type::I32),
            item = makeLocal("item", Type::I32);
  const auto [position, depth] = chunkAt(turn);
  VarMap<Expr> indices = runsAlongDepth_ ? own_.valuesAt(positionInMatrix(position)) : kept_;
  indices.merge(depth_.valuesAt(ir::ref(term)));
  Expr exists = lt(term, depth_.count());
  for (const Expr &condition : operand_.conditions) exists = both(exists, substitute(condition, indices));
  const Expr value = substitute(operand_.value, indices), zero = constant({registers_->type, 0});
  const int each = registersPerTurn();
  Block code{Stmt{Declare{term, first + depth}}};
  if (isWide())
    code.push_back(Stmt{If{exists,
                           {Stmt{Transfer{load(registers_->type, value->variable, value->operands[0], value->unit),
                                          held(turn * each), each, kChunkBytes, false, true}}},
                           {Stmt{countedLoop(item, each, {Stmt{Store{held(turn * each + item), zero}}})}}}});
  else
    code.push_back(Stmt{Store{held(ir::ref(turn)), select(exists, value, zero)}});
  return {countedLoop(turn, turns(), std::move(code))};
}

Stmt TensorOperand::commit(const Expr &copy) const {
  const Var turn = makeLocal("turn", Type::I32);
  const auto [position, depth] = chunkAt(turn);
  const int each = registersPerTurn();
  const Expr place = cell(registers_->type, copy, position, depth), value = held(turn * each);
  return {countedLoop(
      turn, turns(),
      {isWide() ? Stmt{Transfer{place, value, each, kChunkBytes, true, true}} : Stmt{Store{place, value}}})};
}

Expr TensorOperand::fragment(const Expr &copy, const Expr &position, const Expr &step, const Expr &part) const {
  const int perRegister = std::max(4 / size_, 1);
  const Expr own = position + thread_.group;
  const Expr depth = step * depthOfInstruction() + (part * 4 + thread_.member) * perRegister;
  if (runsAlongDepth_ || perRegister == 1) return cell(registerType(), copy, own, depth);
  Expr packed;
  for (int item = 0; item < perRegister; ++item) {
    const Expr bits = cast(Type::U32, cast(integerType(size_, false), cell(shared_->type, copy, own, depth + item)));
    packed = packed ? packed | bits << (item * size_ * 8) : bits;
  }
  return packed;
}

} // namespace warpsmith::rewrite
