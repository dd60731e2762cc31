#include "analysis/frontend/lift/offset.h"

#include "analysis/structure/arithmetic.h"

#include <numeric>

namespace warpsmith::frontend::lift {

using ir::Type;
using namespace structure;

void Offset::add(const ir::Expr &index, int64_t scale) {
  if (const auto known = ir::integerValue(index))
    bytes = static_cast<int64_t>(static_cast<uint64_t>(bytes) + static_cast<uint64_t>(*known) * scale);
  else if (scale != 0)
    terms.push_back({index->type == Type::Bool ? convert(Type::I32, index) : index, scale});
}

int64_t Offset::granule(int64_t unit) const {
  for (const Term &term : terms) unit = std::gcd(unit, term.scale);
  return std::gcd(unit, bytes % unit);
}

ir::Expr Offset::count(int64_t unit) const {
  ir::Expr sum = ir::integer(Type::I64, 0);
  for (const auto &[index, scale] : terms) {
    const ir::Expr term = times(convert(Type::I64, index), ir::integer(Type::I64, std::abs(scale) / unit));
    sum = scale > 0 ? plus(sum, term) : minus(sum, term);
  }
  return plus(sum, ir::integer(Type::I64, bytes / unit));
}

ir::Expr Offset::index(int64_t unit) const {
  if (terms.size() == 1 && terms[0].scale == unit && bytes == 0) return terms[0].index;
  if (terms.empty() && bytes / unit == static_cast<int32_t>(bytes / unit)) return ir::integer(Type::I32, bytes / unit);
  return count(unit);
}

Offset Offset::rescaled(int64_t from, int64_t to) const {
  Offset result{.bytes = bytes / from * to};
  for (const auto &[index, scale] : terms) result.add(index, scale / from * to);
  return result;
}

} // namespace warpsmith::frontend::lift
