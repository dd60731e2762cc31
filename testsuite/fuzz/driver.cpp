// fuzz_driver SOURCE OUTPUT < SAMPLES: rewrites each kernel with a random schedule, seeded by its sample launch.
// For each it prints `begin KERNEL`, and then `kept ...`, `skipped ...` or `threw ...`.
#include "analysis/frontend/parse.h"
#include "analysis/model/shared_races.h"
#include "rewriters/emit/edit/edit_source.h"
#include "rewriters/pipeline/passes.h"
#include "support/files.h"
#include "support/text.h"
#include "testsuite/fuzz/launch.h"

#include <algorithm>
#include <iostream>
#include <random>

namespace {

using namespace warpsmith;
using namespace warpsmith::rewrite;

constexpr int kAttempts = 4;

ir::Sample sampleOf(const ir::Kernel &kernel, const fuzz::Launch &launch) {
  const auto addressOf = [](long allocation) { return (allocation + 1) << 32; };
  ir::Sample sample;
  std::ranges::copy(launch.grid, sample.grid.begin());
  std::ranges::copy(launch.block, sample.block.begin());
  for (long i = 0; i < fuzz::kBuffers; ++i)
    sample.allocations.push_back({static_cast<uint64_t>(addressOf(i)), static_cast<uint64_t>(launch.bytesOf(i))});
  for (const ir::Var &parameter : kernel.parameters) {
    if (parameter->argument < fuzz::kBuffers) {
      const fuzz::Buffer &buffer = launch.buffers[parameter->argument];
      sample.values[parameter] = ir::Scalar::ofInteger(ir::Type::U64, addressOf(buffer.allocation) + buffer.offset);
    } else {
      sample.values[parameter] =
          ir::Scalar::ofInteger(parameter->type, launch.integers[parameter->argument - fuzz::kBuffers]);
    }
  }
  return sample;
}

Schedule randomSchedule(std::mt19937_64 &random) {
  const auto pick = [&](std::initializer_list<int> choices) { return choices.begin()[random() % choices.size()]; };
  Schedule schedule;
  const unsigned percent = pick({60, 90, 100, 100});
  for (const Pass &entry : catalog())
    if (random() % 100 < percent) schedule.rewrites.insert(*entry.rewrite);
  schedule.tile = {pick({1, 2, 3, 4, 4, 4, 5, 8, 8, 16}), pick({1, 1, 2, 2, 3, 4}), pick({1, 1, 2, 3})};
  schedule.unroll = pick({1, 2, 3, 4, 4, 8, 16});
  schedule.repeat = pick({1, 1, 2, 3, 8});
  // These crowd out the core rewrites, so they are rarer.
  for (const Rewrite rewrite : {Rewrite::Tile, Rewrite::Texture, Rewrite::ParallelReduce})
    if (pick({0, 1, rewrite == Rewrite::Texture ? 0 : 1}) == 0) schedule.rewrites.erase(rewrite);
  if (pick({0, 1, 1}) == 0) schedule.rewrites.erase(Rewrite::Unstage);
  schedule.tableHome = static_cast<TableHome>(pick({0, 1, 2}));
  schedule.anyAlignment = pick({0, 0, 1}) != 0;
  schedule.block = {pick({1, 7, 8, 32, 32, 64}), pick({1, 1, 2, 3, 4}), pick({1, 1, 2})};
  schedule.smallestLaunch = pick({0, 0, 0, 1, 50});
  schedule.asProduct = pick({0, 1}) != 0;
  schedule.architecture = kSumsDoublesInOrder;
  if (schedule.asProduct && pick({0, 1, 1}) != 0) schedule.rewrites.erase(Rewrite::Tensor);
  // It needs whole warps, and loops that are left whole.
  if (pick({0, 0, 1}) == 0) schedule.rewrites.erase(Rewrite::StageRows);
  if (schedule.has(Rewrite::StageRows) && pick({0, 1, 1}) != 0) {
    schedule.block[0] = 32;
    for (const Rewrite rewrite : mainPassOf(Rewrite::StageRows).displaces) schedule.rewrites.erase(rewrite);
  }
  schedule.loadsAhead = pick({0, 1}) != 0;
  schedule.sharers = pick({0, 0, 2, 4, 8, 16, 32});
  schedule.keepsKernel = random() % 10 == 0;
  return schedule;
}

std::string describe(const Variant &variant) {
  const Schedule &schedule = variant.schedule;
  std::vector<std::string> applied;
  for (const auto &[rewrite, detail] : variant.applied) applied.push_back(concat(nameOf(rewrite), "(", detail, ")"));
  return concat(join(applied, " "), "; unroll ", schedule.unroll, ", repeat ", schedule.repeat,
                schedule.anyAlignment ? ", any alignment" : "");
}

std::optional<Variant> randomVariant(const ir::Kernel &kernel, const fuzz::Launch &launch) {
  const ir::Sample sample = sampleOf(kernel, launch);
  std::mt19937_64 random(launch.seed);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Variant variant = applySchedule(kernel, sample, randomSchedule(random));
    if (!variant.applied.empty() && launchFor(variant, sample)) return variant;
  }
  return std::nullopt;
}

void addEdit(const frontend::KernelSource &source, const fuzz::Launch &launch, std::vector<KernelEdit> &edits) {
  if (const auto *reason = std::get_if<Reason>(&source.lifted)) {
    std::cout << "skipped " << reason->text << '\n';
  } else if (const auto race = model::findSharedRace(*source.ir(), sampleOf(*source.ir(), launch))) {
    std::cout << "threw a race is reported at line " << race->location.line << ": " << race->text << '\n';
  } else if (const auto variant = randomVariant(std::get<ir::Kernel>(source.lifted), launch)) {
    edits.push_back({&source, {*variant}, {describe(*variant)}});
    std::cout << "kept " << describe(*variant) << '\n';
  } else {
    std::cout << "skipped no schedule applies\n";
  }
}

void run(const char *input, const char *output) {
  const frontend::SourceFile source = frontend::parseSource(input, frontend::makeToolchain({"-fmad=false"}));
  std::vector<KernelEdit> edits;
  for (fuzz::Launch launch{}; launch.read(stdin);) {
    const auto kernel = std::ranges::find(source.kernels, concat("k", launch.kernel), &frontend::KernelSource::name);
    if (kernel == source.kernels.end()) throw Error(concat(input, " has no kernel k", launch.kernel));
    std::cout << "begin " << launch.kernel << '\n' << std::flush;
    try {
      addEdit(*kernel, launch, edits);
    } catch (const std::exception &error) {
      std::cout << "threw " << error.what() << '\n';
    }
  }
  std::cout << std::flush;
  writeFileAtomically(output, editSource(source, {edits}).text);
}

} // namespace

int main(int count, char **arguments) try {
  if (count != 3) throw Error("usage: fuzz_driver SOURCE OUTPUT < SAMPLES");
  run(arguments[1], arguments[2]);
  return 0;
} catch (const Error &error) {
  std::cerr << "error: " << error.what() << " (line " << error.location.line << ")\n";
  return 1;
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
