// The program: arguments in; text, diagnostics and an exit status out.
#include "support/text.h"
#include "tool/cli/commands.h"

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace {

using namespace warpsmith;
using namespace warpsmith::tool;

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

/// Zero unless standard error is a terminal that can redraw a line.
size_t terminalColumns() {
  const char *type = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || type == nullptr || std::string_view(type) == "dumb") return 0;
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Returns the exit status, after reporting whatever `work` throws.
int guarded(Console &console, const std::function<int()> &work) {
  try {
    return work();
  } catch (const UsageError &error) {
    console.error(concat(error.what(), "\nTry 'warpsmith --help'."));
    return kWrongUsage;
  } catch (const Error &error) {
    console.error(error.what(), error.location);
  } catch (const std::system_error &error) {
    console.error(error.what());
  } catch (const std::exception &error) {
    console.error(concat("internal error: ", error.what()));
  }
  return kFailure;
}

[[noreturn]] void serve(const Request &request) {
  Console console(std::cerr, terminalColumns(), request.verbose);
  // An nvcc that is killed leaves its temporary files behind, so they go where they are removed.
  std::optional<TemporaryFolder> temporaries;
  if (request.action == Action::Optimize || request.action == Action::Analyze || request.action == Action::Apply ||
      request.action == Action::Doctor || request.action == Action::Part ||
      (request.action == Action::Tune && !request.project.slurm))
    setenv("TMPDIR", temporaries.emplace().path().c_str(), 1);
  WorkPool pool;
  const int status = guarded(console, [&] {
    const Result result = carryOut(request, {console, pool});
    console.clearProgress();
    std::cout << result.text << std::flush;
    return result.status;
  });
  // A compile that nobody needs any more may still be running, and cannot be stopped.
  undoAndExit(status);
}

} // namespace

int main(int argc, char **argv) {
  undoOnInterrupt();
  // A reader that goes away must not end the program before it has cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  Console console(std::cerr, 0, false);
  return guarded(console, [&]() -> int { serve(parseCommandLine({argv + 1, argv + argc})); });
}
