#include "tool/project/part.h"

#include "runtime/compile/cache.h"
#include "support/text.h"
#include "tool/flow/flow.h"
#include "tool/flow/resume.h"
#include "tool/plan/apply.h"
#include "tool/report/summary.h"

#include <future>
#include <nlohmann/json.hpp>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;

std::string dumped(const nlohmann::json &json) {
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string digestOfFile(const fs::path &file) {
  return fs::is_regular_file(file) ? runtime::digest(readFile(file)) : "";
}

nlohmann::json inputsOf(const Options &options) {
  const frontend::Toolchain toolchain = frontend::makeToolchain(options.nvccFlags);
  nlohmann::json digests = nlohmann::json::object();
  std::vector<fs::path> files = filesReadBy(toolchain, options.source);
  files.insert(files.end(), options.buildFiles.begin(), options.buildFiles.end());
  files.insert(files.end(),
               {options.source,
                options.rawCubin.empty() ? options.source : fs::path(options.rawCubin).replace_extension(".json"),
                toolchain.nvcc.path, installRoot() / "bin/warpsmith"});
  for (const fs::path &file : files)
    if (fs::is_regular_file(file)) digests[fs::absolute(file)] = digestOfFile(file);
  return digests;
}

std::string summaryOf(Report report) {
  std::string lines;
  const auto sumUp = [&](std::string_view label, const std::function<bool(const KernelReport &)> &matches) {
    std::vector<std::string> names;
    for (const KernelReport &kernel : report.kernels)
      if (matches(kernel)) names.push_back(kernel.displayName);
    std::erase_if(report.kernels, matches);
    if (!names.empty()) lines += concat(label, ": ", join(names, ", "), "\n");
  };
  sumUp("unchanged since they were tuned",
        [](const KernelReport &kernel) { return kernel.leftAlone && kernel.leftAlone->text == kSettled; });
  sumUp("not launched, so not tuned",
        [&](const KernelReport &kernel) { return report.measured && kernel.launches == 0 && !kernel.isGenerated; });
  // It has no file of its own to show, nor launchers for anybody to call.
  report.output.clear();
  if (!report.transfers.wouldPay && !report.transfers.times) report.transfers = {};
  for (KernelReport &kernel : report.kernels) kernel.launcher.clear();
  return (report.kernels.empty() && !lines.empty() ? "" : optimizeSummary(report)) + lines;
}

} // namespace

void copyEntries(const fs::path &source, const fs::path &from, const fs::path &to) {
  const Plan plan = readPlan(from);
  for (const PlannedSource *entry : entriesFor(plan, source)) {
    PlannedSource copy = *entry;
    copy.file = Plan{to}.nameOf(source);
    updatePlan(to, std::move(copy), false);
  }
}

bool Part::assign(const BuildRecord &record, const std::vector<std::string> &options, const std::string &launches,
                  const fs::path &plan) const {
  std::vector<std::string> arguments{
      "optimize", fs::equivalent(record.folder, ".") ? fs::proximate(record.source) : record.source,
      "-p",       folder_,
      "-o",       file("output.cu"),
      "--plan",   file("plan.json"),
      "--report", file("report.json"),
      "--report", file("report.html")};
  arguments.insert(arguments.end(), options.begin(), options.end());
  const std::string job = dumped(
      {{"folder", record.folder}, {"arguments", arguments}, {"launches", launches}, {"command", record.command}});
  if (hasSucceeded() && exists(file("inputs.json")) && readFile(file("job.json")) == job) {
    const nlohmann::json digests = nlohmann::json::parse(readFile(file("inputs.json")), nullptr, false);
    const auto isAsItWas = [&](const fs::path &input) {
      return digests.value(input.string(), "") == digestOfFile(input);
    };
    if (digests.is_object() && std::ranges::all_of(inputs(), isAsItWas)) return false;
  }
  // An interrupted run may have left a plan that is newer than the project's.
  for (const char *name : {"summary.txt", "failure.txt", "inputs.json", "output.cu", "report.json", "report.html"})
    fs::remove(file(name));
  fs::create_directories(folder_);
  if (!exists(file("plan.json")) && exists(plan)) copyEntries(record.source, plan, file("plan.json"));
  writeFileAtomically(file("compile_commands.json"), databaseOf(record));
  writeFileAtomically(file("job.json"), job);
  return true;
}

std::vector<fs::path> Part::inputs() const {
  std::vector<fs::path> files;
  if (!exists(file("inputs.json"))) return files;
  const nlohmann::json digests = nlohmann::json::parse(readFile(file("inputs.json")), nullptr, false);
  for (const auto &entry : digests.items()) files.emplace_back(entry.key());
  return files;
}

std::vector<std::string> Part::enter() const {
  const nlohmann::json job = nlohmann::json::parse(readFile(file("job.json")));
  fs::current_path(job.at("folder").get<std::string>());
  return job.at("arguments");
}

void Part::run(Options options, const Services &services) const {
  options.isPart = options.captureServesOthers = true;
  if (const fs::path cubin = fs::absolute(options.source).replace_extension(".raw.cubin"); exists(cubin)) {
    options.rawCubin = cubin;
    options.allowed.erase(rewrite::Rewrite::Texture);
  }
  auto inputs = std::async(std::launch::async, inputsOf, options);
  const Report report = optimize(options, services);
  if (!options.noGpu && !report.measured && !report.kernels.empty())
    throw Error("there was no usable GPU to verify it on; see 'warpsmith doctor', or pass --no-gpu to go without");
  const auto isCutShort = [](const KernelReport &kernel) {
    return kernel.leftAlone && kernel.leftAlone->text == kOutOfBudget;
  };
  // Without them, the next run goes on with this source.
  if (std::ranges::none_of(report.kernels, isCutShort)) writeFileAtomically(file("inputs.json"), dumped(inputs.get()));
  writeFileAtomically(file("summary.txt"), summaryOf(report));
}

} // namespace warpsmith::tool
