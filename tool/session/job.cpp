// Matches the capture to the source's kernels, and finds what stands in the way of rewriting each.
#include "tool/session/job.h"

#include "analysis/model/cost.h"
#include "analysis/model/derived_samples.h"
#include "analysis/model/guess_sample.h"
#include "analysis/model/races.h"
#include "rewriters/passes/nest/regroup.h"
#include "tool/measure/launches.h"
#include "tool/report/numbers.h"
#include "tool/session/launch_spec.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::tool {
namespace {

template <typename Named>
const Named *findBySymbol(const std::vector<Named> &kernels, const std::string &symbol) {
  auto found = std::ranges::find(kernels, symbol, &Named::name);
  if (found == kernels.end())
    found =
        std::ranges::find_if(kernels, [&](const Named &kernel) { return frontend::sameKernel(symbol, kernel.name); });
  return found == kernels.end() ? nullptr : &*found;
}

bool hasName(const frontend::KernelSource &kernel, const std::string &name) {
  return name == kernel.name || name == kernel.displayName ||
         name == kernel.displayName.substr(0, kernel.displayName.find('<'));
}

std::vector<const frontend::KernelSource *> selectKernels(const Session &session) {
  const std::vector<std::string> &wanted = session.options.kernels;
  std::vector<const frontend::KernelSource *> selected;
  std::vector<std::string> known;
  for (const frontend::KernelSource &kernel : session.source.kernels) {
    known.push_back(kernel.displayName);
    if (wanted.empty() || std::ranges::any_of(wanted, [&](const std::string &name) { return hasName(kernel, name); }))
      selected.push_back(&kernel);
  }
  for (const std::string &name : wanted)
    if (std::ranges::none_of(selected, [&](const auto *kernel) { return hasName(*kernel, name); }))
      throw Error(concat("'", session.options.source.string(), "' has no kernel called '", name, "'; it has ",
                         known.empty() ? "none" : join(known, ", ")));
  return selected;
}

void checkCaptureFits(const Session &session) {
  const auto &kernels = session.source.kernels;
  if (!session.capture || kernels.empty() || session.options.captureServesOthers) return;
  if (std::ranges::none_of(kernels, [&](const auto &kernel) { return capturedKernel(session, kernel) != nullptr; }))
    throw Error(concat("the captured program launched none of the kernels of '", session.options.source.string(), "'"));
}

/// An earlier capture may hold a build of other source, so the file as it is now is preferred to it.
runtime::Code originalCode(const Session &session, const runtime::CapturedKernel &captured,
                           const runtime::KernelResources *own) {
  // Several of CuPy's sources may have a kernel of one name, of which a capture keeps one build.
  if (!session.options.rawCubin.empty()) return {.file = session.options.rawCubin, .name = captured.name};
  const bool ownRuns = own != nullptr && session.gpuRunsCubins() && !session.toolchain.isRelocatable;
  if (ownRuns && (!session.options.runArguments || captured.cubin.empty()))
    return {.file = session.deviceCode.cubin, .name = own->name};
  if (captured.cubin.empty() || !session.capture) return {};
  return {.file = session.capture->folder / captured.cubin, .name = captured.name};
}

/// A pivot or a time step is different on every launch, so no one value of it is worth a variant.
void markChangingArguments(Job &job) {
  constexpr size_t kMostValues = 3;
  ir::VarMap<std::set<int64_t>> values;
  for (const ObservedLaunch &launch : job.launches)
    for (const auto &[parameter, value] : launch.sample.values) values[parameter].insert(value.bits);
  for (ObservedLaunch &launch : job.launches)
    for (const auto &[parameter, seen] : values)
      if (seen.size() > kMostValues && !ir::isMemory(parameter)) launch.sample.changing.insert(parameter);
}

/// Cuts the outermost side of the grid, if the work shrinks with it and what is left still fills the GPU many times.
void shorten(const ir::Kernel &kernel, ObservedLaunch &launch, const model::Device &device) {
  constexpr double kLongestMs = 200, kPartMs = 20, kFewestWaves = 4;
  const double ms = launch.captured->meanMs();
  if (ms < kLongestMs) return;
  const model::Cost whole = model::countCost(kernel, launch.sample);
  const double resident = 1.0 * device.multiprocessors * device.threadsPerMultiprocessor;
  const double share = std::max(kPartMs / ms, kFewestWaves * resident / (whole.blocks * whole.threadsPerBlock));
  ir::Sample part = launch.sample;
  uint32_t &side = part.grid[part.grid[2] > 1 ? 2 : part.grid[1] > 1 ? 1 : 0];
  side = static_cast<uint32_t>(std::ceil(side * std::min(share, 1.0)));
  const double done = model::countCost(kernel, part).instructions.total() / whole.instructions.total();
  if (done < share / 2 || done > 0.5) return;
  launch.sample = std::move(part);
  launch.isPart = true;
}

void addCapturedLaunches(const Session &session, Job &job, const runtime::CapturedKernel &captured) {
  for (const runtime::CapturedLaunch &launch : captured.launches) {
    std::string obstacle = launch.replayObstacle();
    if (obstacle.empty() && job.original.file.empty()) obstacle = "its machine code was not captured";
    if (obstacle.empty() && job.kernel != nullptr && job.kernel->followsUnknownPointers &&
        !session.options.launches.empty())
      obstacle = "it follows pointers or handles, which --launch cannot make up";
    job.launches.push_back({sampleOf(job.kernel != nullptr ? *job.kernel : ir::Kernel(), launch), &launch, obstacle});
    if (session.gpu && job.kernel != nullptr) shorten(*job.kernel, job.launches.back(), session.device);
  }
  markChangingArguments(job);
  if (session.gpu)
    std::ranges::stable_partition(job.launches, [](const ObservedLaunch &launch) { return launch.obstacle.empty(); });
}

/// One for each distinct set of constants that the launch sites pass.
void addGuessedLaunches(Job &job, const std::string &obstacle) {
  std::vector<const frontend::LaunchSite *> distinct;
  for (const frontend::LaunchSite &site : job.source->sites) {
    const auto same = [&](const frontend::LaunchSite *other) {
      return other->block == site.block && other->constantArguments == site.constantArguments;
    };
    if (site.obstacle || std::ranges::any_of(distinct, same)) continue;
    distinct.push_back(&site);
    job.launches.push_back({model::guessSample(*job.kernel, site.block, site.constantArguments), nullptr, obstacle});
  }
  if (distinct.empty()) job.launches.push_back({model::guessSample(*job.kernel), nullptr, obstacle});
}

void addLaunches(const Session &session, Job &job, const runtime::CapturedKernel *captured) {
  if (captured != nullptr) addCapturedLaunches(session, job, *captured);
  if (job.launches.empty() && job.kernel != nullptr)
    addGuessedLaunches(job, captured != nullptr ? captured->unreplayable : "the captured run did not launch it");
}

/// Other blocks for the user's own kernel keep its bits, but only a measurement can tell if they pay.
bool mayRegroup(const Session &session, const Job &job) {
  const Options &options = session.options;
  const bool isWanted = options.forced.contains(rewrite::Rewrite::BlockSize) ||
                        (session.gpu && options.allowed.contains(rewrite::Rewrite::BlockSize));
  // CuPy launches only kernels that it compiles from our text.
  return isWanted && !options.output.empty() && options.rawCubin.empty() &&
         std::ranges::any_of(rewrite::whyGroupsShow(*job.kernel), std::logical_not());
}

std::optional<Reason> findObstacle(const Session &session, Job &job) {
  const frontend::KernelSource &source = *job.source;
  const bool isLaunchedElsewhere =
      job.launches.front().captured ||
      (source.declaration.isExternal && source.declaration.isInHeader && session.options.captureServesOthers);
  if (source.obstacle) return source.obstacle;
  if (source.unpinnable && session.options.numerics == Numerics::Exact) {
    job.doubt = source.unpinnable;
    if (!mayRegroup(session, job)) return job.doubt;
  }
  if (source.sites.empty() && !isLaunchedElsewhere)
    return Reason{concat("this file does not launch it; pass --launch \"",
                         suggestedSpec(source, job.launches.front().sample), "\", with your own values"),
                  source.location};
  if (!source.sites.empty() &&
      std::ranges::all_of(source.sites, [](const auto &site) { return site.obstacle.has_value(); }))
    return source.sites.front().obstacle;
  if (const std::string &obstacle = job.launches.front().obstacle; session.gpu && !obstacle.empty())
    return Reason{"there is no launch to verify it on: " + obstacle, source.location};
  for (const ObservedLaunch &launch : job.launches) {
    if (std::optional<Reason> race = model::findRace(*job.kernel, launch.sample)) {
      session.console.warning(concat("'", source.displayName, "' is left alone: ", race->text), race->location);
      return job.doubt = race;
    }
  }
  return std::nullopt;
}

Job makeJob(Session &session, const frontend::KernelSource &source) {
  Job job{.source = &source, .kernel = source.ir()};
  job.report = {.name = source.name, .displayName = source.displayName, .location = source.location};
  const runtime::KernelResources *own = findBySymbol(session.deviceCode.kernels, source.symbol);
  if (own != nullptr)
    job.report.before = {.registers = own->registers, .spillBytes = own->spillBytes, .stackBytes = own->stackBytes};
  const runtime::CapturedKernel *captured = capturedKernel(session, source);
  if (captured != nullptr) {
    job.original = originalCode(session, *captured, own);
    job.report.launches = captured->count;
    job.share = captured->totalMs;
    job.report.capturedMs = captured->totalMs / static_cast<double>(std::max<uint64_t>(captured->count, 1));
  }
  if (job.kernel == nullptr) job.leaveAlone(std::get<Reason>(source.lifted));
  attempt(session, job, "inspect", [&] {
    addLaunches(session, job, captured);
    if (job.isLeftAlone()) return;
    if (std::optional<Reason> obstacle = findObstacle(session, job)) job.leaveAlone(*obstacle);
  });
  return job;
}

/// Turns times into shares; without times, all have the same.
void shareOut(const Options &options, std::vector<Job> &jobs) {
  double total = 0;
  for (const Job &job : jobs) total += job.share;
  for (Job &job : jobs) {
    job.share = total > 0 ? job.share / total : 1.0 / static_cast<double>(jobs.size());
    if (total <= 0) continue;
    job.report.timeShare = job.share;
    // Among very many kernels, each has a small share and yet together they are the program.
    const double negligible = std::min(kNegligibleShare, 0.1 / static_cast<double>(jobs.size()));
    if (job.share < negligible && options.forced.empty() && options.kernels.empty())
      job.leaveAlone(concat("it takes only ", decimal(100 * job.share, 2), "% of the time of this file's kernels"));
  }
}

} // namespace

const runtime::CapturedKernel *capturedKernel(const Session &session, const frontend::KernelSource &kernel) {
  return session.capture ? findBySymbol(session.capture->kernels, kernel.symbol) : nullptr;
}

ir::Sample ObservedLaunch::whole() const {
  ir::Sample result = sample;
  if (isPart) result.grid = captured->grid;
  return result;
}

void Findings::note(const rewrite::Variant &variant) {
  for (const auto &entry : variant.applied) legal.insert(entry.first);
  declined.insert(variant.declined.begin(), variant.declined.end());
}

void Job::leaveAlone(Reason reason) {
  choices.clear();
  if (!report.leftAlone) report.leftAlone = std::move(reason);
}

std::optional<size_t> Job::pathFor(const ir::Sample &sample) const {
  for (size_t i = 0; i < choices.size(); ++i)
    if (rewrite::launchFor(choices[i].variant(), sample)) return i;
  return std::nullopt;
}

std::vector<Job> makeJobs(Session &session) {
  checkCaptureFits(session);
  std::vector<Job> jobs;
  for (const frontend::KernelSource *kernel : selectKernels(session)) jobs.push_back(makeJob(session, *kernel));
  shareOut(session.options, jobs);
  return jobs;
}

void attempt(Session &session, Job &job, std::string_view step, const std::function<void()> &work) {
  const Phase phase(session.console, concat(step, " ", job.source->displayName));
  std::string failure;
  try {
    work();
    return;
  } catch (const Error &error) {
    failure = error.what();
  } catch (const std::exception &error) {
    failure = concat("internal error in step '", step, "': ", error.what());
  }
  session.console.warning(concat("'", job.source->displayName, "' is left alone: ", failure), job.source->location);
  job.doubt = {failure, job.source->location};
  job.leaveAlone(failure);
}

Replay &replayOf(Session &session, const Job &job, const ObservedLaunch &launch) {
  if (session.loaded && &session.loaded->captured() == launch.captured) return *session.loaded;
  if (!session.gpu || !session.capture || !launch.obstacle.empty()) throw std::logic_error("nothing to replay");
  session.loaded.reset();
  std::vector<runtime::BufferUse> uses;
  std::vector<uint64_t> cuts;
  if (job.kernel != nullptr) {
    uses = bufferUses(*job.kernel, *launch.captured, launch.sample);
    cuts = model::poolCuts(*job.kernel, launch.sample);
  }
  session.loaded = std::make_unique<Replay>(*session.gpu, session.console, *session.capture, *launch.captured,
                                            job.original, uses, cuts);
  return *session.loaded;
}

const std::vector<Probe> &derivedProbes(const Job &job, ObservedLaunch &launch) {
  if (launch.derived) return *launch.derived;
  std::vector<Probe> probes;
  std::map<std::string, int> uses;
  for (model::DerivedSample &derived : model::derivedSamples(*job.kernel, launch.sample)) {
    if (const int earlier = uses[derived.label]++; earlier > 0) derived.label += concat(" (", earlier + 1, ")");
    probes.push_back(makeProbe(derived.label, std::move(derived.sample), runtime::Data::Scrambled));
  }
  return launch.derived.emplace(std::move(probes));
}

std::vector<Probe> allProbes(const Job &job, ObservedLaunch &launch, const Replay &replay) {
  std::vector<Probe> probes = {launch.probe(runtime::Data::Captured), launch.probe(runtime::Data::Scrambled)};
  // Whether a sum of huge values overflows depends on its order, and float atomics have none.
  if (!replay.hasFloatAtomics()) probes.push_back(launch.probe(runtime::Data::Special));
  for (const Probe &probe : derivedProbes(job, launch)) probes.push_back(probe);
  return probes;
}

} // namespace warpsmith::tool
