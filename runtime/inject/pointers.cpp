#include "runtime/inject/pointers.h"

#include "runtime/driver/driver.h"

#include <algorithm>
#include <optional>

namespace warpsmith::runtime {
namespace {

constexpr std::uint32_t pointerSize = sizeof(std::uint64_t);

struct Target {
  Allocation allocation;
  bool onHost = false;
};

std::optional<Target> targetAt(std::uint64_t address) {
  // Most scalars are outside the addresses that a GPU can be given.
  if (address >> 32 == 0 || address >> 57 != 0) return std::nullopt;
  std::array kinds = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::uint64_t type = 0;
  std::uint64_t managed = 0;
  std::array<void *, 2> values = {&type, &managed};
  if (cuPointerGetAttributes(kinds.size(), kinds.data(), values.data(), address) != CUDA_SUCCESS || type == 0)
    return std::nullopt;
  if (type == CU_MEMORYTYPE_HOST && managed == 0) return Target{.onHost = true};
  CUdeviceptr start = 0;
  size_t size = 0;
  if (cuMemGetAddressRange(&start, &size, address) != CUDA_SUCCESS) return std::nullopt;
  const Allocation allocation{start, size};
  return allocation.contains(address) ? std::optional(Target{allocation}) : std::nullopt;
}

/// A pointer may also be the end of its allocation.
std::optional<Target> targetOf(std::uint64_t pointer) {
  const std::optional<Target> inside = targetAt(pointer);
  return inside ? inside : targetAt(pointer - 1);
}

void addOnce(CapturedLaunch &launch, const Allocation &allocation) {
  if (std::ranges::count(launch.allocations, allocation.address, &Allocation::address) == 0)
    launch.allocations.push_back(allocation);
}

std::vector<std::uint64_t> firstWords(const Allocation &allocation) {
  constexpr std::uint64_t mostBytes = 64 << 10;
  if (allocation.address % pointerSize != 0) return {};
  std::vector<std::uint64_t> words(std::min(allocation.size, mostBytes) / pointerSize);
  if (!words.empty())
    check(cuMemcpyDtoH(words.data(), allocation.address, words.size() * pointerSize), "read device memory");
  return words;
}

} // namespace

void findArgumentPointers(CapturedLaunch &launch) {
  for (Argument &argument : launch.arguments)
    for (std::uint32_t at = 0; at + pointerSize <= argument.bytes.size(); at += pointerSize) {
      const std::optional<Target> target = targetOf(argument.addressAt(at));
      if (!target) continue;
      if (target->onHost) {
        launch.unreplayable = "it is passed a pointer to host memory";
        continue;
      }
      argument.pointers.push_back(at);
      addOnce(launch, target->allocation);
    }
}

void addVariables(CapturedLaunch &launch, std::vector<Allocation> variables) {
  for (Allocation &variable : variables) {
    const std::vector<std::uint64_t> words = firstWords(variable);
    for (std::uint32_t index = 0; index < words.size(); ++index)
      if (const std::optional<Target> target = targetOf(words[index]); target && !target->onHost) {
        variable.pointers.push_back(index * pointerSize);
        addOnce(launch, target->allocation);
      }
  }
  // A pointer to a variable was taken for a pointer to an allocation.
  std::erase_if(launch.allocations, [&](const Allocation &allocation) {
    return std::ranges::any_of(variables, [&](const Allocation &each) { return allocation.contains(each.address); });
  });
  launch.allocations.insert(launch.allocations.end(), variables.begin(), variables.end());
  for (Argument &argument : launch.arguments)
    if (std::erase_if(argument.pointers,
                      [&](std::uint32_t at) { return !launch.allocationAt(argument.addressAt(at)); }) > 0)
      launch.unreplayable = "it is passed a pointer to a variable of another module";
}

bool holdsPointers(const Allocation &allocation) {
  // Plain data now and then looks like an address, so one in thousands of words is no evidence.
  constexpr size_t sparsest = 64;
  const std::vector<std::uint64_t> words = firstWords(allocation);
  const size_t found = std::ranges::count_if(words, [](std::uint64_t word) { return targetAt(word).has_value(); });
  return found > 0 && found * sparsest >= words.size();
}

} // namespace warpsmith::runtime
