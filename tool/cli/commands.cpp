// The small commands in full, and the two large ones by way of the flow.
#include "tool/cli/commands.h"

#include "rewriters/schedule/catalog.h"
#include "runtime/capture/record.h"
#include "support/demangle.h"
#include "tool/cli/doctor.h"
#include "tool/flow/flow.h"
#include "tool/report/numbers.h"
#include "tool/report/summary.h"

namespace warpsmith::tool {
namespace {

std::string listRewrites() {
  size_t width = 0;
  for (const rewrite::CatalogEntry &entry : rewrite::catalog()) width = std::max(width, entry.name.size());
  std::string text;
  for (const rewrite::CatalogEntry &entry : rewrite::catalog())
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
        concat(demangle(kernel.name), ": ", counted(kernel.count, "launch", "es"), ", ", significant(kernel.totalMs),
               " ms", obstacle.empty() ? "" : "; cannot be replayed: ", obstacle, "\n");
  }
  return concat(text, "wrote ", request.options.output.string(), ": ", counted(capture.kernels.size(), "kernel"),
                " on ", capture.device, "\n");
}

} // namespace

Result carryOut(const Request &request, const Services &services) {
  switch (request.action) {
  case Action::Optimize: return {optimizeSummary(optimize(request.options, services))};
  case Action::Analyze: return {analysisSummary(analyze(request.options, services))};
  case Action::Capture: return {capture(request, services.console)};
  case Action::Rewrites: return {listRewrites()};
  case Action::Doctor: return doctor();
  case Action::Print: break;
  }
  return {request.text};
}

} // namespace warpsmith::tool
