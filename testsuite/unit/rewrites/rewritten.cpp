#include "testsuite/unit/rewrites/rewritten.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/print/print_launch.h"
#include "rewriters/pipeline/passes.h"
#include "support/text.h"
#include "testsuite/interpreter/machine.h"
#include "testsuite/unit/model/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace warpsmith::rewrite::test {
namespace {

/// All the fixtures as one file, so that one parse serves every test.
const std::string &fixtureText() {
  static const std::string text = [] {
    const std::filesystem::directory_iterator folder(WARPSMITH_SOURCE_ROOT "/testsuite/unit/rewrites/kernels");
    std::string all;
    for (const std::filesystem::path &path : std::set<std::filesystem::path>(begin(folder), end(folder)))
      all += readFile(path);
    return all;
  }();
  return text;
}

const std::map<std::string, ir::Kernel> &kernels() {
  static const auto parsed = model::parseKernels(fixtureText());
  return parsed;
}

uint32_t blocksFor(int64_t threads, int64_t block) { return (threads + block - 1) / block; }

/// The branch between the tiles and the border, if there is a border.
const ir::If *borderBranch(const Variant &variant) {
  const ir::Block &body = variant.kernel.body;
  const auto *branch = variant.keepsGeometry || body.empty() ? nullptr : body.back().as<ir::If>();
  return branch && !branch->otherwise.empty() ? branch : nullptr;
}

std::string printBody(ir::Kernel kernel, const ir::Block &body) {
  kernel.body = body;
  const std::string text = printIr(kernel);
  return text.substr(text.find('\n') + 1);
}

bool areClose(const Allocation &got, const Allocation &wanted, double tolerance) {
  const auto floatAt = [](const Allocation &memory, int64_t at) {
    return ir::Scalar::ofBytes(ir::Type::F32, &memory.bytes[at]).asDouble();
  };
  double largest = 0;
  for (int64_t at = wanted.low; at < wanted.high; at += 4)
    if (std::isfinite(floatAt(wanted, at))) largest = std::max(largest, std::abs(floatAt(wanted, at)));
  for (int64_t at = 0; at < std::ssize(wanted.bytes); at += 4) {
    const double a = floatAt(got, at), b = floatAt(wanted, at);
    if (a != b && !(std::isnan(a) && std::isnan(b)) && !(std::abs(a - b) <= tolerance * largest)) return false;
  }
  return true;
}

} // namespace

Launch Launch::with(const std::string &name, int64_t value) const {
  Launch launch = *this;
  launch.integers[name] = value;
  return launch;
}

Launch Launch::pointing(const std::string &name, const std::string &into, int64_t bytes) const {
  Launch launch = *this;
  launch.pointers[name] = {into, bytes};
  return launch;
}

Launch Launch::on(std::array<uint32_t, 3> newGrid, std::array<uint32_t, 3> newBlock) const {
  return {newGrid, newBlock, integers, pointers, sharedBytes, allocationBytes, contents};
}

Launch Launch::holding(const std::string &name, std::vector<float> values) const {
  Launch launch = *this;
  launch.contents[name] = std::move(values);
  return launch;
}

Launch line(int64_t n) { return {{blocksFor(n, 256), 1, 1}, {256, 1, 1}, {{"n", n}, {"r", 2}, {"c", 3}}}; }

Launch image(int64_t w, int64_t h) {
  const Launch sizes = line(1024).with("w", w).with("h", h).with("pitch", 4 * w);
  return sizes.on({blocksFor(w, 32), blocksFor(h, 8), 1}, {32, 8, 1});
}

Launch flatImage(int64_t w, int64_t h) { return image(w, h).on(line(w * h).grid, line(w * h).block); }

const ir::Kernel &kernelNamed(const std::string &name) {
  if (!kernels().contains(name)) throw Error("no kernel is named " + name);
  return kernels().at(name);
}

std::vector<std::string> kernelsStartingWith(const std::string &prefix) {
  std::vector<std::string> names;
  for (const auto &[name, kernel] : kernels())
    if (name.starts_with(prefix)) names.push_back(name);
  if (names.empty()) throw Error("no kernel's name starts with " + prefix);
  return names;
}

ir::Sample sampleOf(const ir::Kernel &kernel, const Launch &launch) {
  std::vector<double> arguments;
  for (const ir::Var &parameter : kernel.parameters) {
    // A struct's member goes by its own name.
    const std::string name = parameter->source.substr(parameter->source.find('.') + 1);
    if (ir::isMemory(parameter) || ir::isFloat(parameter->type))
      arguments.push_back(ir::isMemory(parameter) ? static_cast<double>(launch.allocationBytes) : 0.5);
    else if (launch.integers.contains(name))
      arguments.push_back(static_cast<double>(launch.integers.at(name)));
    else
      throw Error(concat("the launch of ", kernel.name, " has no value for ", name));
  }
  const ir::Sample apart = model::launchOf(kernel, launch.grid, launch.block, arguments);
  ir::Sample sample = apart;
  sample.sharedBytes = launch.sharedBytes;
  for (const auto &[name, place] : launch.pointers)
    sample.values.at(model::parameterNamed(kernel, name)).bits =
        model::valueOf(kernel, apart, place.first) + place.second;
  return sample;
}

Schedule everything(std::array<int, 3> tile) {
  Schedule schedule{.rewrites = allRewrites(), .tile = tile};
  std::erase_if(schedule.rewrites, [](Rewrite rewrite) { return mainPassOf(rewrite).isAlternative; });
  return schedule;
}

Rewritten::Rewritten(const std::string &kernel, const Launch &launch, const Schedule &schedule)
    : original(kernelNamed(kernel)), variant(applySchedule(original, sampleOf(original, launch), schedule)) {}

std::string Rewritten::outcome(Rewrite rewrite) const {
  if (variant.applied.contains(rewrite)) return variant.applied.at(rewrite);
  return variant.declined.contains(rewrite) ? "declined: " + variant.declined.at(rewrite).text : "not tried";
}

std::string Rewritten::declinedAt(Rewrite rewrite) const {
  std::istringstream lines(fixtureText());
  std::string text;
  for (auto left = variant.declined.at(rewrite).location.line; left > 0; --left) std::getline(lines, text);
  return text;
}

std::string Rewritten::code() const { return printKernel(variant, "rewritten", {}); }

std::string Rewritten::interior() const {
  const ir::If *branch = borderBranch(variant);
  return printBody(variant.kernel, branch ? branch->then : variant.kernel.body);
}

std::string Rewritten::border() const {
  const ir::If *branch = borderBranch(variant);
  return branch ? printBody(variant.kernel, branch->otherwise) : "";
}

std::string Rewritten::launcher() const {
  LauncherNames names{"grid", "block", "shared", "stream"};
  for (const ir::Var &parameter : original.parameters) names.parameters.push_back(parameter->name);
  return printGuardedLaunch(variant, "rewritten", names, {});
}

std::optional<ConcreteLaunch> Rewritten::launchOn(const Launch &launch) const {
  return launchFor(variant, sampleOf(original, launch));
}

int64_t Rewritten::argument(const std::string &name, const Launch &launch) const {
  const std::vector<ir::Var> &parameters = variant.kernel.parameters;
  const auto position = std::ranges::find(parameters, model::parameterNamed(variant.kernel, name));
  return launchOn(launch).value().arguments.at(position - parameters.begin()).bits;
}

std::string Rewritten::compareOn(const Launch &launch, double tolerance) const {
  const ir::Sample before = sampleOf(original, launch);
  const std::optional<ConcreteLaunch> chosen = launchFor(variant, before);
  if (!chosen) return "the launcher turns the launch away";
  ir::Sample after{.grid = chosen->grid,
                   .block = chosen->block,
                   .sharedBytes = chosen->sharedBytes,
                   .allocations = before.allocations};
  for (size_t i = 0; i < chosen->arguments.size(); ++i)
    after.values[variant.kernel.parameters[i]] = chosen->arguments[i];

  Textures textures;
  for (size_t i = 0; i < chosen->textures.size(); ++i) textures[variant.textures[i].handle] = chosen->textures[i];

  Memory expected = randomMemory(original, before);
  for (const auto &[name, values] : launch.contents)
    std::memcpy(expected.at(model::valueOf(original, before, name)).bytes.data(), values.data(),
                values.size() * sizeof(float));
  Memory actual = expected;
  run(original, before, expected);
  try {
    run(variant.kernel, after, actual, textures);
  } catch (const Error &error) {
    return error.what();
  }
  for (const auto &[address, wanted] : expected) {
    const Allocation &got = actual.at(address);
    if (got.bytes != wanted.bytes && (tolerance == 0 || !areClose(got, wanted, tolerance)))
      return concat("byte ", std::ranges::mismatch(got.bytes, wanted.bytes).in1 - got.bytes.begin(), " differs");
    if (got.low < wanted.low || got.high > wanted.high) return "the variant reaches further than the original";
  }
  return kSame;
}

} // namespace warpsmith::rewrite::test
