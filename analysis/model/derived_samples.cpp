#include "analysis/model/derived_samples.h"

#include "analysis/ir/walk.h"
#include "analysis/model/conflicts.h"
#include "analysis/model/dependences.h"
#include "analysis/model/resize.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

/// The largest independent size becomes `size`, and each of the others `step` less than the one before.
struct Rung {
  int64_t size;
  int64_t step;
};

/// Multiples of 16 that leave partial tiles of 32 and more, and odd sizes, in turn.
constexpr std::array<Rung, 7> kLadder{{{528, 96}, {517, 86}, {80, 16}, {67, 14}, {16, 0}, {7, 2}, {1, 0}}};
/// A lone size needs more to fill several blocks.
constexpr std::array<Rung, 2> kLongRungs{{{20016, 0}, {20011, 0}}};
constexpr Rung kShiftedRung{272, 32};

int64_t nextOddBelow(int64_t size, int /*rank*/) { return size - 1 - size % 2; }

Resizer::Rule ruleFor(const Rung &rung) {
  return [rung](int64_t size, int rank) {
    const int64_t wanted = std::max<int64_t>(rung.size - rank * rung.step, std::min<int64_t>(rung.size, 3));
    if (wanted < size) return wanted;
    return rung.size % 2 == 1 ? nextOddBelow(size, rank) : (size - 1) / 16 * 16;
  };
}

bool sameLaunch(const Sample &a, const Sample &b) { return a.grid == b.grid && a.values == b.values; }

bool isInBounds(const Access &access, const Sample &sample) {
  const Var &memory = access.variable();
  if (memory->storage == Storage::Anywhere) return sample.allocationAt(access.address) != nullptr;
  if (access.address % sizeOf(access.site->type) != 0) return false;
  uint64_t offset = access.offset, size = memory->count * sizeOf(memory->type);
  if (memory->storage == Storage::Shared && memory->count == 0) size = sample.sharedBytes;
  if (memory->storage == Storage::Device && memory->count == 0) return true;
  if (memory->storage == Storage::Buffer) {
    const Allocation *allocation = sample.allocationAt(access.address - access.offset);
    if (!allocation) return false;
    offset = access.address - allocation->address;
    size = allocation->bytes;
  }
  return offset < size && size - offset >= static_cast<uint64_t>(access.bytes);
}

/// What tracing the landmarks of a launch shows.
struct Inspection {
  /// An access may leave its memory.
  bool strays = false;
  /// Variables with an address that depends on data.
  VarSet gathered;
  bool undefined = false;

  Inspection(const Tracer &tracer, const Sample &sample, const Domain &domain) {
    for (const Point &thread : domain.landmarks) {
      const Trace trace = tracer.run(sample, thread);
      undefined |= trace.undefined;
      for (const Access &access : trace.accesses) {
        if (access.index > Knowledge::Known)
          gathered.insert(access.variable());
        else if (!isInBounds(access, sample))
          strays = true;
      }
    }
  }
};

class Deriver {
public:
  Deriver(const Kernel &kernel, const Sample &sample)
      : tracer_(kernel), sample_(sample), domain_(findDomain(tracer_, sample)), resizer_(tracer_, sample, domain_),
        original_(tracer_, sample, domain_), strict_(!findConflict(tracer_, sample, domain_, {.strict = true})) {}

  std::optional<DerivedSample> resized(const Resizer::Rule &rule) const {
    for (const bool keepStrides : {false, true})
      if (auto derived = accept(resizer_.resize(rule, keepStrides))) return derived;
    return std::nullopt;
  }

  std::vector<Rung> ladder() const {
    std::vector<Rung> rungs(kLadder.begin(), kLadder.end());
    if (resizer_.isLinear()) rungs.insert(rungs.begin(), kLongRungs.begin(), kLongRungs.end());
    return rungs;
  }

  std::optional<DerivedSample> truncated() const {
    Sample sample = sample_;
    for (int axis = 0; axis < 3; ++axis)
      sample.grid.at(axis) = std::max<int64_t>(1, (domain_.last.at(axis) / sample.block.at(axis) + 1) * 2 / 3);
    return accept(sample, "truncated grid");
  }

  std::optional<DerivedSample> otherFloats() const {
    const Dependences dependences(tracer_.kernel().body, true);
    Sample sample = sample_;
    // Keeping the sign and the magnitude keeps the kernel in the range that it was written for.
    double factor = 0.8317;
    for (auto &[parameter, value] : sample.values) {
      if (!isFloat(value.type) || dependences.steering().contains(parameter)) continue;
      value = Scalar::ofFloat(value.type, (value.asDouble() == 0 ? 0.45 : value.asDouble()) * factor);
      factor *= 0.9371;
    }
    return accept(sample, "other float parameters");
  }

  std::optional<DerivedSample> shifted() const {
    const auto smaller = resized(ruleFor(resizer_.isLinear() ? kLongRungs[0] : kShiftedRung));
    if (!smaller) return std::nullopt;
    const Domain domain = findDomain(tracer_, smaller->sample);
    const Dependences dependences(tracer_.kernel().body, true);
    // Pointers that are equal stay equal.
    std::map<int64_t, std::vector<Var>> byAddress;
    for (const auto &[parameter, value] : sample_.values)
      if (parameter->storage == Storage::Buffer && value.bits != 0) byAddress[value.bits].push_back(parameter);
    Sample sample = smaller->sample;
    for (const auto &[address, buffers] : byAddress) {
      const auto isPinned = [&](const Var &buffer) {
        // Shifting indices could change which of them is which; pixels that index a table are all alike.
        const bool holdsIndices = dependences.steering().contains(buffer) && sizeOf(buffer->type) > 1;
        return holdsIndices || original_.gathered.contains(buffer);
      };
      if (std::ranges::any_of(buffers, isPinned)) continue;
      Sample trial = sample;
      for (const Var &buffer : buffers) trial.values[buffer].bits += alignmentOf(buffers);
      if (staysInBounds(trial, domain)) sample = trial;
    }
    if (sameLaunch(sample, smaller->sample)) return std::nullopt;
    return accept(sample, "shifted buffers, " + smaller->label);
  }

  std::optional<DerivedSample> changedBy(const Var &parameter, int64_t change) const {
    Sample sample = sample_;
    Scalar &value = sample.values.at(parameter);
    const int64_t before = value.bits;
    value = Scalar::ofInteger(value.type, static_cast<int64_t>(static_cast<uint64_t>(before) + change));
    const bool wrapped = change < 0 ? before == 0 || value.bits > before : value.bits < before;
    return wrapped ? std::nullopt : accept(sample);
  }

private:
  /// The least shift that suits the buffers' types and every access to them, such as one through a cast to float4.
  int alignmentOf(const std::vector<Var> &buffers) const {
    int alignment = 1;
    for (const Var &buffer : buffers) alignment = std::max({alignment, buffer->alignment, sizeOf(buffer->type)});
    forEachNode(tracer_.kernel().body, [&](const Expr &node) {
      if (node->op == Op::Load && std::ranges::count(buffers, node->variable) > 0)
        alignment = std::max({alignment, sizeOf(node->type), std::min(16, node->unit & -node->unit)});
    });
    return alignment;
  }

  bool staysInBounds(const Sample &sample, const Domain &domain) const {
    const Inspection inspection(tracer_, sample, domain);
    return !inspection.strays && (!inspection.undefined || original_.undefined);
  }

  std::string labelOf(const Sample &sample) const {
    std::vector<std::string> changes;
    for (const auto &[parameter, value] : sample.values)
      if (value != sample_.values.at(parameter)) changes.push_back(concat(parameter->name, "=", value.bits));
    if (changes.empty()) return concat("grid=", sample.grid[0], "x", sample.grid[1], "x", sample.grid[2]);
    return join(changes, " ");
  }

  std::optional<DerivedSample> accept(const Sample &sample, const std::string &label = {}) const {
    if (sameLaunch(sample, sample_)) return std::nullopt;
    const Domain domain = findDomain(tracer_, sample);
    if (!staysInBounds(sample, domain) || findConflict(tracer_, sample, domain, {.strict = strict_}))
      return std::nullopt;
    const ConflictOptions onAnyData{.strict = true, .uncertain = true};
    if (findConflict(tracer_, sample, domain, onAnyData) && !findConflict(tracer_, sample_, domain_, onAnyData))
      return std::nullopt;
    if (rowsOverlap(tracer_, sample, domain) && !rowsOverlap(tracer_, sample_, domain_)) return std::nullopt;
    return DerivedSample{label.empty() ? labelOf(sample) : label, sample};
  }

  Tracer tracer_;
  const Sample &sample_;
  Domain domain_;
  Resizer resizer_;
  Inspection original_;
  /// No two threads of the original store to one place, so any two that do are suspect.
  bool strict_;
};

} // namespace

std::optional<DerivedSample> oddSize(const Kernel &kernel, const Sample &sample) {
  return Deriver(kernel, sample).resized(nextOddBelow);
}

std::vector<DerivedSample> derivedSamples(const Kernel &kernel, const Sample &sample) {
  const Deriver deriver(kernel, sample);
  std::vector<DerivedSample> samples;
  const auto add = [&](const std::optional<DerivedSample> &derived) {
    if (!derived) return;
    const auto repeats = [&](const DerivedSample &other) { return sameLaunch(other.sample, derived->sample); };
    if (std::ranges::none_of(samples, repeats)) samples.push_back(*derived);
  };
  add(deriver.resized(nextOddBelow));
  for (const Rung &rung : deriver.ladder()) add(deriver.resized(ruleFor(rung)));
  add(deriver.truncated());
  add(deriver.otherFloats());
  add(deriver.shifted());
  return samples;
}

std::vector<uint64_t> poolCuts(const Kernel &kernel, const Sample &sample) {
  Sample pieces = sample;
  std::vector<uint64_t> cuts;
  for (const auto &[parameter, value] : sample.values) {
    const auto address = static_cast<uint64_t>(value.bits);
    const Allocation *whole = isMemory(parameter) ? pieces.allocationAt(address) : nullptr;
    if (!whole || whole->address == address) continue;
    const Allocation rest{address, whole->address + whole->bytes - address};
    pieces.allocations[whole - pieces.allocations.data()].bytes -= rest.bytes;
    pieces.allocations.push_back(rest);
    cuts.push_back(address);
  }
  if (cuts.empty()) return cuts;
  const Tracer tracer(kernel);
  std::ranges::sort(cuts);
  return Inspection(tracer, pieces, findDomain(tracer, pieces)).strays ? std::vector<uint64_t>() : cuts;
}

std::optional<DerivedSample> changedByOne(const Kernel &kernel, const Sample &sample, const Var &parameter) {
  if (!sample.values.contains(parameter) || parameter->storage != Storage::Parameter || isFloat(parameter->type))
    return std::nullopt;
  const Deriver deriver(kernel, sample);
  const auto less = deriver.changedBy(parameter, -1);
  return less ? less : deriver.changedBy(parameter, 1);
}

} // namespace warpsmith::model
