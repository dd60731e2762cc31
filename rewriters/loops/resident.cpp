#include "rewriters/loops/resident.h"

#include "rewriters/analyses/meetings.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/core/block_code.h"
#include "rewriters/program/generate.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A step's geometry and kernel, or a copy's arguments, take so much of the table that the kernel gets by value.
constexpr int kStepBytes = 32, kResidentTableBytes = 4000;
constexpr int64_t kMostStaticShared = 48 << 10;

/// A thread that has done its step does not leave, so none may be waited for as if it had.
void requireMeetings(const Stage &stage) {
  std::optional<Reason> reason = whyBlockMayPart(stage.kernel->body);
  if (!reason) reason = whyWarpsMayPart(stage.kernel->body, stage.sample.block);
  if (reason) throw Refusal(reason->text, reason->location);
}

} // namespace

Resident makeResident(const std::vector<Step> &samples, const ChainOptions &options) {
  Resident resident;
  int64_t sharedBytes = 0;
  int argumentBytes = kStepBytes;
  for (const Step &step : samples) {
    const Kernel &kernel = *step.stage.kernel;
    if (!kernel.assertions.empty()) throw Refusal("the kernel has an assertion", kernel.location);
    Resident::Part &part = resident.parts.emplace_back(Resident::Part{step});
    if ((part.keepsBlocks = cooperationIn(kernel.body).has_value())) {
      requireMeetings(step.stage);
      const std::array<uint32_t, 3> &block = step.stage.sample.block;
      const auto threads = static_cast<int>(block[0] * block[1] * block[2]);
      if (const int other = std::exchange(resident.threads, threads); other != 0 && other != threads)
        throw Refusal("its kernels' threads cooperate in blocks of different sizes", kernel.location);
    }
    if ((sharedBytes += staticSharedBytes(kernel.body)) > kMostStaticShared)
      throw Refusal("its kernels together need too much shared memory", kernel.location);
    const Expr one = integer(Type::U32, 1);
    part.launch = {.kernel = {.name = freeName(kernel.name + "_step", options.identifiers),
                              .location = kernel.location,
                              .body = kernel.body,
                              .dividesExactly = kernel.dividesExactly,
                              .roundsSums = kernel.roundsSums},
                   .grid = {one, one, one},
                   .block = {one, one, one}};
    completeLaunch(Program(kernel, step.stage.sample, {}), part.launch, options.macros);
    // What one step only reads, another writes, so it must not come through the cache for constant data.
    VarMap<Var> plain;
    for (Var &parameter : part.launch.kernel.parameters) {
      Variable copy = *parameter;
      copy.isRestrict = false;
      Var &own = plain[parameter];
      parameter = own = makeVariable(copy);
    }
    rename(part.launch.kernel.body, plain);
    int bytes = 0;
    for (const Var &parameter : part.launch.kernel.parameters) {
      const int size = sizeOf(ir::ref(parameter)->type);
      bytes = (bytes + size - 1) / size * size + size;
    }
    argumentBytes = std::max(argumentBytes, (bytes + 7) / 8 * 8);
  }
  resident.mostSteps = kResidentTableBytes / (kStepBytes + argumentBytes);
  return resident;
}

} // namespace warpsmith::rewrite
