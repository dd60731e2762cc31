// each_alone optimize ARGUMENTS...: writes one output that has a variant for each rewrite by itself, so that a program
// is parsed and compiled once for all of them. For each variant it prints its rewrite and the name of its kernel.
#include "rewriters/emit/edit/edit_source.h"
#include "rewriters/pipeline/passes.h"
#include "tool/cli/command_line.h"
#include "tool/session/profile.h"
#include "tool/tune/model_choice.h"

#include <algorithm>
#include <iostream>
#include <list>

namespace {

using namespace warpsmith;
using namespace warpsmith::tool;

void addVariants(const Job &job, rewrite::Rewrite rewrite, std::vector<rewrite::KernelEdit> &edits) {
  if (!job.report.failures.empty()) throw Error(job.report.failures.front().reason);
  for (const Choice &choice : job.choices) {
    auto edit = std::ranges::find(edits, job.source, &rewrite::KernelEdit::kernel);
    if (edit == edits.end()) edit = edits.insert(edit, {job.source});
    edit->variants.push_back(choice.variant());
    edit->headlines.emplace_back(nameOf(rewrite));
  }
}

void run(const Request &request) {
  Options options = request.options;
  Console console(std::cerr, 0, false);
  WorkPool pool;
  Session session(options, {console, pool});
  std::list<std::vector<Job>> jobs;
  rewrite::Edits edits;
  for (const rewrite::Rewrite rewrite : request.options.allowed) {
    options.allowed = options.forced = {rewrite};
    for (Job &job : jobs.emplace_back(makeJobs(session))) {
      if (job.isLeftAlone()) continue;
      classifyByModel(session, job);
      chooseByModel(session, job);
      addVariants(job, rewrite, edits.kernels);
    }
  }
  const rewrite::EditedSource edited = rewrite::editSource(session.source, edits);
  writeFileAtomically(options.output, edited.text);
  for (size_t kernel = 0; kernel < edits.kernels.size(); ++kernel)
    for (size_t variant = 0; variant < edited.kernelNames[kernel].size(); ++variant)
      std::cout << edits.kernels[kernel].headlines[variant] << ' ' << edited.kernelNames[kernel][variant].mangled()
                << '\n';
}

} // namespace

int main(int count, char **arguments) try {
  run(parseCommandLine({arguments + 1, arguments + count}));
  return 0;
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
