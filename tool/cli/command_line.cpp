// The commands and their options. CLI11 is slow to compile, so only this file includes it.
#include "tool/cli/command_line.h"

#include "rewriters/pipeline/passes.h"
#include "support/text.h"
#include "support/words.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

namespace warpsmith::tool {
namespace {

/// Option values as typed, before they are checked.
struct Typed {
  std::vector<std::string> sources;
  std::string output, run, capture, plan, database, build, sbatch;
  std::string numerics = kNumericsNames.front();
  std::vector<std::string> reports, launches, only, skip, force, printAfter, passes;
  double budget = Options().budget.count();
  double runTimeout = Options().runTimeout.count();
};

/// Each use takes one value, so that the option does not swallow the source file after it.
CLI::Option *addRepeatable(CLI::App &command, const std::string &name, std::vector<std::string> &values,
                           const std::string &help) {
  // A list option would read `[a]` as a list, in newer releases of CLI11.
  return command
      .add_option_function<std::string>(
          name, [&values](const std::string &value) { values.push_back(value); }, help)
      ->trigger_on_parse();
}

CLI::Option *addTimeout(CLI::App &command, Typed &typed) {
  return command.add_option("--timeout", typed.runTimeout, "Give up on a program that runs longer than this")
      ->type_name("SECONDS")
      ->capture_default_str();
}

void addEvidence(CLI::App &command, Typed &typed, Options &options) {
  const std::string group = "Evidence";
  CLI::Option *run = command.add_option("--run", typed.run, "Build the file, run it with these arguments, capture it")
                         ->type_name("\"ARGS\"")
                         ->group(group);
  CLI::Option *capture = command.add_option("--capture", typed.capture, "Use what 'warpsmith capture' recorded")
                             ->type_name("DIR")
                             ->excludes(run)
                             ->group(group);
  addRepeatable(command, "--launch", typed.launches, "For a kernel with no program: \"NAME grid=AxB block=AxB n=1024\"")
      ->type_name("SPEC")
      ->excludes(run)
      ->excludes(capture)
      ->group(group);
  command.add_flag("--no-gpu", options.noGpu, "Use the model alone: nothing is measured or verified")
      ->excludes(run)
      ->group(group);
  addTimeout(command, typed)->group(group);
}

void addRewriteChoice(CLI::App &command, Typed &typed, bool printsIr = true) {
  const auto add = [&](const std::string &name, std::vector<std::string> &names, const std::string &help) {
    command.add_option(name, names, help)->allow_extra_args(false)->delimiter(',')->type_name("A,B")->group("Rewrites");
  };
  add("--only", typed.only, "Try only these; 'warpsmith rewrites' lists them");
  add("--skip", typed.skip, "Do not try these");
  add("--force", typed.force, "Apply these where legal, even if they do not pay");
  if (!printsIr) return;
  add("--print-after", typed.printAfter, "Print the IR after these passes or rewrites, or 'all'");
  add("--passes", typed.passes, "Run these passes by themselves, and print the IR after each");
}

void addSource(CLI::App &command, Typed &typed, Request &request, bool takesSeveral) {
  CLI::Option *file =
      command.add_option("FILE", typed.sources, takesSeveral ? "The CUDA source files" : "The CUDA source file");
  file->required()->type_name("");
  if (!takesSeveral) file->expected(1)->allow_extra_args(false);
  command.add_option("-p", typed.database, "Take nvcc's flags from the compile_commands.json in this folder")
      ->type_name("BUILD_DIR");
  command.add_option("--arch", request.options.architecture, "The target, if not the GPU's or the nvcc flags'")
      ->type_name("sm_NN");
}

void addSourceOptions(CLI::App &command, Typed &typed, Request &request) {
  addRepeatable(command, "--report", typed.reports, "Write a report: a page if FILE ends in .html, and otherwise JSON")
      ->type_name("FILE");
  addRepeatable(command, "--kernel", request.options.kernels, "Work on this kernel only; may be repeated")
      ->type_name("NAME");
  command.add_flag("-v,--verbose", request.verbose, "Log every phase and every candidate");
  addEvidence(command, typed, request.options);
  addRewriteChoice(command, typed);
}

void addSearchOptions(CLI::App &command, Typed &typed, Request &request) {
  command.add_flag("--transfers", request.options.transfers, "Also pin host buffers, and overlap copies with kernels");
  command.add_option("--budget", typed.budget, "Search time for each file")
      ->type_name("SECONDS")
      ->capture_default_str();
  command.add_option("--numerics", typed.numerics, "exact demands identical bytes; reorder and fast, the tolerance")
      ->type_name("LEVEL")
      ->capture_default_str();
  command.add_option("--tolerance", request.options.tolerance, "Largest error over a buffer's largest magnitude")
      ->type_name("T")
      ->capture_default_str();
}

CLI::App *addTune(CLI::App &app, Typed &typed, Request &request) {
  CLI::App *command = app.add_subcommand("tune", "Run a program, tune the kernels that it launches, and write a plan");
  command->add_option("--plan", typed.plan, "The plan to write or add to, if not warpsmith.plan.json")
      ->type_name("FILE");
  addRepeatable(*command, "--report", typed.reports, "A page if FILE ends in .html, and otherwise JSON")
      ->type_name("FILE");
  command->add_option("--build", typed.build, "Run this first, and watch how it calls nvcc")->type_name("\"COMMAND\"");
  command->add_option("-p", typed.database, "The build folder, if it is not below this one")->type_name("BUILD_DIR");
  command->add_option("--capture", typed.capture, "Use what 'warpsmith capture' recorded, and run nothing")
      ->type_name("DIR");
  command->add_flag("--no-gpu", request.options.noGpu, "Use the model alone: nothing is measured or verified");
  command->add_option("--timeout", typed.runTimeout, "Give up on a program that runs longer than this [1800]")
      ->type_name("SECONDS");
  CLI::Option *slurm = command->add_flag("--slurm")->description("Capture and tune in Slurm jobs");
  command->add_option("--sbatch", typed.sbatch, "Options for those jobs")->type_name("\"OPTIONS\"")->needs(slurm);
  addSearchOptions(*command, typed, request);
  addRewriteChoice(*command, typed, false);
  command->add_flag("-v,--verbose", request.verbose, "Log every phase and every candidate");
  command->footer("The program and its arguments follow --:\n  warpsmith tune -- python bench.py");
  return command;
}

CLI::App *addOptimize(CLI::App &app, Typed &typed, Request &request) {
  CLI::App *command = app.add_subcommand("optimize", "Write a faster version of a CUDA file");
  command->add_option("-o,--output", typed.output, "The file to write, or for several sources the folder")
      ->required()
      ->type_name("FILE");
  addSource(*command, typed, request, true);
  command->add_option("--plan", typed.plan, "Also write the choices to this plan, or add them to it")
      ->type_name("FILE");
  addSourceOptions(*command, typed, request);
  addSearchOptions(*command, typed, request);
  command->footer("Flags after -- are nvcc's, with any further sources and libraries that --run needs:\n"
                  "  warpsmith optimize blur.cu -o blur.opt.cu --run \"in.pgm 3\" -- -O3 -Iinclude image.cpp");
  return command;
}

CLI::App *addAnalyze(CLI::App &app, Typed &typed, Request &request) {
  CLI::App *command = app.add_subcommand("analyze", "Say what limits each kernel and what would be tried");
  addSource(*command, typed, request, false);
  addSourceOptions(*command, typed, request);
  command->footer("Flags after -- are nvcc's, with any further sources and libraries that --run needs:\n"
                  "  warpsmith analyze blur.cu --run \"in.pgm 3\" -- -O3 -Iinclude image.cpp");
  return command;
}

CLI::App *addCapture(CLI::App &app, Typed &typed, Request &request) {
  CLI::App *command = app.add_subcommand("capture", "Record the launches of a program that is already built");
  command->add_option("-o,--output", typed.output, "The folder to write")->required()->type_name("DIR");
  addTimeout(*command, typed);
  command->add_flag("-v,--verbose", request.verbose, "Log every phase");
  command->footer("The program and its arguments follow --:\n  warpsmith capture -o blur.capture -- ./blur in.pgm 3");
  return command;
}

CLI::App *addApply(CLI::App &app, Typed &typed, Request &request) {
  CLI::App *command = app.add_subcommand("apply", "Rewrite a file as a plan says, with no GPU");
  command->add_option("PLAN", typed.plan, "What 'optimize --plan' wrote")->required()->type_name("");
  addSource(*command, typed, request, false);
  command->add_option("-o,--output", typed.output, "The file to write")->required()->type_name("FILE");
  command->add_flag("--strict", request.options.strict, "Fail if an entry is stale");
  command->footer(
      "Flags after -- are nvcc's:\n  warpsmith apply app.plan.json blur.cu -o blur.opt.cu -- -O3 -Iinclude");
  return command;
}

/// Only for the help, since its arguments are nvcc's.
CLI::App *addNvcc(CLI::App &app, Typed &typed, Request &request) {
  CLI::App *command = app.add_subcommand("nvcc", "Stand in for nvcc, and compile sources as a plan rewrites them");
  command->add_option("--plan", typed.plan, "If not $WARPSMITH_PLAN or warpsmith.plan.json")->type_name("FILE");
  command->add_flag("--strict", request.options.strict, "Fail if the plan is missing or an entry is stale");
  command->footer("These come before nvcc's own arguments:\n  make NVCC=\"warpsmith nvcc --plan app.plan.json\"");
  return command;
}

rewrite::RewriteSet rewritesNamed(const std::vector<std::string> &names, std::string_view option) {
  rewrite::RewriteSet rewrites;
  for (const std::string &name : names) {
    if (const auto rewrite = rewrite::rewriteNamed(name)) {
      rewrites.insert(*rewrite);
      continue;
    }
    std::vector<std::string> known;
    for (const rewrite::Pass &entry : rewrite::catalog()) known.emplace_back(entry.name);
    throw UsageError(concat(option, ": no rewrite is called '", name, "'; choose from ", join(known, ", ")));
  }
  return rewrites;
}

/// A rewrite's name stands for all of its passes.
std::set<std::string, std::less<>> passesNamed(const std::vector<std::string> &names, std::string_view option) {
  std::set<std::string, std::less<>> passes;
  for (const std::string &name : names) {
    std::vector<std::string> known, meant;
    for (const rewrite::Pass &pass : rewrite::allPasses()) {
      if (!pass.run) continue;
      known.emplace_back(pass.name);
      if (name == "all" || name == pass.name || (pass.rewrite && name == rewrite::nameOf(*pass.rewrite)))
        meant.emplace_back(pass.name);
    }
    if (meant.empty())
      throw UsageError(concat(option, ": no pass is called '", name, "'; choose from all, ", join(known, ", ")));
    passes.insert(meant.begin(), meant.end());
  }
  return passes;
}

void chooseRewrites(const Typed &typed, Options &options) {
  options.passesAlone = passesNamed(typed.passes, "--passes");
  options.printAfter = typed.printAfter.empty() ? options.passesAlone : passesNamed(typed.printAfter, "--print-after");
  options.allowed = typed.only.empty() ? rewrite::allRewrites() : rewritesNamed(typed.only, "--only");
  options.forced = rewritesNamed(typed.force, "--force");
  options.allowed.insert(options.forced.begin(), options.forced.end());
  for (const rewrite::Rewrite skipped : rewritesNamed(typed.skip, "--skip")) {
    if (options.forced.contains(skipped))
      throw UsageError(concat("'", rewrite::nameOf(skipped), "' is named by both --force and --skip"));
    options.allowed.erase(skipped);
  }
}

Numerics numericsNamed(const std::string &name) {
  const auto *found = std::find(kNumericsNames.begin(), kNumericsNames.end(), name);
  if (found == kNumericsNames.end())
    throw UsageError(concat("--numerics: no level is called '", name, "'; choose from exact, reorder, fast"));
  return static_cast<Numerics>(found - kNumericsNames.begin());
}

std::chrono::duration<double> seconds(double value, std::string_view option) {
  // The upper limit keeps deadlines within the clock's range.
  constexpr double most = 1e6;
  if (value > 0 && value <= most) return std::chrono::duration<double>(value);
  throw UsageError(concat(option, " needs a number of seconds above 0 and at most ", static_cast<int>(most)));
}

bool isArchitecture(std::string_view text) {
  if (!text.starts_with("sm_")) return false;
  text.remove_prefix(3);
  if (text.ends_with('a') || text.ends_with('f')) text.remove_suffix(1);
  return (text.size() == 2 || text.size() == 3) && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::filesystem::path pathFrom(const std::string &text, std::string_view option) {
  if (text.empty()) throw UsageError(concat(option, " needs a path that is not empty"));
  return text;
}

void finishSources(const CLI::App &command, const Typed &typed, Request &request) {
  Options &options = request.options;
  for (const std::string &source : typed.sources) request.sources.push_back(pathFrom(source, "FILE"));
  options.source = request.sources.at(0);
  if (command.count("-p") != 0) request.database = pathFrom(typed.database, "-p");
  if (request.action == Action::Apply || (request.action == Action::Optimize && command.count("--plan") != 0))
    options.plan = pathFrom(typed.plan, "the plan");
  if (command.count("--arch") != 0 && !isArchitecture(options.architecture))
    throw UsageError(concat("--arch: '", options.architecture, "' is not an architecture such as sm_90"));
}

void finishSourceOptions(const CLI::App &command, const Typed &typed, Options &options) {
  if (command.count("--capture") != 0) options.capture = pathFrom(typed.capture, "--capture");
  for (const std::string &report : typed.reports) options.reports.push_back(pathFrom(report, "--report"));
  for (const std::string &launch : typed.launches) {
    const auto words = splitWords(launch);
    if (!words) throw UsageError("--launch: a quote is not closed");
    options.launches.push_back(*words);
  }
  if (const CLI::Option *run = command.get_option_no_throw("--run"); run && run->count() != 0) {
    options.runArguments = splitWords(typed.run);
    if (!options.runArguments) throw UsageError("--run: a quote is not closed");
  }
  if (!std::isfinite(options.tolerance) || options.tolerance < 0)
    throw UsageError("--tolerance needs a number that is not negative");
  options.numerics = numericsNamed(typed.numerics);
  options.budget = seconds(typed.budget, "--budget");
  chooseRewrites(typed, options);
}

void finishTune(const CLI::App &command, const Typed &typed, std::vector<std::string> program, Request &request) {
  // The program may have to compile its own kernels first.
  constexpr std::chrono::minutes kTimeout{30};
  Options &options = request.options;
  Project &project = request.project;
  finishSourceOptions(command, typed, options);
  if (program.empty() == (options.capture.empty() && !options.noGpu))
    throw UsageError("tune needs either a program after --, or --capture or --no-gpu");
  project.program = std::move(program);
  if (command.count("--timeout") == 0) options.runTimeout = kTimeout;
  options.plan = command.count("--plan") != 0 ? pathFrom(typed.plan, "--plan") : "warpsmith.plan.json";
  if (options.reports.empty()) options.reports = {options.plan.parent_path() / "warpsmith.report.html"};
  if (command.count("-p") != 0) project.records = pathFrom(typed.database, "-p");
  const auto build = splitWords(typed.build), sbatch = splitWords(typed.sbatch);
  if (!build || !sbatch) throw UsageError(concat(build ? "--sbatch" : "--build", ": a quote is not closed"));
  project.build = *build;
  if (command.count("--slurm") != 0) project.slurm = sbatch;
  for (const char *name : {"--budget", "--numerics", "--tolerance", "--only", "--skip", "--force"})
    for (const std::string &value : command.get_option(name)->results())
      project.passedOn.push_back(concat(name, "=", value));
  for (const char *name : {"--no-gpu", "--transfers", "--verbose"})
    if (command.count(name) != 0) project.passedOn.emplace_back(name);
}

/// CLI11 takes arguments last first, and would read `--run=` as waiting for the next one.
std::vector<std::string> forCli11(std::span<const std::string> arguments) {
  std::vector<std::string> reversed;
  for (const std::string &argument : arguments) {
    if (argument == "--run=")
      reversed.insert(reversed.end(), {"--run", ""});
    else
      reversed.push_back(argument);
  }
  std::ranges::reverse(reversed);
  return reversed;
}

/// A mistyped option is the likelier cause than whatever it leaves missing.
[[noreturn]] void reject(const CLI::App &app, const CLI::ParseError &error) {
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) throw UsageError(error.what());
  const std::string &first = extras.front();
  if (first.starts_with('-')) throw UsageError(concat("unknown option '", first, "' (nvcc's flags go after --)"));
  throw UsageError(concat(app.get_subcommands().empty() ? "unknown command '" : "unexpected argument '", first, "'"));
}

} // namespace

Request parseCommandLine(const std::vector<std::string> &arguments) {
  if (!arguments.empty() && arguments[0] == "nvcc" && arguments != std::vector<std::string>{"nvcc", "--help"})
    return {.action = Action::Nvcc, .program = {arguments.begin() + 1, arguments.end()}};
  // Only `tune` calls this one.
  if (arguments.size() == 2 && arguments[0] == "part") return {.action = Action::Part, .program = {arguments[1]}};
  Request request;
  Typed typed;
  CLI::App app("warpsmith reads plain CUDA and writes faster CUDA that nvcc builds on its own.", "warpsmith");
  app.set_version_flag("--version", "warpsmith " WARPSMITH_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  const std::map<const CLI::App *, Action> actions = {
      {addTune(app, typed, request), Action::Tune},
      {addOptimize(app, typed, request), Action::Optimize},
      {addAnalyze(app, typed, request), Action::Analyze},
      {addCapture(app, typed, request), Action::Capture},
      {addApply(app, typed, request), Action::Apply},
      {addNvcc(app, typed, request), Action::Nvcc},
      {app.add_subcommand("rewrites", "List the rewrites"), Action::Rewrites},
      {app.add_subcommand("doctor", "Check the toolkit, the GPU and access to its counters"), Action::Doctor}};
  app.footer("Start with one of:\n  warpsmith tune -- python bench.py\n  warpsmith optimize blur.cu -o blur.opt.cu "
             "--run \"ARGS\"\n\n"
             "Exit status: 0 on success, even if nothing was worth changing; 1 on a failure; 2 on wrong usage.");

  const auto dashes = std::ranges::find(arguments, "--");
  const std::vector<std::string> rest(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  try {
    app.parse(forCli11({arguments.begin(), dashes}));
  } catch (const CLI::CallForHelp &) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion &version) {
    return {.text = concat(version.what(), "\n")};
  } catch (const CLI::ParseError &error) {
    reject(app, error);
  }
  if (app.get_subcommands().empty())
    throw UsageError("a command is needed: tune, optimize, analyze, capture, apply, nvcc, rewrites or doctor");

  const CLI::App &command = *app.get_subcommands().front();
  request.action = actions.at(&command);
  request.options.runTimeout = seconds(typed.runTimeout, "--timeout");
  if (request.action == Action::Optimize || request.action == Action::Capture || request.action == Action::Apply)
    request.options.output = pathFrom(typed.output, "--output");
  if (request.action == Action::Tune) {
    finishTune(command, typed, rest, request);
  } else if (!typed.sources.empty()) {
    finishSources(command, typed, request);
    if (request.action != Action::Apply) finishSourceOptions(command, typed, request.options);
    request.options.nvccFlags = rest;
  } else if (request.action == Action::Capture) {
    if (rest.empty()) throw UsageError("capture needs a program after --");
    request.program = rest;
  } else if (!rest.empty()) {
    throw UsageError(concat("unexpected argument '", rest.front(), "'"));
  }
  return request;
}

} // namespace warpsmith::tool
