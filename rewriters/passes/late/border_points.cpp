#include "rewriters/passes/late/border_points.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Slab `outside` holds the points outside the inner box along that axis and inside it along all slower ones.
Polynomial lengthInSlab(const std::vector<BoxSide> &sides, size_t outside, size_t axis) {
  const BoxSide &side = sides[axis];
  return axis < outside ? side.extent : axis == outside ? side.extent - side.innerExtent : side.innerExtent;
}

Block decodeSlab(const std::vector<BoxSide> &sides, size_t outside, const Var &rank) {
  Block code;
  Expr rest = ref(rank);
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    const BoxSide &side = sides[axis];
    const Expr length = kernelInt(lengthInSlab(sides, outside, axis));
    const Expr step = axis + 1 == sides.size() ? rest : rest % length;
    rest = rest / length;
    code.push_back(Stmt{Assign{side.index, step + kernelInt(axis > outside ? side.innerBegin : side.begin)}});
    if (axis != outside) continue;
    const Stmt skipInner{Assign{side.index, side.index + kernelInt(side.innerExtent)}};
    const Expr isPastStart = ge(side.index, kernelInt(side.innerBegin));
    code.push_back(side.innerBegin == side.begin ? skipInner : Stmt{If{isPastStart, {skipInner}, {}}});
  }
  return code;
}

} // namespace

Expr kernelInt(const Polynomial &value) {
  facts::Context small;
  for (const Expr &atom : value.atoms()) small.axes[atom->variable] = {.range = {0, 1}};
  return cast(Type::I32, Facts({}, small).toExpr(value));
}

Block atBorderPoint(const std::vector<BoxSide> &sides, const Expr &rank, const Expr &count, const Block &body) {
  const Var point = makeLocal("point", Type::I32);
  Block decode;
  for (size_t outside = 0; outside < sides.size(); ++outside) {
    if (!sides[outside].hasBorder()) continue;
    Block slab = decodeSlab(sides, outside, point);
    if (decode.empty()) {
      decode = std::move(slab);
      continue;
    }
    // Each partial product is at most the slab's size, or else the slab is empty and its first factor is 0.
    Expr size = kernelInt(lengthInSlab(sides, outside, outside));
    for (size_t axis = 0; axis < sides.size(); ++axis)
      if (axis != outside) size = size * kernelInt(lengthInSlab(sides, outside, axis));
    decode.insert(decode.begin(), Stmt{Assign{point, point - size}});
    decode = {Stmt{If{lt(point, size), std::move(slab), std::move(decode)}}};
  }
  Block atPoint;
  for (const BoxSide &side : sides) atPoint.push_back(Stmt{Declare{side.index, nullptr}});
  append(atPoint, std::move(decode));
  append(atPoint, body);
  return {Stmt{Declare{point, rank}}, Stmt{If{lt(point, count), duplicate(atPoint), {}}}};
}

} // namespace warpsmith::rewrite
