#include "rewriters/emit/print/places.h"

#include "analysis/structure/arithmetic.h"

#include <algorithm>
#include <utility>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A distance in bytes.
struct Distance {
  std::vector<std::pair<Expr, int64_t>> terms;
  int64_t constant = 0;

  /// Adds `index * scale`, taken apart as far as it is no multiple of `stride`. Sums of ints are the user's own
  /// subscripts, and are taken apart only if `isDeep`.
  void add(const Expr &index, int64_t scale, int64_t stride, bool isDeep) {
    const std::vector<Expr> &operands = index->operands;
    const bool opens =
        (stride == 0 || scale % stride != 0) && (sizeOf(index->type) == 8 || (isDeep && index->type == Type::I32));
    const auto factor = index->op == Op::Mul ? integerValue(operands[1]) : std::nullopt;
    constexpr int64_t kLargestFactor = 1 << 24;
    if (const auto value = integerValue(index); value && std::abs(*value) < kLargestFactor) {
      constant += *value * scale;
    } else if (opens && (index->op == Op::Add || index->op == Op::Sub)) {
      add(operands[0], scale, stride, isDeep);
      add(operands[1], index->op == Op::Add ? scale : -scale, stride, isDeep);
    } else if (opens && factor && std::abs(*factor) < kLargestFactor && std::abs(scale) < kLargestFactor) {
      add(operands[0], scale * *factor, stride, isDeep);
    } else if (opens && index->op == Op::Cast && sizeOf(index->type) == 8 &&
               (operands[0]->type == Type::I32 || sizeOf(operands[0]->type) == 8) && isInteger(operands[0]->type)) {
      add(operands[0], scale, stride, isDeep);
    } else {
      terms.emplace_back(index, scale);
    }
  }

  /// Takes out all whole strides, and returns their number.
  Expr take(int64_t stride) {
    const int64_t left = (constant % stride + stride) % stride, whole = (std::exchange(constant, left) - left) / stride;
    const auto taken =
        std::ranges::stable_partition(terms, [&](const auto &term) { return term.second % stride != 0; });
    Expr count = integer(Type::I64, 0);
    for (const auto &[index, scale] : taken) {
      const Expr term = structure::times(cast(Type::I64, index), integer(Type::I64, std::abs(scale) / stride));
      count = scale > 0 ? structure::plus(count, term) : structure::minus(count, term);
    }
    terms.erase(taken.begin(), taken.end());
    return structure::plus(count, integer(Type::I64, whole));
  }
};

bool descend(const Shape &shape, Distance distance, int size, bool isDeep, PlacePath &path) {
  if (shape.element) {
    const bool isInner = !path.steps.empty();
    const Expr index = distance.take(shape.element->size);
    // Either could be an index that runs on into the next row.
    if ((isInner && isDeep && !integerValue(index)) ||
        (shape.element->element && integerValue(index) == 0 && !distance.terms.empty()))
      return false;
    path.steps.emplace_back(index);
    return descend(*shape.element, distance, size, isDeep, path);
  }
  if (shape.members.empty()) {
    path.leaf = &shape;
    return distance.terms.empty() && distance.constant == 0 && shape.size == size;
  }
  return std::ranges::any_of(shape.members, [&](const Shape::Member &member) {
    if (!member.isPublic || distance.constant < member.offset ||
        distance.constant >= member.offset + member.shape->size)
      return false;
    PlacePath longer = path;
    longer.steps.emplace_back(member.name);
    if (!descend(*member.shape, {distance.terms, distance.constant - member.offset}, size, isDeep, longer))
      return false;
    path = std::move(longer);
    return true;
  });
}

} // namespace

std::optional<PlacePath> pathOf(const Expr &load) {
  const Variable &memory = *load->variable;
  const Shape whole = memory.storage == Storage::Buffer ? Shape{.element = memory.shape} : Shape();
  const Shape &shape = whole.element ? whole : *memory.shape;
  for (const bool isDeep : {false, true}) {
    Distance distance;
    distance.add(load->operands[0], load->unit, shape.element ? shape.element->size : shape.size, isDeep);
    if (PlacePath path; descend(shape, distance, sizeOf(load->type), isDeep, path)) return path;
  }
  return std::nullopt;
}

std::optional<Indexed> asIndexed(const Expr &address, int64_t size) {
  Distance distance;
  distance.add(address, 1, size == 1 ? 0 : size, false);
  if (distance.terms.empty() || distance.terms.front().second != 1 || sizeOf(distance.terms.front().first->type) != 8)
    return std::nullopt;
  const Expr base = distance.terms.front().first;
  distance.terms.erase(distance.terms.begin());
  const Expr index = distance.take(size);
  if (!distance.terms.empty() || distance.constant != 0) return std::nullopt;
  return Indexed{base, integerValue(index) == 0 ? nullptr : index};
}

} // namespace warpsmith::rewrite
