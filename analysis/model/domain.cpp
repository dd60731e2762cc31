#include "analysis/model/domain.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

constexpr TraceOptions kGlance{.iterations = 3};

/// The last coordinate on the way from `good` to `limit` at which `holds` does, if it changes only once.
int64_t bisect(int64_t good, int64_t limit, const std::function<bool(int64_t)> &holds) {
  if (holds(limit)) return limit;
  while (std::abs(limit - good) > 1) {
    const int64_t middle = good + (limit - good) / 2;
    (holds(middle) ? good : limit) = middle;
  }
  return good;
}

Point findCentre(const Tracer &tracer, const ir::Sample &sample) {
  const Point extent = extentOf(sample);
  // A flat index puts the exact middle at the start of a row, so look a little further on as well.
  for (int64_t divisor = 2;; divisor *= 2) {
    Point middle{extent[0] / divisor, extent[1] / divisor, extent[2] / divisor}, best = middle;
    double most = 0;
    for (const int64_t shift : {0, 37, 421}) {
      const Point candidate{middle[0] + (shift < middle[0] / 4 ? shift : 0), middle[1], middle[2]};
      const double accesses = globalAccesses(tracer, sample, candidate);
      if (accesses > 0 && accesses >= most) {
        most = accesses;
        best = candidate;
      }
    }
    if (most > 0 || middle == Point{}) return best;
  }
}

/// Sets the domain's bounds on the axis, and returns the coordinates at which something changes along it.
std::set<int64_t> surveyAxis(const Tracer &tracer, const ir::Sample &sample, int axis, Domain &domain) {
  const int64_t end = extentOf(sample).at(axis) - 1, centre = domain.centre.at(axis), block = sample.block.at(axis);
  const auto accessesAt = [&](int64_t coordinate) {
    Point thread = domain.centre;
    thread.at(axis) = coordinate;
    return globalAccesses(tracer, sample, thread);
  };
  const double usual = accessesAt(centre);
  const auto works = [&](int64_t coordinate) { return accessesAt(coordinate) > 0; };
  const auto isInterior = [&](int64_t coordinate) { return accessesAt(coordinate) == usual; };
  // Where only some threads of each block work, the one in the centre's place speaks for its block.
  const auto blockWorks = [&](int64_t index) { return works(index * block + centre % block); };
  const int64_t firstBlock = bisect(centre / block, 0, blockWorks);
  const int64_t lastBlock = bisect(centre / block, end / block, blockWorks);
  const int64_t first = domain.first.at(axis) = bisect(firstBlock * block + centre % block, 0, works);
  const int64_t last = domain.last.at(axis) = bisect(lastBlock * block + centre % block, end, works);
  return {0,    block - 1,       first, bisect(centre, first, isInterior), centre, bisect(centre, last, isInterior),
          last, end + 1 - block, end};
}

} // namespace

Point extentOf(const ir::Sample &sample) {
  Point extent;
  for (int axis = 0; axis < 3; ++axis) extent.at(axis) = int64_t{sample.grid.at(axis)} * sample.block.at(axis);
  return extent;
}

double globalAccesses(const Tracer &tracer, const ir::Sample &sample, const Point &thread) {
  double total = 0;
  for (const Access &access : tracer.run(sample, thread, kGlance).accesses)
    if (isGlobal(access.variable())) total += access.weight;
  return total;
}

Domain findDomain(const Tracer &tracer, const ir::Sample &sample) {
  Domain domain;
  domain.centre = findCentre(tracer, sample);
  const std::set<int64_t> xs = surveyAxis(tracer, sample, 0, domain), ys = surveyAxis(tracer, sample, 1, domain),
                          zs = surveyAxis(tracer, sample, 2, domain);
  for (const int64_t z : zs)
    for (const int64_t y : ys)
      for (const int64_t x : xs) domain.landmarks.push_back({x, y, z});
  return domain;
}

bool rowsOverlap(const Tracer &tracer, const ir::Sample &sample, const Domain &domain) {
  const auto storesOf = [&](int64_t right, int64_t down) {
    std::map<uint64_t, int64_t> offsets;
    const Point thread{domain.centre[0] + right, domain.centre[1] + down, domain.centre[2]};
    for (const Access &access : tracer.run(sample, thread, kGlance).accesses)
      if (access.kind == AccessKind::Write && access.index <= Knowledge::Known && isGlobal(access.variable()))
        offsets[access.position] = access.offset;
    return offsets;
  };
  if (domain.centre[0] >= domain.last[0] || domain.centre[1] >= domain.last[1]) return false;
  const auto beside = storesOf(1, 0), below = storesOf(0, 1);
  return std::ranges::any_of(storesOf(0, 0), [&](const auto &store) {
    const auto &[position, offset] = store;
    if (!beside.contains(position) || !below.contains(position)) return false;
    const std::array steps{std::abs(static_cast<double>(beside.at(position)) - static_cast<double>(offset)),
                           std::abs(static_cast<double>(below.at(position)) - static_cast<double>(offset))};
    const int along = steps[0] < steps[1] ? 0 : 1;
    return steps.at(along) * static_cast<double>(domain.last.at(along) - domain.first.at(along)) >= steps.at(1 - along);
  });
}

std::optional<uint32_t> blocksToCover(const Tracer &tracer, ir::Sample sample, int axis, Point inside, uint32_t limit) {
  // With a grid this large, a grid-stride loop is a guard.
  sample.grid.at(axis) = limit + 1;
  const int64_t block = sample.block.at(axis);
  const auto behaviour = [&](int64_t index) {
    std::vector<double> accesses;
    for (const int64_t thread : {int64_t{0}, block / 2, block - 1}) {
      inside.at(axis) = index * block + thread;
      accesses.push_back(globalAccesses(tracer, sample, inside));
    }
    return accesses;
  };
  const std::vector<double> beyond = behaviour(limit);
  const auto doesMore = [&](int64_t index) { return !std::ranges::equal(behaviour(index), beyond, std::less_equal()); };
  // The first blocks may be all border.
  for (int64_t start = 0; start < limit; start = 2 * start + 1) {
    if (!doesMore(start)) continue;
    const int64_t blocks = bisect(start, limit, doesMore) + 1;
    // A first block with duties of its own is no sign of a guard.
    if (blocks == 1 && std::ranges::min(beyond) > 0) break;
    return blocks;
  }
  return std::nullopt;
}

void Span::include(const Access &access) {
  begin = std::min(begin, access.offset);
  end = std::max(end, std::min(access.offset, INT64_MAX - access.bytes) + access.bytes);
}

} // namespace warpsmith::model
