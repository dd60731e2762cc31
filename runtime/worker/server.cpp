#include "runtime/worker/server.h"

#include "runtime/worker/stopwatch.h"

namespace warpsmith::runtime {

using namespace std::chrono_literals;

Reply Server::answer(const Request &request) {
  Reply reply;
  try {
    std::visit([&](const auto &each) { reply.value = serve(each); }, request);
  } catch (const std::exception &error) {
    reply.failure = error.what();
  }
  try {
    // A call that failed may have been the first to notice a fault, or may have left kernels running.
    if (!reply.failure.empty() && !Gpu::lost()) gpu_.finish(referenceLimit());
  } catch (const Error &error) {
    reply.failure = error.what();
  }
  reply.fatal = Gpu::lost();
  return reply;
}

const Arena &Server::arena() const {
  if (!arena_) throw Error("no captured launch is loaded");
  return *arena_;
}

Milliseconds Server::referenceLimit() const { return usual_ > 0ms ? 5s + 30 * usual_ : 30s; }
Milliseconds Server::candidateLimit() const { return usual_ > 0ms ? 1s + 30 * usual_ : 30s; }

Reference &Server::referenceFor(const CaseRequest &request) {
  if (const auto known = references_.find(request.id); known != references_.end()) return known->second;
  const BoundLaunch launch = bind(request.definition.reference);
  for (;;) {
    try {
      Reference &reference =
          references_.try_emplace(request.id, gpu_, arena(), request.definition, launch, referenceLimit())
              .first->second;
      usual_ = std::max(usual_, reference.duration());
      return reference;
    } catch (const OutOfMemory &) {
      if (references_.empty()) throw;
      references_.erase(std::prev(references_.end())); // It is run again when it is next needed.
    }
  }
}

std::monostate Server::serve(const LoadRequest &request) {
  gpu_.finish();
  references_.clear();
  arena_.reset();
  loader_.unloadCubins();
  arena_.emplace(gpu_, request);
  usual_ = Milliseconds(request.expectedMs);
  return {};
}

CaseResult Server::serve(const CaseRequest &request) { return referenceFor(request).result(); }

Verdict Server::serve(const VerifyRequest &request) {
  Reference &reference = referenceFor(request.against);
  const auto verify = [&] { return reference.verify(bind(request.candidate), request.tolerance, candidateLimit()); };
  Verdict verdict = verify();
  if (!verdict.differences.empty() && !request.tolerance.exact &&
      reference.findRoundingNoise(bind(request.against.definition.reference), referenceLimit()))
    return verify();
  return verdict;
}

std::vector<Timing> Server::serve(const TimeRequest &request) {
  std::vector<BoundLaunch> launches;
  for (const Launch &launch : request.launches) launches.push_back(bind(launch));
  return timeLaunches(gpu_, arena(), launches, request.repeats, candidateLimit());
}

Counters Server::serve(const CountersRequest &request) {
  Counters counters;
  try {
    if (!profiler_) profiler_.emplace(gpu_);
  } catch (const Error &error) {
    counters.failure = error.what();
  }
  if (!request.launch) return counters;

  const BoundLaunch launch = bind(*request.launch);
  const auto prepare = [&] {
    arena().restore();
    launch.setVariables();
    gpu_.evictL2();
  };
  const auto run = [&] {
    launch.enqueue();
    gpu_.finish(referenceLimit());
  };
  if (profiler_) {
    // Once unobserved, since the profiler cannot be trusted to survive a fault or a hang.
    prepare();
    run();
    counters = profiler_->profile(prepare, run);
  }
  if (launch.kernel() != nullptr) counters.registers = functionAttribute(launch.kernel(), CU_FUNC_ATTRIBUTE_NUM_REGS);
  return counters;
}

LaunchedKernels Server::serve(const KernelsRequest &request) { return {.names = bind(request.launch).kernelNames()}; }

} // namespace warpsmith::runtime
