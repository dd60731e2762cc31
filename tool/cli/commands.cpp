// The small commands in full, and the two large ones by way of the flow.
#include "tool/cli/commands.h"

#include "rewriters/pipeline/passes.h"
#include "runtime/capture/record.h"
#include "tool/build/compile_commands.h"
#include "tool/build/stand_in.h"
#include "tool/cli/doctor.h"
#include "tool/flow/flow.h"
#include "tool/plan/apply.h"
#include "tool/report/numbers.h"
#include "tool/report/summary.h"
#include "tool/session/paths.h"

#include "tool/project/part.h"
#include "tool/project/tune_project.h"
#include <algorithm>
#include <iostream>
#include <llvm/Demangle/Demangle.h>

namespace warpsmith::tool {
namespace {

std::string listRewrites() {
  size_t width = 0;
  for (const rewrite::Pass &entry : rewrite::catalog()) width = std::max(width, entry.name.size());
  std::string text;
  for (const rewrite::Pass &entry : rewrite::catalog())
    text += concat(entry.name, std::string(width + 2 - entry.name.size(), ' '), entry.summary, "\n");
  return text;
}

std::string capture(const Request &request, Console &console) {
  console.progress(concat("running ", request.program.front(), " to capture its launches"));
  const Phase phase(console, "capture");
  const runtime::Capture capture =
      runtime::record({.command = request.program,
                       .folder = request.options.output,
                       .toolkit = frontend::findNvcc().root,
                       .timeout = std::chrono::ceil<std::chrono::seconds>(request.options.runTimeout)});
  std::string text;
  for (const runtime::CapturedKernel &kernel : capture.kernels) {
    const std::string obstacle =
        kernel.launches.empty() ? kernel.unreplayable : kernel.launches.front().replayObstacle();
    text +=
        concat(llvm::demangle(kernel.name), ": ", counted(kernel.count, "launch", "es"), ", ",
               significant(kernel.totalMs), " ms", obstacle.empty() ? "" : "; cannot be replayed: ", obstacle, "\n");
  }
  return concat(text, "wrote ", request.options.output.string(), ": ", counted(capture.kernels.size(), "kernel"),
                " on ", capture.device, "\n");
}

/// The options for one of the request's sources, with the flags that its build gives it.
Options optionsFor(const Request &request, const std::filesystem::path &source) {
  Options options = request.options;
  options.source = source;
  if (request.database.empty()) return options;
  const CompileCommand command = compileCommandOf(request.database, source);
  options.nvcc = command.nvcc;
  options.buildFiles = command.files;
  preferNvcc(options.nvcc);
  options.nvccFlags.insert(options.nvccFlags.begin(), command.flags.begin(), command.flags.end());
  return options;
}

std::string optimizeAll(const Request &request, const Services &services) {
  namespace fs = std::filesystem;
  const Options &common = request.options;
  const bool isSeveral = request.sources.size() > 1 || !common.output.has_filename();
  if (isSeveral && fs::exists(common.output) && !fs::is_directory(common.output))
    throw UsageError(concat("for several sources -o names a folder, and '", common.output.string(), "' is a file"));
  if (isSeveral &&
      (common.runArguments || !common.reports.empty() || !common.kernels.empty() || !common.launches.empty()))
    throw UsageError("--run, --launch, --report and --kernel take one source; for several, record the program with "
                     "'warpsmith capture'");
  std::vector<Options> each;
  for (const fs::path &source : request.sources) {
    Options &options = each.emplace_back(optionsFor(request, source));
    if (!isSeveral) continue;
    options.captureServesOthers = true;
    // Sources of one name in different folders keep the part of their paths that tells them apart.
    const auto isNamesake = [&](const fs::path &other) { return other.filename() == source.filename(); };
    options.output /= std::ranges::count_if(request.sources, isNamesake) > 1
                          ? fs::weakly_canonical(fs::absolute(source)).relative_path()
                          : source.filename();
    for (const fs::path &other : request.sources)
      if (sameFile(options.output, other))
        throw UsageError(concat("writing '", options.output.string(), "' would overwrite a source"));
  }
  // One source's output may be another's header, so nothing is written before all are looked at.
  for (const Options &reader : each) {
    const auto exists = [](const Options &writer) { return fs::exists(writer.output); };
    if (each.size() == 1 || std::ranges::none_of(each, exists)) break;
    preferNvcc(reader.nvcc);
    Options all = reader;
    for (const Options &writer : each) all.reports.push_back(writer.output);
    protectInputs(all, frontend::makeToolchain(reader.nvccFlags));
  }

  std::string summaries;
  for (const Options &options : each) {
    preferNvcc(options.nvcc);
    if (isSeveral) fs::create_directories(options.output.parent_path());
    const Report report = optimize(options, services);
    summaries += report.ir + optimizeSummary(report);
  }
  return summaries;
}

std::string applyTo(const Options &options, Console &console) {
  checkPaths(options, false);
  protectInputs(options, frontend::makeToolchain(options.nvccFlags), false);
  const Applied applied = applyPlan(readPlan(options.plan),
                                    {options.source, options.nvccFlags, options.architecture, options.strict}, console);
  writeFileAtomically(options.output, applied.text);
  return concat("wrote ", options.output.string(), ": ", counted(applied.rewrittenKernels, "kernel"), " rewritten\n");
}

Result tuneAll(const Request &request, Console &console) {
  const Tuned tuned = tuneProject(request.project, request.options, console);
  return {tuned.summary, tuned.isWhole ? 0 : 1};
}

Result runPart(const Part &part, WorkPool &pool, Console &quiet) {
  try {
    const Request request = parseCommandLine(part.enter());
    Console verbose(std::cerr, 0, true);
    part.run(optionsFor(request, request.options.source), {request.verbose ? verbose : quiet, pool});
    return {};
  } catch (const std::exception &error) {
    const auto *located = dynamic_cast<const Error *>(&error);
    const bool hasPlace = located && !located->location.file.empty();
    writeFileAtomically(part.file("failure.txt"),
                        concat(hasPlace ? located->location.text() + ": " : "", error.what()));
    return {"", 1};
  }
}

Result standIn(const Request &request, Console &console) {
  const Compilation compilation = standInForNvcc(request.program, console);
  std::cerr << compilation.output << std::flush;
  return {"", compilation.exitCode};
}

} // namespace

Result carryOut(const Request &request, const Services &services) {
  switch (request.action) {
  case Action::Tune: return tuneAll(request, services.console);
  case Action::Part: return runPart(Part(request.program.at(0)), services.pool, services.console);
  case Action::Optimize: return {optimizeAll(request, services)};
  case Action::Analyze: {
    const Report report = analyze(optionsFor(request, request.options.source), services);
    return {report.ir + analysisSummary(report)};
  }
  case Action::Capture: return {capture(request, services.console)};
  case Action::Apply: return {applyTo(optionsFor(request, request.options.source), services.console)};
  case Action::Nvcc: return standIn(request, services.console);
  case Action::Rewrites: return {listRewrites()};
  case Action::Doctor: return doctor();
  case Action::Print: break;
  }
  return {request.text};
}

} // namespace warpsmith::tool
