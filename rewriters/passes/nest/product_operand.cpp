#include "rewriters/passes/nest/product_operand.h"

#include "analysis/structure/arithmetic.h"
#include "rewriters/core/block_code.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A NaN. Data that has these bits is staged as the NaN below it, since a GPU gives one result for any NaN of floats.
constexpr int64_t kMarkOfGap = INT32_MAX;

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
    // Unsigned, since that divides in fewer instructions.
    const auto divided = [&](Op op) {
      return cast(Type::I32, binary(op, cast(Type::U32, position), cast(Type::U32, digit.count)));
    };
    const Expr step = &digit == &digits_.back() ? position : divided(Op::Rem);
    values[digit.variable] = cast(digit.variable->type, digit.begin + step);
    position = divided(Op::Div);
  }
  return values;
}

Block FlatIndex::declareAt(const Expr &position) const {
  Block code;
  for (const auto &[variable, value] : valuesAt(position)) code.push_back(Stmt{Declare{variable, value}});
  return code;
}

Var makeRegisters(const std::string &name, Type type, int count) {
  return makeVariable({.name = name, .type = type, .storage = Storage::Private, .count = count});
}

Expr itemOf(const Var &array, const Expr &index) { return load(array->type, array, index, sizeOf(array->type)); }

ProductOperand::ProductOperand(Program &program, const MatrixProduct &product, Staging staging, FlatIndex own,
                               FlatIndex depth)
    : operand_(staging.isRows ? product.rows : product.columns), staging_(std::move(staging)), own_(std::move(own)),
      depth_(std::move(depth)), size_(sizeOf(operand_.value->type)),
      mayBeAsynchronous_(program.schedule.has(Rewrite::Prefetch)) {
  std::string name = staging_.isRows ? "rows" : "columns";
  const Facts known = program.facts();
  anyNode(operand_.value, [&](const Expr &node) {
    if (!isGlobalAccess(node)) return false;
    name = node->variable->name;
    const auto isContiguous = [&](const MatrixProduct::Indices &indices) {
      return known.offsetOf(node).coefficientOf(ir::ref(indices.front().variable)) == sizeOf(node->type);
    };
    runsAlongDepth_ = isContiguous(product.depth) && !isContiguous(operand_.own);
    return true;
  });
  const int bytes = std::min(staging_.extent * staging_.depth / staging_.threads * size_, kWidestAccess);
  if (bytes > size_ && bytes >= 4 &&
      requireWideLoads(program, runsAlongDepth_ ? product.depth.front() : operand_.own.front(), bytes))
    chunk_ = bytes / size_;
  layOut(name);
  keepOwnIndices(name);
}

void ProductOperand::keepOwnIndices(const std::string &name) {
  const Var turn = makeLocal("turn", Type::I32), position = makeLocal(name + "_position", Type::I32);
  Block code{Stmt{Declare{position, positionInMatrix(chunkAt(turn).first)}}};
  for (const auto &[index, value] : own_.valuesAt(ir::ref(position))) {
    const std::string own = name + "_" + index->name;
    const Var kept = kept_[index] =
        runsAlongDepth_ ? makeRegisters(own, index->type, turns()) : makeLocal(own, index->type);
    if (runsAlongDepth_) declarations_.push_back(Stmt{Declare{kept, nullptr}});
    code.push_back(runsAlongDepth_ ? Stmt{Store{itemOf(kept, ir::ref(turn)), value}} : Stmt{Declare{kept, value}});
  }
  append(declarations_, runsAlongDepth_ ? Block{Stmt{countedLoop(turn, turns(), std::move(code))}} : code);
}

void ProductOperand::layOut(const std::string &name) {
  const Type type = (staging_.isForTensorCores ? operand_.value : operand_.widened)->type;
  // These gaps put the elements that a warp moves at once into different banks.
  const int gap = hasLinesAlongDepth() ? 4 * std::max(size_, 4) : staging_.isForTensorCores && size_ >= 4 ? 32 : 16;
  pitch_ = (hasLinesAlongDepth() ? staging_.depth : staging_.extent) + gap / sizeOf(type);
  shared_ = makeVariable({.name = name + "_shared",
                          .type = type,
                          .storage = Storage::Shared,
                          .count = int64_t{2} * pitch_ * (hasLinesAlongDepth() ? staging_.extent : staging_.depth),
                          .alignment = kWidestAccess});
  // Unpacking a wide load would wait for it, where the trip's instructions could run meanwhile.
  const Type heldAs = isWide() && size_ < 4 ? Type::U32 : operand_.value->type;
  registers_ = makeRegisters(name + "_next", heldAs, turns() * bytesPerLoad() / sizeOf(heldAs));
  if (!isAsynchronous()) declarations_ = {Stmt{Declare{registers_, nullptr}}};
  if (!marksGaps()) return;
  present_ = makeLocal(name + "_present", Type::U32);
  declarations_.push_back(Stmt{Declare{present_, nullptr}});
}

bool ProductOperand::isPlainCopy() const {
  return isWide() && runsAlongDepth_ == hasLinesAlongDepth() && type() == operand_.value->type;
}

bool ProductOperand::fitsBlock() const {
  return turns() >= 1 && turns() <= 32 && staging_.threads % chunksPerLine() == 0;
}

bool ProductOperand::requireWideLoads(Program &program, const MatrixProduct::Index &along, int bytes) const {
  const Expr &access = operand_.value;
  if (!isGlobalAccess(access) || access->variable->storage != Storage::Buffer || !operand_.conditions.empty() ||
      program.schedule.anyAlignment || !program.schedule.has(Rewrite::Vectorize))
    return false;
  const Polynomial offset = program.facts().offsetOf(access);
  Polynomial start = offset.replaced(ir::ref(along.variable), along.begin);
  if (offset.coefficientOf(ir::ref(along.variable)) != size_ || start.mentions({along.variable})) return false;
  LaunchPlan plan = program.plan;
  const auto isMultiple = [&](const Polynomial &value) {
    if (value.content() % bytes == 0) return true;
    return Facts::isUniform(value) && plan.require(eq(hostExpr(value) % bytes, 0), "wide accesses are aligned");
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

std::pair<Expr, Expr> ProductOperand::chunkAt(const Var &turn) const {
  const Expr along = staging_.rank % chunksPerLine() * chunk_,
             line = staging_.rank / chunksPerLine() + turn * (staging_.threads / chunksPerLine());
  return runsAlongDepth_ ? std::pair(line, along) : std::pair(along, line);
}

/// Beyond the matrix it repeats the last positions, whose sums no thread stores.
Expr ProductOperand::positionInMatrix(const Expr &inTile) const {
  return least(staging_.origin + inTile, own_.count() - (runsAlongDepth_ ? 1 : chunk_));
}

/// One operand's zeros are negative, since adding -0 changes no sum.
Expr ProductOperand::padding() const {
  if (!staging_.isRows || !(isFloat(operand_.format) || isNarrowFloat(operand_.format)))
    return constant({registers_->type, 0});
  uint64_t signs = 0;
  for (int end = size_; end <= sizeOf(registers_->type); end += size_) signs |= uint64_t{1} << (end * 8 - 1);
  return constant(Scalar::ofBytes(registers_->type, &signs));
}

Expr ProductOperand::held(const Expr &index) const { return itemOf(registers_, index); }

Expr ProductOperand::cell(Type type, const Expr &copy, const Expr &position, const Expr &term) const {
  const Expr inCopy = hasLinesAlongDepth() ? position * pitch_ + term : term * pitch_ + position;
  return load(type, shared_, copy * (shared_->count / 2) + inCopy, sizeOf(shared_->type));
}

Stmt ProductOperand::fetchWide(const Expr &value, const Expr &exists, const Var &turn, const Expr &copy) const {
  const Var item = makeLocal("item", Type::I32);
  const int each = registersPerTurn();
  const auto [position, term] = chunkAt(turn);
  const auto place = [&](const Expr &number) {
    if (!isAsynchronous()) return held(turn * each + number);
    const Expr skipped = number * (chunk_ / each);
    return runsAlongDepth_ ? cell(registers_->type, copy, position, term + skipped)
                           : cell(registers_->type, copy, position + skipped, term);
  };
  const Transfer transfer{load(registers_->type, value->variable, value->operands[0], value->unit),
                          place(asInt(0)),
                          each,
                          bytesPerLoad(),
                          false,
                          true,
                          isAsynchronous()};
  return {
      If{exists, {Stmt{transfer}}, {Stmt{countedLoop(item, each, {Stmt{Store{place(ir::ref(item)), padding()}}})}}}};
}

Block ProductOperand::fetch(const Expr &first, const Expr &copy) const {
  const Var turn = makeLocal("turn", Type::I32), term = makeLocal("term", Type::I32),
            exists = makeLocal("exists", Type::Bool);
  Block code{Stmt{Declare{term, first + chunkAt(turn).second}}};
  VarMap<Expr> indices;
  for (const auto &[index, kept] : kept_)
    indices[index] = runsAlongDepth_ ? itemOf(kept, ir::ref(turn)) : ir::ref(kept);
  for (const auto &[counter, value] : depth_.valuesAt(ir::ref(term))) {
    const Var named = makeLocal(counter->name, counter->type);
    code.push_back(Stmt{Declare{named, value}});
    indices[counter] = ir::ref(named);
  }
  Expr test = lt(term, depth_.count());
  for (const Expr &condition : operand_.conditions) test = both(test, substitute(condition, indices));
  const Expr value = substitute(operand_.value, indices);
  code.push_back(Stmt{Declare{exists, test}});
  if (isWide())
    code.push_back(fetchWide(value, ir::ref(exists), turn, copy));
  else
    code.push_back(Stmt{Store{held(ir::ref(turn)), select(ir::ref(exists), value, padding())}});
  if (!marksGaps()) return {Stmt{countedLoop(turn, turns(), std::move(code))}};
  code.push_back(Stmt{Assign{present_, present_ | cast(Type::U32, ir::ref(exists)) << turn}});
  return {Stmt{Assign{present_, integer(Type::U32, 0)}}, Stmt{countedLoop(turn, turns(), std::move(code))}};
}

Expr ProductOperand::unpacked(const Var &turn, const Expr &item) const {
  const int perRegister = sizeOf(registers_->type) / size_;
  Expr narrow = held(turn * registersPerTurn() + item / perRegister);
  if (perRegister > 1) narrow = cast(operand_.value->type, narrow >> item % perRegister * (size_ * 8));
  if (staging_.isForTensorCores) return narrow;
  Expr wide = transform(operand_.widened, [&](const Expr &node) { return same(node, operand_.value) ? narrow : node; });
  if (!marksGaps()) return wide;
  const Expr bits = least(structure::reinterpret(Type::I32, wide), kMarkOfGap - 1);
  return structure::reinterpret(Type::F32, select(ne(present_ >> turn & 1, 0), bits, asInt(kMarkOfGap)));
}

Expr ProductOperand::isPresent(const Expr &value) { return ne(structure::reinterpret(Type::I32, value), kMarkOfGap); }

Block ProductOperand::commit(const Expr &copy) const {
  if (isAsynchronous()) return {};
  const Var turn = makeLocal("turn", Type::I32), item = makeLocal("item", Type::I32);
  const auto [position, term] = chunkAt(turn);
  const int each = registersPerTurn();
  const auto eachTurn = [&](Block code) { return Block{Stmt{countedLoop(turn, turns(), std::move(code))}}; };
  const auto eachItem = [&](const Expr &place) {
    return Stmt{countedLoop(item, chunk_, {Stmt{Store{place, unpacked(turn, ir::ref(item))}}})};
  };
  if (!isWide()) return eachTurn({Stmt{Store{cell(type(), copy, position, term), unpacked(turn, asInt(0))}}});
  if (runsAlongDepth_ != hasLinesAlongDepth()) return eachTurn({eachItem(cell(type(), copy, position, term + item))});
  if (isPlainCopy())
    return eachTurn({Stmt{
        Transfer{cell(registers_->type, copy, position, term), held(turn * each), each, bytesPerLoad(), true, true}}});
  const Var widened = makeRegisters("widened", type(), chunk_);
  return eachTurn({Stmt{Declare{widened, nullptr}}, eachItem(itemOf(widened, ir::ref(item))),
                   Stmt{Transfer{cell(type(), copy, position, term), itemOf(widened, asInt(0)), chunk_,
                                 std::min(chunk_ * sizeOf(type()), kWidestAccess), true, true}}});
}

} // namespace warpsmith::rewrite
