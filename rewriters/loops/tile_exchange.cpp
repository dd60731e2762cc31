#include "rewriters/loops/tile_exchange.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/product_operand.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {

using namespace ir;
using Point = Lattice::Point;
using Tap = Lattice::Tap;

TileExchange::TileExchange(const Lattice::Sweep &sweep, const TileShape &shape, const std::vector<Var> &cells)
    : shape_(shape), own_{.end = shape.own} {
  for (const auto &[field, tap] : std::views::keys(sweep.taps))
    if (tap != Tap{}) addTap(fields_.try_emplace(field, Field{cells[field], own_}).first->second, tap);
  constexpr int64_t kWidestCell = 8;
  int64_t padding = 0;
  for (const Field &field : std::views::values(fields_))
    for (const Tap &owner : std::views::keys(field.foreign))
      padding = std::max(padding, kWidestCell * std::abs(ranksTo(owner)));
  sharedBytes_ = padding;
  for (Field &field : std::views::values(fields_)) {
    const Type type = field.cells->type;
    field.near = makeRegisters(field.cells->name + "_near", type, field.window.count());
    chooseSlabs(field);
    int moved = 0;
    for (Slab &slab : field.slabs) {
      slab.offset = sharedBytes_;
      sharedBytes_ += int64_t{slab.patch.count()} * shape.threadCount() * sizeOf(type);
      moved += slab.patch.count();
    }
    for (const Patch &patch : std::views::values(field.foreign)) moved += patch.count();
    words_ += moved * std::max(sizeOf(type) / 4, 1);
  }
  sharedBytes_ += padding;
}

void TileExchange::addTap(Field &field, const Tap &tap) const {
  for (int number = 0; number < own_.count(); ++number) {
    Patch cell;
    Tap owner{};
    for (int axis = 0, rest = number; axis < static_cast<int>(Lattice::kAxes); rest /= own_.side(axis++)) {
      const int side = own_.side(axis), at = rest % side + tap.at(axis);
      owner.at(axis) = (at < 0 ? at - side + 1 : at) / side;
      cell.begin.at(axis) = at;
      cell.end.at(axis) = at + 1;
    }
    field.window = field.window.around(cell);
    if (owner == Tap{}) continue;
    Patch &patch = field.foreign.try_emplace(owner, cell).first->second;
    patch = patch.around(cell);
  }
}

/// One for each face of a thread's cells that others read, unless all of them together are no more.
void TileExchange::chooseSlabs(Field &field) const {
  std::map<std::pair<ptrdiff_t, bool>, Patch> faces;
  for (const auto &[owner, patch] : field.foreign) {
    const auto *const across = std::ranges::find_if(owner, [](int threads) { return threads != 0; });
    const Patch shown = inOwner(patch, owner);
    Patch &face = faces.try_emplace({across - owner.begin(), *across < 0}, shown).first->second;
    face = face.around(shown);
  }
  int count = 0;
  for (const Patch &face : std::views::values(faces)) {
    field.slabs.push_back({face});
    count += face.count();
  }
  if (count >= own_.count()) field.slabs = {{own_}};
}

Patch TileExchange::inOwner(Patch patch, const Tap &owner) const {
  for (size_t axis = 0; axis < Lattice::kAxes; ++axis) {
    patch.begin.at(axis) -= owner.at(axis) * own_.side(axis);
    patch.end.at(axis) -= owner.at(axis) * own_.side(axis);
  }
  return patch;
}

int TileExchange::ranksTo(const Tap &owner) const {
  return (owner[2] * shape_.threads[1] + owner[1]) * shape_.threads[0] + owner[0];
}

Block TileExchange::write(const Var &shared, const Polynomial &half, int64_t halfBytes, const Var &rank) const {
  Block stores, loads;
  for (const Field &field : std::views::values(fields_)) {
    const Type type = field.cells->type;
    const auto inShared = [&](const Slab &slab, const Point &cell, const Tap &owner) {
      const Polynomial index = half * (halfBytes / sizeOf(type)) + slab.patch.numberOf(cell) * shape_.threadCount() +
                               Polynomial::of(rank) + (slab.offset / sizeOf(type) + ranksTo(owner));
      return load(type, shared, asSmall(index), sizeOf(type));
    };
    const auto held = [&](const Point &cell) { return itemOf(field.cells, asSmall(own_.numberOf(cell))); };
    const auto keep = [&](const Point &cell, const Tap &owner, const Expr &value) {
      Point place;
      for (size_t axis = 0; axis < Lattice::kAxes; ++axis)
        place.at(axis) = cell.at(axis) + int64_t{owner.at(axis)} * own_.side(axis);
      return Block{Stmt{Store{itemOf(field.near, asSmall(field.window.numberOf(place))), value}}};
    };
    for (const Slab &slab : field.slabs)
      append(stores, slab.patch.forEach(
                         [&](const Point &cell) { return Block{Stmt{Store{inShared(slab, cell, {}), held(cell)}}}; }));
    loads.push_back(Stmt{Declare{field.near, nullptr}});
    append(loads, own_.forEach([&](const Point &cell) { return keep(cell, {}, held(cell)); }));
    for (const auto &[owner, patch] : field.foreign) {
      const Patch shown = inOwner(patch, owner);
      const Slab &slab = *std::ranges::find_if(
          field.slabs, [&](const Slab &one) { return one.patch.around(shown).count() == one.patch.count(); });
      append(loads, shown.forEach([&](const Point &cell) { return keep(cell, owner, inShared(slab, cell, owner)); }));
    }
  }
  stores.push_back(barrier());
  append(stores, std::move(loads));
  return stores;
}

Expr TileExchange::valueOf(size_t field, const Point &cell, const Tap &tap) const {
  const Field &own = fields_.at(field);
  return itemOf(own.near, asSmall(own.window.numberOf({cell[0] + tap[0], cell[1] + tap[1], cell[2] + tap[2]})));
}

} // namespace warpsmith::rewrite
