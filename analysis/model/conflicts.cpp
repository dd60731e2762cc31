#include "analysis/model/conflicts.h"

#include "analysis/ir/walk.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

/// Bounds the quadratic search where every thread touches one address.
constexpr size_t kMaxRivals = 96;

struct Touch {
  Access access;
  Point thread;
  /// A read of what this thread has stored, with that value in `access`.
  bool readsOwnStore = false;
};

std::set<Point> threadsToTrace(const Sample &sample, const Domain &domain) {
  const Point extent = extentOf(sample);
  std::set<Point> anchors{domain.centre, Point{}}, threads;
  Point seam = domain.centre;
  for (int axis = 0; axis < 3; ++axis) seam.at(axis) -= seam.at(axis) % sample.block.at(axis);
  anchors.insert(seam);
  for (int corner = 0; corner < 8; ++corner) {
    Point anchor;
    for (int axis = 0; axis < 3; ++axis) anchor.at(axis) = (corner >> axis & 1 ? domain.last : domain.first).at(axis);
    anchors.insert(anchor);
  }
  const auto add = [&](Point thread, int axis, int64_t distance) {
    thread.at(axis) += distance;
    if (thread.at(axis) >= 0 && thread.at(axis) < extent.at(axis)) threads.insert(thread);
  };
  for (const Point &anchor : anchors) {
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t block = sample.block.at(axis),
                    run = std::clamp<int64_t>(block, 4, anchor == domain.centre || anchor == seam ? 4 : 32);
      for (int64_t distance = -run; distance <= run; ++distance) add(anchor, axis, distance);
      for (const int64_t distance : {-block, block}) add(anchor, axis, distance);
    }
    for (const int64_t row : {anchor[1] - 1, anchor[1] + 1})
      for (const int64_t distance : {-1, 1})
        if (row >= 0 && row < extent[1]) add({anchor[0], row, anchor[2]}, 0, distance);
  }
  return threads;
}

/// Whether blocks may be waiting for each other, with fences or by spinning.
bool synchronisesBlocks(const Block &body) {
  return anyStmt(body, [&](const Stmt &stmt) {
    const auto *loop = stmt.as<While>();
    return isEffect(stmt, EffectKind::Fence) || (isOpaque(stmt) && targetOf(stmt)) ||
           (loop && hasEffect(loop->body, EffectKind::Atomic));
  });
}

class Search {
public:
  Search(const Tracer &tracer, const Sample &sample, const ConflictOptions &options)
      : tracer_(tracer), sample_(sample), options_(options),
        blocksSynchronise_(synchronisesBlocks(tracer.kernel().body)) {}

  void add(const Point &thread) {
    std::unordered_map<uint64_t, Value> stored;
    for (const Access &access : tracer_.run(sample_, thread).accesses) {
      if (!isGlobal(access.variable()) || access.index > Knowledge::Known) continue;
      Touch touch{access, thread};
      if (access.kind == AccessKind::Write) stored[access.address] = access.value;
      if (const auto own = stored.find(access.address); access.kind == AccessKind::Read && own != stored.end()) {
        touch.readsOwnStore = true;
        touch.access.value = own->second;
      }
      if ((access.certain || options_.uncertain) && !options_.ignored.contains(access.site))
        (access.kind == AccessKind::Write ? writes_ : others_).push_back(touch);
    }
  }

  std::optional<Conflict> find() {
    std::multimap<uint64_t, const Touch *> byAddress;
    for (const Touch &write : writes_) byAddress.emplace(write.access.address, &write);
    for (const auto *touches : {&others_, &writes_}) {
      for (const Touch &touch : *touches) {
        // Accesses are aligned to their size, which is at most 16.
        auto rival = byAddress.lower_bound(touch.access.address & ~uint64_t{15});
        const auto end = byAddress.lower_bound(touch.access.address + touch.access.bytes);
        for (size_t tried = 0; rival != end && rival != byAddress.end() && tried < kMaxRivals; ++rival, ++tried)
          if (const Touch &write = *rival->second; conflict(write, touch))
            return Conflict{write.access, touch.access, write.thread, touch.thread};
      }
    }
    return std::nullopt;
  }

private:
  bool conflict(const Touch &write, const Touch &other) const {
    const Access &a = write.access, &b = other.access;
    const bool overlap = a.address < b.address + b.bytes && b.address < a.address + a.bytes;
    if (!overlap || write.thread == other.thread || ordered(write, other)) return false;
    if (b.kind != AccessKind::Write && !other.readsOwnStore) return true;
    const bool comparable = std::max(a.value.knowledge, b.value.knowledge) != Knowledge::Foreign && a.bytes == b.bytes;
    return comparable ? a.value.scalar.bits != b.value.scalar.bits : options_.strict;
  }

  int64_t warpOf(const Point &thread) const {
    const auto &block = sample_.block;
    return ((thread[2] % block[2] * block[1] + thread[1] % block[1]) * block[0] + thread[0] % block[0]) / kWarpSize;
  }

  bool ordered(const Touch &a, const Touch &b) const {
    for (int axis = 0; axis < 3; ++axis)
      if (a.thread.at(axis) / sample_.block.at(axis) != b.thread.at(axis) / sample_.block.at(axis))
        return blocksSynchronise_;
    if (a.access.barriers != b.access.barriers) return true;
    return warpOf(a.thread) == warpOf(b.thread) && a.access.warpSyncs != b.access.warpSyncs;
  }

  const Tracer &tracer_;
  const Sample &sample_;
  const ConflictOptions &options_;
  bool blocksSynchronise_;
  std::vector<Touch> writes_;
  std::vector<Touch> others_;
};

} // namespace

std::optional<Conflict> findConflict(const Tracer &tracer, const Sample &sample, const Domain &domain,
                                     const ConflictOptions &options) {
  Search search(tracer, sample, options);
  for (const Point &thread : threadsToTrace(sample, domain)) search.add(thread);
  return search.find();
}

} // namespace warpsmith::model
