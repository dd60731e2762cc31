// Each distinct source is compiled once, however many schedules print as it.
#include "tool/search/builder.h"

#include "rewriters/emit/print/print_cuda.h"
#include "rewriters/pipeline/passes.h"
#include "support/text.h"

namespace warpsmith::tool {
namespace {

std::string firstErrorIn(const std::string &log) {
  const size_t error = log.find("error");
  if (error == std::string::npos) return log.substr(0, log.find('\n'));
  return log.substr(error, log.find('\n', error) - error);
}

} // namespace

struct Builder::Shared {
  Shared(const std::filesystem::path &toolkit, std::string architecture, std::vector<std::string> options,
         std::optional<Command> nvcc)
      : compiler(toolkit), architecture(std::move(architecture)), options(std::move(options)), nvcc(std::move(nvcc)) {}

  const runtime::Compiled &compile(const rewrite::Variant &variant) {
    const std::string source = rewrite::printCandidate(variant);
    std::unique_lock lock(mutex);
    Entry &entry = bySource[source];
    lock.unlock();
    const std::lock_guard compiling(entry.mutex);
    // NVRTC starts sooner, but its pointers to shared memory are wider, and so it uses other registers than nvcc will.
    const bool needsNvcc = nvcc && ir::anyNode(variant.kernel.body, rewrite::isSharedAccess);
    if (!entry.result)
      entry.result = needsNvcc ? compiler.compileWith(*nvcc, source, architecture, options)
                               : compiler.compile(source, architecture, options);
    return *entry.result;
  }

  void fill(Candidate &candidate, const ir::Kernel &kernel, const ir::Sample &sample) {
    candidate.variant = rewrite::applySchedule(kernel, sample, candidate.variant.schedule);
    candidate.launch = rewrite::launchFor(candidate.variant, sample);
    if (!candidate.launch || candidate.variant.schedule.keepsKernel) return;
    const runtime::Compiled &compiled = compile(candidate.variant);
    if (!compiled.succeeded()) candidate.failure = "it did not compile: " + firstErrorIn(compiled.log);
    candidate.cubin = compiled.cubin;
    for (const runtime::KernelResources &resources : compiled.kernels)
      if (resources.name == kCandidateName) candidate.resources = resources;
  }

  Candidate build(const ir::Kernel &kernel, const ir::Sample &sample, const rewrite::Schedule &schedule) {
    const auto start = std::chrono::steady_clock::now();
    Candidate candidate;
    candidate.variant.schedule = schedule;
    try {
      fill(candidate, kernel, sample);
    } catch (const std::exception &error) {
      candidate.failure = concat("it could not be built: ", error.what());
    }
    candidate.secondsToBuild = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return candidate;
  }

  struct Entry {
    std::mutex mutex;
    std::optional<runtime::Compiled> result;
  };

  runtime::Compiler compiler;
  std::string architecture;
  std::vector<std::string> options;
  std::optional<Command> nvcc;
  std::mutex mutex;
  std::map<std::string, Entry> bySource;
};

std::string describe(const rewrite::Variant &variant) {
  std::vector<std::string> parts;
  parts.reserve(variant.applied.size());
  for (const auto &[rewrite, parameters] : variant.applied)
    parts.push_back(concat(rewrite::nameOf(rewrite), parameters.empty() ? "" : " ", parameters));
  return join(parts, ", ");
}

std::string describe(const Candidate &candidate) {
  const rewrite::Variant &variant = candidate.variant;
  const rewrite::Schedule &schedule = variant.schedule;
  std::vector<std::string> unapplied;
  for (const rewrite::Rewrite rewrite : schedule.rewrites)
    if (!variant.applied.contains(rewrite)) unapplied.emplace_back(rewrite::nameOf(rewrite));
  return concat(variant.applied.empty() ? "nothing applied" : describe(variant), " [tile ", schedule.tile[0], "x",
                schedule.tile[1], "x", schedule.tile[2], schedule.anyAlignment ? ", any alignment" : "",
                unapplied.empty() ? "" : ", not applied: ", join(unapplied, " "), "]");
}

Builder::Builder(WorkPool &pool, const std::filesystem::path &toolkit, std::string architecture,
                 std::vector<std::string> nvrtcOptions, std::optional<Command> nvcc)
    : pool_(pool),
      shared_(std::make_shared<Shared>(toolkit, std::move(architecture), std::move(nvrtcOptions), std::move(nvcc))) {}

Order Builder::order(const ir::Kernel &kernel, const ir::Sample &sample, const rewrite::Schedule &schedule) {
  const auto task = std::make_shared<std::packaged_task<Candidate()>>(
      [shared = shared_, kernel, sample, schedule] { return shared->build(kernel, sample, schedule); });
  Order order(task);
  pool_.submit([wanted = std::weak_ptr(task)] {
    if (const auto alive = wanted.lock()) (*alive)();
  });
  return order;
}

std::filesystem::path Builder::compilePlain(const ir::Kernel &kernel) {
  const runtime::Compiled &compiled = shared_->compile({.kernel = kernel});
  if (!compiled.succeeded()) throw Error("it did not compile: " + firstErrorIn(compiled.log));
  return compiled.cubin;
}

void Builder::anticipate(const ir::Kernel &kernel, const ir::Sample &sample,
                         const std::vector<rewrite::Schedule> &schedules) {
  const auto copy = std::make_shared<const ir::Kernel>(kernel);
  for (const rewrite::Schedule &schedule : schedules)
    pool_.submitForIdleTime([wanted = std::weak_ptr(shared_), copy, sample, schedule] {
      if (const auto shared = wanted.lock()) shared->build(*copy, sample, schedule);
    });
}

} // namespace warpsmith::tool
