// memcpy as the way to give bits another type: between a thread's own objects, or to and from bytes in memory.
#include "analysis/frontend/lift/lifter.h"

#include "analysis/structure/arithmetic.h"

namespace warpsmith::frontend::lift {
namespace {

using structure::convert;
using structure::operate;

ir::Type bitsOf(ir::Type type) { return ir::integerType(ir::sizeOf(type), false); }

/// The value of `type` that lies `start` bytes into the leaves. It is null if a part of it was never set.
ir::Expr valueAt(const Value &leaves, const Value &layout, int start, ir::Type type) {
  const int end = start + ir::sizeOf(type);
  ir::Expr whole;
  for (int i = 0, next = 0; next < end; ++i) {
    const int size = ir::sizeOf(layout.at(i).scalar->type), first = std::exchange(next, next + size);
    const ir::Expr &leaf = leaves.at(i).scalar;
    if (next <= start) continue;
    if (!leaf || (first == start && leaf->type == type)) return leaf;
    const ir::Type wide = ir::integerType(std::max({size, ir::sizeOf(type), 4}), false);
    ir::Expr part = convert(wide, structure::reinterpret(bitsOf(leaf->type), leaf));
    if (first != start)
      part = operate(first < start ? ir::Op::Shr : ir::Op::Shl, part,
                     ir::integer(ir::Type::I32, int64_t{8} * std::abs(first - start)));
    whole = whole ? operate(ir::Op::Or, whole, part) : part;
  }
  return structure::reinterpret(type, convert(bitsOf(type), whole));
}

} // namespace

clang::QualType Lifter::copiedType(const clang::Expr &pointer, const Place &place, int64_t bytes) {
  const clang::Expr *typed = pointer.IgnoreParenNoopCasts(context_);
  const clang::QualType element =
      typed->getType()->isPointerType() ? typed->getType()->getPointeeType() : clang::QualType(context_.VoidTy);
  const int64_t size = types_.sizeOf(element);
  const auto isPlain = [](const Leaf &leaf) { return leaf.scalar && leaf.scalar->type != ir::Type::Bool; };
  if (element->isIncompleteType() || bytes % size != 0 || types_.hasPadding(element) ||
      !llvm::all_of(types_.zero(element), isPlain))
    emitter_.decline("uses `memcpy` on something other than whole numbers of plain values");
  const auto *memory = place.object ? place.object->as<Memory>() : nullptr;
  if (memory && memory->variable->storage != ir::Storage::Private && size > 1)
    emitter_.decline("uses `memcpy` on memory that need not be aligned");
  if (bytes == size) return element;
  return context_.getConstantArrayType(element, llvm::APInt(64, bytes / size), nullptr,
                                       clang::ArraySizeModifier::Normal, 0);
}

Value Lifter::copyBytes(const clang::CallExpr &expr) {
  constexpr int64_t kMostBytes = 256;
  const std::optional<llvm::APSInt> count = expr.getArg(2)->getIntegerConstantExpr(context_);
  if (!count || *count < 1 || *count > kMostBytes) emitter_.decline("uses `memcpy` with a long or varying length");
  const Value pointers = emitter_.hold(
      joined(emitter_.inOrder({[&] { return value(expr.getArg(0)); }, [&] { return value(expr.getArg(1)); }})));
  const Place to = objects_.target(pointers.at(0)), from = objects_.target(pointers.at(1));
  const clang::QualType toType = copiedType(*expr.getArg(0), to, count->getExtValue()),
                        fromType = copiedType(*expr.getArg(1), from, count->getExtValue());
  const Value leaves = emitter_.hold(objects_.read(from, fromType)), layout = types_.zero(fromType);
  Value copied = types_.zero(toType);
  int start = 0;
  for (Leaf &leaf : copied) {
    const ir::Type type = leaf.scalar->type;
    leaf.scalar = valueAt(leaves, layout, start, type);
    if (!leaf.scalar) emitter_.decline("copies a value that was never set");
    start += ir::sizeOf(type);
  }
  objects_.write(to, toType, copied);
  return {pointers[0]};
}

} // namespace warpsmith::frontend::lift
