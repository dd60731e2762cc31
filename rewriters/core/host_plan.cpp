#include "rewriters/core/host_plan.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool isValidGeometry(const Sample &sample) {
  const auto &[gridX, gridY, gridZ] = sample.grid;
  const auto &[blockX, blockY, blockZ] = sample.block;
  return gridX - 1 < 0x7fffffffU && gridY - 1 < 65535 && gridZ - 1 < 65535 && blockX - 1 < 1024 && blockY - 1 < 1024 &&
         blockZ - 1 < 64 && blockX * blockY * blockZ <= 1024;
}

bool areSeparate(const Expr &call, const Sample &sample) {
  const auto allocationOf = [&](const Expr &buffer) {
    const auto address = evaluate(buffer, sample);
    return address ? sample.allocationAt(address->bits) : nullptr;
  };
  const Allocation *first = allocationOf(call->operands[0]), *second = allocationOf(call->operands[1]);
  return first && second && first != second;
}

bool isOwnAllocation(const Expr &call, const Sample &sample) {
  const auto address = evaluate(call->operands[0], sample), bytes = evaluate(call->operands[1], sample);
  const Allocation *whole = address && bytes ? sample.allocationAt(address->bits) : nullptr;
  if (!whole || whole->address != static_cast<uint64_t>(address->bits)) return false;
  const auto size = static_cast<int64_t>(whole->bytes);
  return bytes->bits <= size && size / 2 <= bytes->bits;
}

} // namespace

bool runStep(const HostStep &step, Sample &sample) {
  if (step.value->name == kValidGeometry) return isValidGeometry(sample);
  if (step.value->name == kSeparateAllocations) return areSeparate(step.value, sample);
  if (step.value->name == kOwnAllocation) return isOwnAllocation(step.value, sample);
  const auto value = evaluate(step.value, sample);
  if (!value) return false;
  if (step.variable) sample.values[step.variable] = *value;
  return step.variable || value->bits != 0;
}

} // namespace warpsmith::rewrite
