#include "analysis/frontend/lift/bits.h"

#include "analysis/structure/arithmetic.h"

namespace warpsmith::frontend::lift {
namespace {

using structure::convert;
using structure::operate;

ir::Type unsignedFor(int bytes) { return ir::integerType(std::max(bytes, 4), false); }

/// The value's bits, with zeros above them.
ir::Expr bitsIn(ir::Type wide, const ir::Expr &value) {
  const ir::Type own = ir::integerType(ir::sizeOf(value->type), false);
  if (value->op == ir::Op::Constant) return convert(wide, ir::integer(own, value->value.bits));
  return convert(wide, value->type == ir::Type::Bool ? value : structure::reinterpret(own, value));
}

ir::Expr lowBitsAs(ir::Type type, const ir::Expr &bits) {
  if (bits->op == ir::Op::Constant) return ir::constant(ir::Scalar::ofBytes(type, &bits->value.bits));
  const ir::Expr low = convert(ir::integerType(ir::sizeOf(type), false), bits);
  return type == ir::Type::Bool ? convert(type, low) : structure::reinterpret(type, low);
}

ir::Expr shifted(ir::Op op, const ir::Expr &bits, const ir::Expr &count) {
  return ir::integerValue(count) == 0 ? bits : operate(op, bits, count);
}

ir::Expr ones(ir::Type type, int count) {
  return ir::integer(type, static_cast<int64_t>(~uint64_t{0} >> (64 - count)));
}

} // namespace

ir::Expr assemble(ir::Type type, const std::vector<Piece> &pieces) {
  ir::Expr whole;
  for (const auto &[value, offset] : pieces) {
    if (offset == 0 && value->type == type) return value;
    const ir::Expr part = shifted(offset < 0 ? ir::Op::Shr : ir::Op::Shl,
                                  bitsIn(unsignedFor(std::max(ir::sizeOf(value->type), ir::sizeOf(type))), value),
                                  ir::integer(ir::Type::I32, 8 * std::abs(offset)));
    whole = whole ? operate(ir::Op::Or, whole, convert(whole->type, part)) : part;
  }
  return whole ? lowBitsAs(type, whole) : nullptr;
}

ir::Expr extractBits(ir::Type type, const ir::Expr &word, const ir::Expr &first, int count) {
  const ir::Type wide = unsignedFor(std::max(ir::sizeOf(word->type), ir::sizeOf(type)));
  const ir::Expr bits = shifted(ir::Op::Shr, bitsIn(wide, word), first);
  if (count >= 8 * ir::sizeOf(type)) return lowBitsAs(type, bits);
  const ir::Expr field = operate(ir::Op::And, bits, ones(wide, count)),
                 sign = ir::integer(wide, int64_t{1} << (count - 1));
  return lowBitsAs(type, ir::isSigned(type) ? operate(ir::Op::Sub, operate(ir::Op::Xor, field, sign), sign) : field);
}

ir::Expr insertBits(const ir::Expr &word, const ir::Expr &value, const ir::Expr &first, int count) {
  const ir::Type wide = unsignedFor(ir::sizeOf(word->type));
  ir::Expr field = bitsIn(wide, value);
  if (count < 8 * ir::sizeOf(value->type)) field = operate(ir::Op::And, field, ones(wide, count));
  const ir::Expr others = operate(ir::Op::BitNot, shifted(ir::Op::Shl, ones(wide, count), first));
  return lowBitsAs(word->type, operate(ir::Op::Or, operate(ir::Op::And, bitsIn(wide, word), others),
                                       shifted(ir::Op::Shl, field, first)));
}

} // namespace warpsmith::frontend::lift
