#include "runtime/inject/pointers.h"

#include "runtime/driver/driver.h"
#include "support/error.h"

#include <algorithm>
#include <optional>
#include <set>

namespace warpsmith::runtime {
namespace {

constexpr std::uint32_t pointerSize = sizeof(std::uint64_t);
constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;

struct Target {
  Allocation allocation;
  bool onHost = false;
};

std::optional<Allocation> rangeAt(std::uint64_t address) {
  CUdeviceptr start = 0;
  size_t size = 0;
  if (cuMemGetAddressRange(&start, &size, address) != CUDA_SUCCESS) return std::nullopt;
  const Allocation allocation{start, size};
  return allocation.contains(address) ? std::optional(allocation) : std::nullopt;
}

/// A buffer in mapped memory may span several mappings of one reservation.
void joinMappings(Allocation &run, const Allocation &reservation) {
  for (std::optional<Allocation> next; reservation.contains(run.address - 1) && (next = rangeAt(run.address - 1));)
    run = {next->address, run.address + run.size - next->address};
  for (std::optional<Allocation> next;
       reservation.contains(run.address + run.size) && (next = rangeAt(run.address + run.size));)
    run.size = next->address + next->size - run.address;
}

/// Some pools take most of the card at once. Of those, only a stretch around the pointer is kept.
Allocation stretchAround(std::uint64_t address, const Allocation &whole) {
  constexpr std::uint64_t margin = 2 << 20;
  if (whole.size <= (address == whole.address ? 8 : 4) * gibibyte) return whole;
  const std::uint64_t start = std::max(whole.address, address / margin * margin - margin);
  return {start, std::min(whole.address + whole.size - start, gibibyte)};
}

std::optional<Target> targetAt(std::uint64_t address) {
  // Most scalars are outside the addresses that a GPU can be given.
  if (address >> 32 == 0 || address >> 57 != 0) return std::nullopt;
  std::array kinds = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::uint64_t type = 0, managed = 0, pool = 0;
  Allocation reservation;
  std::array<void *, kinds.size()> values = {&type, &managed, &pool, &reservation.address, &reservation.size};
  if (cuPointerGetAttributes(kinds.size(), kinds.data(), values.data(), address) != CUDA_SUCCESS || type == 0)
    return std::nullopt;
  if (type == CU_MEMORYTYPE_HOST && managed == 0) return Target{.onHost = true};
  std::optional<Allocation> range = rangeAt(address);
  if (!range) return std::nullopt;
  if (pool == 0) joinMappings(*range, reservation);
  return Target{stretchAround(address, *range)};
}

/// A pointer may also be the end of its allocation.
std::optional<Target> targetOf(std::uint64_t pointer) {
  const std::optional<Target> inside = targetAt(pointer);
  return inside ? inside : targetAt(pointer - 1);
}

/// Stretches of one pool that overlap become one.
void add(CapturedLaunch &launch, Allocation added) {
  std::erase_if(launch.allocations, [&](const Allocation &other) {
    if (!other.contains(added.address) && !added.contains(other.address)) return false;
    const std::uint64_t end = std::max(added.address + added.size, other.address + other.size);
    added.address = std::min(added.address, other.address);
    added.size = end - added.address;
    return true;
  });
  launch.allocations.push_back(added);
}

class PointerChase {
public:
  PointerChase(CapturedLaunch &launch, const std::vector<Allocation> &variables)
      : launch_(launch), variables_(variables) {}

  /// Returns the addresses of all the words that hold pointers.
  std::set<std::uint64_t> run() {
    for (const Argument &argument : launch_.arguments)
      for (const std::uint32_t at : argument.pointers) waiting_.push_back(argument.addressAt(at));
    for (const Allocation &variable : variables_) follow(variable.address, wordsAt(variable.address, variable.size));
    while (!waiting_.empty()) {
      const std::uint64_t start = waiting_.back();
      waiting_.pop_back();
      if (!slots_.contains(start) && scanned_.insert(start).second) scan(start);
    }
    return slots_;
  }

private:
  bool isPointer(std::uint64_t word) const {
    if (word >> 32 == 0 || word >> 57 != 0) return false;
    if (launch_.allocationAt(word) != nullptr) return true;
    const std::optional<Target> target = targetOf(word);
    return target && !target->onHost;
  }

  /// Plain data now and then looks like an address, so one in thousands of words is no evidence.
  bool looksLikeTable(const std::vector<std::uint64_t> &words) const {
    constexpr size_t sparsest = 64;
    size_t found = 0;
    for (size_t index = 0; index < words.size(); ++index)
      if (isPointer(words[index]) && ++found * sparsest > index) return true;
    return false;
  }

  void scan(std::uint64_t start) {
    const Allocation *home = launch_.allocationAt(start);
    for (const std::uint64_t end = home != nullptr ? home->address + home->size : 0; start < end;) {
      const std::vector<std::uint64_t> words = wordsAt(start, end - start);
      if (!looksLikeTable(words)) return;
      follow(start, words);
      start += words.size() * pointerSize;
    }
  }

  void follow(std::uint64_t start, const std::vector<std::uint64_t> &words) {
    constexpr size_t mostAllocations = 2048, mostScans = 1 << 13;
    for (size_t index = 0; index < words.size(); ++index) {
      if (!isPointer(words[index]) || !slots_.insert(start + index * pointerSize).second) continue;
      if (launch_.allocationAt(words[index]) == nullptr) addAllocationAt(launch_, words[index]);
      if (launch_.allocations.size() > mostAllocations) throw Error("its pointers lead to more than 2048 allocations");
      // A table of rows has too many to look into each, and they are all alike.
      if (scanned_.size() + waiting_.size() < mostScans) waiting_.push_back(words[index]);
    }
  }

  CapturedLaunch &launch_;
  const std::vector<Allocation> &variables_;
  std::vector<std::uint64_t> waiting_;
  std::set<std::uint64_t> scanned_, slots_;
};

} // namespace

std::vector<std::uint64_t> wordsAt(std::uint64_t address, std::uint64_t bytes) {
  constexpr std::uint64_t mostBytes = 64 << 10;
  if (address % pointerSize != 0) return {};
  std::vector<std::uint64_t> words(std::min(bytes, mostBytes) / pointerSize);
  if (!words.empty()) check(cuMemcpyDtoH(words.data(), address, words.size() * pointerSize), "read device memory");
  return words;
}

bool addAllocationAt(CapturedLaunch &launch, std::uint64_t address) {
  const std::optional<Target> target = targetOf(address);
  if (!target || target->onHost) return false;
  add(launch, target->allocation);
  return true;
}

void findArgumentPointers(CapturedLaunch &launch) {
  for (Argument &argument : launch.arguments)
    for (std::uint32_t at = 0; at + pointerSize <= argument.bytes.size(); at += pointerSize) {
      if (addAllocationAt(launch, argument.addressAt(at)))
        argument.pointers.push_back(at);
      else if (targetOf(argument.addressAt(at)))
        launch.unreplayable = "it is passed a pointer to host memory";
    }
}

void addReachable(CapturedLaunch &launch, std::vector<Allocation> variables) {
  const std::set<std::uint64_t> slots = PointerChase(launch, variables).run();
  // A pointer to a variable was taken for a pointer to an allocation.
  std::erase_if(launch.allocations, [&](const Allocation &allocation) {
    return std::ranges::any_of(variables, [&](const Allocation &each) { return allocation.contains(each.address); });
  });
  launch.allocations.insert(launch.allocations.end(), variables.begin(), variables.end());
  for (Allocation &allocation : launch.allocations)
    for (auto slot = slots.lower_bound(allocation.address); slot != slots.end() && allocation.contains(*slot); ++slot) {
      if (*slot - allocation.address > UINT32_MAX) throw Error("it reads pointers that lie too deep in a buffer");
      allocation.pointers.push_back(static_cast<std::uint32_t>(*slot - allocation.address));
    }
  for (Argument &argument : launch.arguments)
    if (std::erase_if(argument.pointers,
                      [&](std::uint32_t at) { return !launch.allocationAt(argument.addressAt(at)); }) > 0)
      launch.unreplayable = "it is passed a pointer to a variable of another module";
}

} // namespace warpsmith::runtime
