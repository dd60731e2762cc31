// Stores define the fields, loads become taps, and what both reach decides the checks.
#include "rewriters/loops/lattice.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/loops/edges.h"
#include "rewriters/loops/stale_values.h"
#include "rewriters/loops/taps.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using Box = Lattice::Box;
using Field = Lattice::Field;
using Sweep = Lattice::Sweep;

constexpr const char *kAsSampled = "the launches' ranges lie to each other as they did";
constexpr const char *kApart = "the buffers do not overlap";
constexpr size_t kMostFields = 40;

class LatticeReader {
public:
  LatticeReader(Program &work, std::vector<Nest> nests, bool pointsAreEdges) : work_(work), nests_(std::move(nests)) {
    for (const Nest &nest : nests_) lattice_.rank = std::max(lattice_.rank, nest.axes.size());
    if (lattice_.rank > Lattice::kAxes) throw Refusal("its points have more than three axes");
    if (lattice_.rank > 1 || pointsAreEdges) splitEdges(pointsAreEdges);
    for (const Nest &nest : nests_) addSweep(nest);
    if (lattice_.fields.empty()) throw Refusal("its launches write no grid");
    lattice_.box = lattice_.fields[0].written;
    for (const Field &field : lattice_.fields) lattice_.box = around(lattice_.box, field.written);
    for (size_t at = 0; at < nests_.size(); ++at) {
      Sweep &sweep = lattice_.sweeps[at];
      replaceStores(sweep, nests_[at]);
      if (sweep.isPoint)
        placePoint(sweep, nests_[at]);
      else
        std::ranges::move(replaceLoadsByTaps(work_, nests_[at], lattice_, sweep), std::back_inserter(reached_));
      makeStaleValuesHarmless(sweep);
    }
    findMargins();
    requireRoom();
    for (size_t field = 0; field < lattice_.fields.size(); ++field) lattice_.fields[field].isLive = isLive(field);
  }

  Lattice take() { return std::move(lattice_); }

private:
  void require(const Polynomial &value, const char *purpose) {
    if (!work_.plan.requireNonNegative(value, purpose)) throw Refusal(concat("it does not hold that ", purpose));
  }

  int64_t sampled(const Polynomial &value) const {
    const std::optional<int64_t> number = work_.plan.onSample(value);
    if (!number) throw Refusal("its offsets cannot be computed before the launch");
    return *number;
  }

  /// Whichever is the lesser, or with a `sign` of -1 the greater, on the sample. It is required to stay so.
  Polynomial extreme(const Polynomial &one, const Polynomial &other, int sign) {
    const bool isFirst = sampled((other - one) * sign) >= 0;
    require((isFirst ? other - one : one - other) * sign, kAsSampled);
    return isFirst ? one : other;
  }

  Box around(Box box, const Box &other) {
    for (size_t axis = 0; axis < lattice_.rank; ++axis) {
      box.begin.at(axis) = extreme(box.begin.at(axis), other.begin.at(axis), 1);
      box.end.at(axis) = extreme(box.end.at(axis), other.end.at(axis), -1);
    }
    return box;
  }

  static std::pair<Polynomial, Polynomial> endsOf(const Field &field, const Box &box) {
    return {field.offsetOf(box.begin),
            field.offsetOf({box.end[0] - 1, box.end[1] - 1, box.end[2] - 1}) + sizeOf(field.type)};
  }

  /// The field of which each point of the sweep writes its own cell here. It may be a new one.
  size_t fieldWrittenBy(const Stmt &store, const Sweep &sweep, const Nest &nest) {
    const Expr target = targetOf(store);
    const Facts known = enter(work_, nest);
    Field field{target->variable, target->type};
    field.base = work_.plan.unwrappedOffsetOf(target, known);
    for (size_t axis = 0; axis < nest.axes.size(); ++axis) {
      const Expr index = ir::ref(sweep.index.at(axis));
      field.strides.at(axis) = field.base.coefficientOf(index).value_or(0);
      field.base = field.base.replaced(index, 0);
    }
    if (field.strides[0].asConstant().value_or(0) < sizeOf(field.type) || !Facts::isUniform(field.base) ||
        !Facts::isUniform(field.strides[1]) || !Facts::isUniform(field.strides[2]) || field.rank() != lattice_.rank)
      throw Refusal(concat("a point does not write a cell of its own in ", field.buffer->name), store.location);
    for (size_t number = 0; number < lattice_.fields.size(); ++number) {
      const Field &other = lattice_.fields[number];
      if (other.buffer != field.buffer) continue;
      if (other.strides != field.strides || (other.base == field.base && other.type != field.type))
        throw Refusal(concat(field.buffer->name, " is written in two layouts"), store.location);
      if (other.base == field.base) return number;
    }
    if (lattice_.fields.size() == kMostFields) throw Refusal("a cell has too many values", store.location);
    field.written = sweep.box;
    lattice_.fields.push_back(field);
    return lattice_.fields.size() - 1;
  }

  static bool storesGlobally(const Stmt &stmt) { return stmt.as<Store>() && isGlobal(targetOf(stmt)->variable); }

  void addSweep(const Nest &nest) {
    Sweep &sweep = lattice_.sweeps.emplace_back(Sweep{.body = nest.body, .isPoint = nest.axes.empty()});
    sweep.index = {makeLocal("x", Type::I32), makeLocal("y", Type::I32), makeLocal("z", Type::I32)};
    for (size_t axis = 0; axis < nest.axes.size(); ++axis) {
      sweep.index.at(axis) = nest.axes[axis].index;
      sweep.box.begin.at(axis) = nest.axes[axis].domain.begin;
      sweep.box.end.at(axis) = nest.axes[axis].domain.end;
    }
    forEachStmt(nest.body, [&](const Stmt &stmt) {
      if (stmt.as<Effect>()) throw Refusal("an atomic cannot be made twice", stmt.location);
      if (sweep.isPoint || !storesGlobally(stmt)) return;
      const size_t number = fieldWrittenBy(stmt, sweep, nest);
      lattice_.fields[number].written = around(lattice_.fields[number].written, sweep.box);
    });
  }

  /// The launches over the whole grid show how its cells lie.
  void splitEdges(bool ofPoints) {
    const size_t rank = lattice_.rank;
    for (const Nest &nest : nests_)
      if (nest.axes.size() >= rank) addSweep(nest);
    const auto isEdge = [&](const Nest &nest) { return nest.hasAxes() ? nest.axes.size() < rank : ofPoints; };
    std::vector<Nest> all;
    for (const Nest &nest : nests_)
      std::ranges::move(isEdge(nest) ? edgesOf(work_, nest, lattice_.fields) : std::vector{nest},
                        std::back_inserter(all));
    nests_ = std::move(all);
    lattice_ = {.rank = rank};
  }

  /// Its accesses have to be to one cell, which the launcher finds from the first of them.
  size_t fieldOfPoint(const Expr &access, const Facts &known, Sweep &sweep) {
    const Polynomial offset = known.offsetOf(access);
    for (size_t number = 0; number < lattice_.fields.size() && Facts::isUniform(offset); ++number) {
      const Field &field = lattice_.fields[number];
      if (field.buffer != access->variable || field.type != access->type) continue;
      LaunchPlan plan = work_.plan;
      Box box = sweep.box;
      Expr bytes = hostExpr(offset - field.base);
      for (size_t axis = lattice_.rank; sweep.taps.empty() && axis-- > 0;) {
        box.begin.at(axis) = plan.define(concat("point_", "xyz"[axis]), bytes / hostExpr(field.strides.at(axis)));
        box.end.at(axis) = box.begin.at(axis) + 1;
        bytes = bytes % hostExpr(field.strides.at(axis));
      }
      constexpr const char *kInside = "the single thread works on a cell that the others write";
      bool isCell = plan.require(eq(hostExpr(offset), hostExpr(field.offsetOf(box.begin))), kInside);
      for (size_t axis = 0; axis < lattice_.rank; ++axis)
        isCell = isCell && plan.requireNonNegative(box.begin.at(axis) - field.written.begin.at(axis), kInside) &&
                 plan.requireNonNegative(field.written.end.at(axis) - box.end.at(axis), kInside);
      if (!isCell) continue;
      work_.plan = std::move(plan);
      sweep.box = box;
      return number;
    }
    throw Refusal(concat("a single thread uses ", access->variable->name, " elsewhere than in one cell of the grid"),
                  access->location ? *access->location : Location());
  }

  void placePoint(Sweep &sweep, const Nest &nest) {
    const Facts known = enter(work_, nest);
    for (const Field &field : lattice_.fields)
      replaceLoads(sweep.body, field.buffer, [&](const LoadSite &site) {
        const size_t number = *sweep.reads.insert(fieldOfPoint(site.load, known, sweep)).first;
        return ir::ref(variableOf(lattice_, sweep, number, {}));
      });
  }

  void replaceStores(Sweep &sweep, const Nest &nest) {
    const std::function<std::set<size_t>(Block &)> replace = [&](Block &block) {
      std::set<size_t> always;
      for (Stmt &stmt : block) {
        if (storesGlobally(stmt)) {
          const size_t number = sweep.isPoint ? fieldOfPoint(targetOf(stmt), enter(work_, nest), sweep)
                                              : fieldWrittenBy(stmt, sweep, nest);
          stmt.node = Assign{variableOf(lattice_, sweep, number, {}), stmt.as<Store>()->value};
          always.insert(*sweep.writes.insert(number).first);
        }
        std::vector<std::set<size_t>> arms;
        for (Block *inner : blocksOf(stmt)) arms.push_back(replace(*inner));
        if (stmt.as<If>()) std::ranges::set_intersection(arms.at(0), arms.at(1), std::inserter(always, always.end()));
      }
      return always;
    };
    sweep.fills = replace(sweep.body);
    for (const size_t field : sweep.fills) reached_.push_back({field, sweep.box, true});
  }

  void findMargins() {
    using Margins = decltype(lattice_.margins);
    const auto widen = [](Margins &margins, const Margins &by, const Lattice::Tap &tap) {
      for (size_t axis = 0; axis < Lattice::kAxes; ++axis) {
        margins.at(axis)[0] = std::max(margins.at(axis)[0], by.at(axis)[0] + std::max(-tap.at(axis), 0));
        margins.at(axis)[1] = std::max(margins.at(axis)[1], by.at(axis)[1] + std::max(tap.at(axis), 0));
      }
    };
    std::vector<Margins> ofFields(lattice_.fields.size());
    for (const Sweep &sweep : lattice_.sweeps) {
      Margins reach{};
      for (const auto &[place, variable] : sweep.taps) widen(reach, ofFields[place.first], place.second);
      for (const size_t field : sweep.writes) widen(ofFields[field], reach, {});
      widen(lattice_.margins, reach, {});
    }
    if (lattice_.margins == Margins{}) throw Refusal("its points read no neighbours of what the loop writes");
  }

  /// By buffer, the offsets between which cells lie.
  using Hulls = VarMap<std::pair<Polynomial, Polynomial>>;

  /// Returns whether the hull of the field's buffer had to grow for the box, on the sample.
  bool cover(Hulls &hulls, const Field &field, const Box &box) const {
    const auto [first, end] = endsOf(field, box);
    const auto [hull, isNew] = hulls.try_emplace(field.buffer, first, end);
    const bool startsEarlier = sampled(first - hull->second.first) < 0,
               endsLater = sampled(end - hull->second.second) > 0;
    if (startsEarlier) hull->second.first = first;
    if (endsLater) hull->second.second = end;
    return isNew || startsEarlier || endsLater;
  }

  /// The cells of a field that a tile may use.
  std::vector<Box> boxesOf(size_t number) const {
    std::vector<Box> boxes{lattice_.fields[number].written};
    for (const Reached &one : reached_)
      if (one.field == number && !one.isCertain) boxes.push_back(one.box);
    return boxes;
  }

  /// Where a mask may keep the original from the outermost cells, only the allocation shows that they exist.
  void coverMaskedCells(Hulls &hulls) {
    VarSet masked;
    for (size_t number = 0; number < lattice_.fields.size(); ++number)
      for (const Box &box : boxesOf(number))
        if (cover(hulls, lattice_.fields[number], box)) masked.insert(lattice_.fields[number].buffer);
    constexpr const char *kOwned = "the masked grid has an allocation of its own";
    for (const Var &buffer : masked) {
      const auto &[first, end] = hulls.at(buffer);
      if (!work_.plan.requireNonNegative(first, kOwned) ||
          !work_.plan.require(call(Type::Bool, kOwnAllocation, {ir::ref(buffer), hostExpr(end)}), kOwned))
        throw Refusal(concat("the outermost cells of ", buffer->name,
                             " are used only under a test, and no allocation of its own shows that they exist"));
    }
  }

  /// A tile loads and stores cells that the original may skip, so they must lie between some that exist.
  void requireRoom() {
    Hulls hulls;
    std::vector<Box> needed;
    for (const Field &field : lattice_.fields) needed.push_back(field.written);
    for (const Reached &one : reached_) {
      const Field &field = lattice_.fields[one.field];
      for (size_t axis = 0; axis < lattice_.rank; ++axis)
        if (one.leaves.at(axis) && lattice_.wraps.at(axis))
          throw Refusal("some loads wrap round an edge, and others go beyond it");
      if (one.isCertain)
        cover(hulls, field, one.box);
      else
        needed[one.field] = around(needed[one.field], one.box);
    }
    coverMaskedCells(hulls);
    for (size_t number = 0; number < lattice_.fields.size(); ++number) {
      Field &field = lattice_.fields[number];
      const auto &[first, end] = hulls.at(field.buffer);
      const std::vector<Box> boxes = boxesOf(number);
      for (const Box &box : boxes) {
        require(endsOf(field, box).first - first, "the cells lie within their buffer");
        require(end - endsOf(field, box).second, "the cells lie within their buffer");
      }
      if (boxes.size() > 1) field.hull = {first, end - sizeOf(field.type)};
      requireOwnCells(number, needed);
    }
    for (size_t axis = 0; axis < lattice_.rank; ++axis) {
      const auto &[before, after] = lattice_.margins.at(axis);
      if (lattice_.wraps.at(axis))
        require(lattice_.box.end.at(axis) - lattice_.box.begin.at(axis) - 1 - std::max(before, after),
                "no cell is its own neighbour");
    }
    requireBuffersApart(hulls);
  }

  void requireOwnCells(size_t number, const std::vector<Box> &needed) {
    const Field &field = lattice_.fields[number];
    const auto requireRows = [&](const Box &box) {
      for (size_t axis = 0; axis + 1 < lattice_.rank; ++axis)
        require(field.strides.at(axis + 1) - field.strides.at(axis) * (box.end.at(axis) - box.begin.at(axis)),
                "rows do not overlap");
    };
    requireRows(needed[number]);
    for (size_t earlier = 0; earlier < number; ++earlier) {
      const Field &other = lattice_.fields[earlier];
      if (other.buffer != field.buffer) continue;
      if (const std::optional<int64_t> gap = (field.base - other.base).asConstant()) {
        const int64_t cell = field.strides[0].asConstant().value();
        const auto fit = [&](int64_t offset, const Field &lower, const Field &upper) {
          return offset >= sizeOf(lower.type) && offset + sizeOf(upper.type) <= cell;
        };
        if (fit(*gap, other, field) || fit(-*gap, field, other)) {
          requireRows(around(needed[number], needed[earlier]));
          continue;
        }
      }
      const auto own = endsOf(field, needed[number]), others = endsOf(other, needed[earlier]);
      require(sampled(own.first - others.first) > 0 ? own.first - others.second : others.first - own.second, kApart);
    }
  }

  void requireBuffersApart(const Hulls &hulls) {
    const auto addresses = [&](const Var &buffer) {
      const Expr start = cast(Type::I64, ir::ref(buffer));
      return std::pair(start + hostExpr(hulls.at(buffer).first), start + hostExpr(hulls.at(buffer).second));
    };
    const auto requireApart = [&](const Var &buffer, const Var &other, const std::pair<Expr, Expr> *reach) {
      const auto [from, to] = addresses(buffer);
      if (!(reach && work_.plan.require(either(le(to, reach->first), le(reach->second, from)), kApart)) &&
          !makeDisjointEverywhere(work_, buffer, other))
        throw Refusal(concat(buffer->name, " may overlap ", other->name));
    };
    for (const auto &[buffer, hull] : hulls)
      for (auto other = hulls.upper_bound(buffer); other != hulls.end(); ++other) {
        const std::pair<Expr, Expr> reach = addresses(other->first);
        requireApart(buffer, other->first, &reach);
      }
    for (const Nest &nest : nests_) {
      enter(work_, nest);
      work_.plan.footprints.clear();
      for (const Var &other : buffersReadIn(nest.body))
        for (const auto &[buffer, hull] : hulls)
          if (!hulls.contains(other)) requireApart(buffer, other, footprintOf(work_, other));
    }
  }

  bool isLive(size_t number) const {
    const Field &field = lattice_.fields[number];
    const auto first = std::ranges::find_if(lattice_.sweeps, [&](const Sweep &sweep) {
      return sweep.reads.contains(number) || sweep.writes.contains(number);
    });
    return field.hull || first->reads.contains(number) || !first->fills.contains(number) || first->box != field.written;
  }

  Program &work_;
  std::vector<Nest> nests_;
  Lattice lattice_;
  std::vector<Reached> reached_;
};

} // namespace

Lattice latticeOf(Program &work, const std::vector<Nest> &nests) {
  const Program start = work;
  try {
    return LatticeReader(work, nests, false).take();
  } catch (const Refusal &) {
    // A single thread that is no source in one cell may set the ends of a line, or the corners of a plane or a volume.
    if (std::ranges::all_of(nests, &Nest::hasAxes)) throw;
    work = start;
    return LatticeReader(work, nests, true).take();
  }
}

} // namespace warpsmith::rewrite
