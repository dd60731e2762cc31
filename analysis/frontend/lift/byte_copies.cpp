// memcpy and memset of a few whole values, which is the way to give bits another type.
#include "analysis/frontend/lift/lifter.h"

namespace warpsmith::frontend::lift {
namespace {

std::optional<int64_t> shortLengthOf(const clang::CallExpr &expr, const clang::ASTContext &context) {
  constexpr int64_t kMostBytes = 256;
  const std::optional<llvm::APSInt> count = expr.getArg(2)->getIntegerConstantExpr(context);
  return count && *count >= 1 && *count <= kMostBytes ? std::optional(count->getExtValue()) : std::nullopt;
}

} // namespace

clang::QualType Lifter::copiedType(const clang::Expr &pointer, const Place &place, int64_t bytes) {
  const clang::QualType typed = pointer.IgnoreParenNoopCasts(context_)->getType();
  clang::QualType element = typed->isPointerType() ? typed->getPointeeType() : clang::QualType(context_.VoidTy);
  // A pointer into other memory than the thread's own need not be aligned, if it is only given to these functions.
  const ir::Var memory = Objects::variableAt(place);
  if ((memory && memory->storage != ir::Storage::Private && memory->storage != ir::Storage::Table) ||
      element->isIncompleteType() || bytes % types_.sizeOf(element) != 0 || types_.hasPadding(element))
    element = context_.UnsignedCharTy;
  const int64_t size = types_.sizeOf(element);
  if (bytes == size) return element.getUnqualifiedType();
  return context_.getConstantArrayType(element.getUnqualifiedType(), llvm::APInt(64, bytes / size), nullptr,
                                       clang::ArraySizeModifier::Normal, 0);
}

std::optional<Value> Lifter::copyBytes(const clang::CallExpr &expr) {
  const std::optional<int64_t> count = shortLengthOf(expr, context_);
  if (!count) return std::nullopt;
  const Value pointers = emitter_.hold(
      joined(emitter_.inOrder({[&] { return value(expr.getArg(0)); }, [&] { return value(expr.getArg(1)); }})));
  const Place to = objects_.target(pointers.at(0)), from = objects_.target(pointers.at(1));
  const clang::QualType toType = copiedType(*expr.getArg(0), to, *count),
                        fromType = copiedType(*expr.getArg(1), from, *count);
  objects_.write(to, toType, repacked(emitter_.hold(objects_.read(from, fromType)), fromType, toType));
  return Value{pointers[0]};
}

std::optional<Value> Lifter::fillBytes(const clang::CallExpr &expr) {
  const std::optional<int64_t> count = shortLengthOf(expr, context_);
  const std::optional<llvm::APSInt> filler = expr.getArg(1)->getIntegerConstantExpr(context_);
  if (!count || !filler) return std::nullopt;
  const Place to = emitter_.hold(pointer(expr.getArg(0)));
  const clang::QualType type = copiedType(*expr.getArg(0), to, *count);
  const clang::QualType bytes = context_.getConstantArrayType(context_.UnsignedCharTy, llvm::APInt(64, *count), nullptr,
                                                              clang::ArraySizeModifier::Normal, 0);
  objects_.write(to, type, repacked(Value(*count, {ir::integer(ir::Type::U8, filler->getExtValue())}), bytes, type));
  return Value{{.pointer = to}};
}

} // namespace warpsmith::frontend::lift
