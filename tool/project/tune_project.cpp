// The steps: build, capture, find the sources, tune each as a part, merge.
#include "tool/project/tune_project.h"

#include "runtime/compile/cache.h"
#include "support/text.h"
#include "tool/plan/plan.h"
#include "tool/project/joint_report.h"
#include "tool/project/runners.h"
#include "tool/project/selection.h"
#include "tool/report/numbers.h"
#include "tool/session/paths.h"

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;

/// Named after the plan, so that several plans can share a folder.
fs::path makeWorkFolder(const fs::path &plan) {
  const fs::path all = fs::absolute(folderOf(plan)).lexically_normal() / ".warpsmith";
  fs::path own = all / plan.stem();
  fs::create_directories(own / "watched");
  writeFileAtomically(all / ".gitignore", "*\n");
  return own;
}

std::string adviceFor(const BuildRecord &record, const fs::path &plan) {
  const std::string words = join(record.command, " ");
  const bool isDefault = plan == "warpsmith.plan.json";
  const std::string variable = isDefault ? "" : concat(", with WARPSMITH_PLAN=", plan.string());
  if (record.output.string().ends_with(".raw.cubin")) return "CuPy: run the program again" + variable;
  if (words.find("-DTORCH_EXTENSION_NAME") != std::string::npos)
    return "PyTorch: import BuildExtension, load or load_inline from warpsmith.torch, and build again" + variable;
  if (words.find("CMakeFiles/") != std::string::npos)
    return concat("CMake: find_package(warpsmith) and warpsmith_optimize(TARGET PLAN ", plan.string(), ")");
  return concat("nvcc: build again with 'warpsmith nvcc", isDefault ? "" : " --plan " + plan.string(),
                "' in its place");
}

class ProjectTuner {
public:
  ProjectTuner(const Project &project, const Options &options, Console &console)
      : project_(project), options_(options), console_(console), work_(makeWorkFolder(options.plan)) {
    if (project.slurm) slurm_.emplace(*project.slurm, work_, !options.noGpu, console);
  }

  Tuned run() {
    if (!project_.build.empty()) build();
    const fs::path capturePath = project_.program.empty() ? options_.capture : capture();
    std::optional<runtime::Capture> captured;
    std::vector<std::string> passedOn = project_.passedOn;
    if (!capturePath.empty()) {
      captured = runtime::readCapture(capturePath);
      passedOn.insert(passedOn.end(), {"--capture", fs::absolute(capturePath)});
    }
    const std::vector<SelectedSource> sources = findSources(captured);
    for (const SelectedSource &source : sources) refuseToReplace(options_.reports, {source.record.source});

    std::vector<Part> parts, waiting;
    for (const SelectedSource &source : sources) {
      const fs::path &file = source.record.source;
      const Part &part =
          parts.emplace_back(work_ / concat(file.stem().string(), "-", runtime::digest(file.string()).substr(0, 8)));
      if (part.assign(source.record, passedOn, source.launches, options_.plan))
        waiting.push_back(part);
      else
        console_.note(concat("'", fs::proximate(file).string(), "' has not changed since it was tuned"));
    }
    if (!waiting.empty() && slurm_) slurm_->runArray(waiting);
    if (!waiting.empty() && !slurm_) runHere(waiting, captured && !options_.noGpu ? captured->device : "", console_);
    return merge(sources, parts);
  }

private:
  void build() const {
    console_.progress(concat("building with ", project_.build.front()));
    console_.clearProgress();
    if (const Outcome outcome = runAloud({project_.build, watchingEnvironment(work_ / "watched")});
        !outcome.succeeded())
      throw Error(concat("the build ", outcome.describe()));
  }

  fs::path capture() const {
    Command command{{installRoot() / "bin/warpsmith", "capture", "-o", work_ / "capture", "--timeout",
                     concat(options_.runTimeout.count()), "--"},
                    watchingEnvironment(work_ / "watched")};
    command.arguments.insert(command.arguments.end(), project_.program.begin(), project_.program.end());
    // The program may have been built from a plan already.
    command.environment["WARPSMITH_ORIGINAL"] = "1";
    if (slurm_) {
      slurm_->run(command);
    } else {
      console_.progress(concat("running ", project_.program.front(), " to capture its launches"));
      const Outcome outcome = warpsmith::run(command);
      constexpr std::string_view kMark = "error: ";
      const size_t at = outcome.output.find(kMark);
      if (!outcome.succeeded())
        throw Error(at == std::string::npos
                        ? "the capture " + outcome.describe()
                        : outcome.output.substr(at + kMark.size(), outcome.output.size() - at - kMark.size() - 1));
    }
    return work_ / "capture";
  }

  std::vector<SelectedSource> findSources(const std::optional<runtime::Capture> &captured) const {
    // The cache holds other projects too, and it takes a capture to tell them apart.
    const std::vector<BuildRecord> records =
        findBuildRecords(project_.records, work_ / "watched", captured.has_value());
    std::vector<SelectedSource> sources;
    if (captured)
      sources = selectSources(records, *captured);
    else
      for (const BuildRecord &record : records) sources.push_back({record});
    if (sources.empty())
      throw Error(concat(records.empty() ? "no record of a CUDA build was found"
                                         : concat("none of the ", counted(records.size(), "source"),
                                                  " on record has a kernel that ran"),
                         "; give the command that builds the program afresh with --build, or its build folder with -p. "
                         "CuPy's kernels have to be made with warpsmith.cupy"));
    return sources;
  }

  Tuned merge(const std::vector<SelectedSource> &sources, const std::vector<Part> &parts) const {
    std::string summary;
    std::vector<Part> done;
    std::vector<FailedSource> failures;
    std::set<std::string> advice;
    for (size_t i = 0; i < parts.size(); ++i) {
      const BuildRecord &record = sources[i].record;
      if (!parts[i].hasSucceeded()) {
        const fs::path failure = parts[i].file("failure.txt");
        failures.push_back(
            {fs::proximate(record.source), exists(failure) ? readFile(failure) : "its job was cancelled or killed"});
        continue;
      }
      copyEntries(record.source, parts[i].file("plan.json"), options_.plan);
      summary += readFile(parts[i].file("summary.txt"));
      advice.insert(adviceFor(record, options_.plan));
      done.push_back(parts[i]);
    }
    for (const Part &part : done) refuseToReplace(options_.reports, part.inputs());
    for (const fs::path &report : options_.reports) writeJointReport(report, done, failures);
    for (const auto &[source, reason] : failures) console_.error(concat("'", source, "' was not tuned: ", reason));
    if (!done.empty())
      summary += concat("wrote ", options_.plan.string(), " and ",
                        join({options_.reports.begin(), options_.reports.end()}, ", "), "\n");
    for (const std::string &line : advice) summary += concat("to use the plan with ", line, "\n");
    if (!failures.empty())
      summary += concat("run the same command again to tune the other ", counted(failures.size(), "source"), "\n");
    return {summary, failures.empty()};
  }

  const Project &project_;
  const Options &options_;
  Console &console_;
  fs::path work_;
  std::optional<Slurm> slurm_;
};

} // namespace

Tuned tuneProject(const Project &project, const Options &options, Console &console) {
  if (fs::is_regular_file(options.plan)) readPlan(options.plan);
  checkWritable(options.plan);
  for (const fs::path &report : options.reports) {
    checkWritable(report);
    std::vector<fs::path> inputs{options.plan, project.records, options.capture / runtime::manifestName};
    for (const auto *words : {&project.program, &project.build})
      inputs.insert(inputs.end(), words->begin(), words->end());
    if (report.filename() == "compile_commands.json" ||
        std::ranges::any_of(inputs, [&](const fs::path &input) { return !input.empty() && sameFile(report, input); }))
      throw UsageError(concat("writing '", report.string(), "' would overwrite an input"));
  }
  return ProjectTuner(project, options, console).run();
}

} // namespace warpsmith::tool
