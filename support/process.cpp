// Each child leads a process group of its own, so that what it starts can be ended with it.
#include "support/process.h"

#include "support/error.h"
#include "support/interrupt.h"
#include "support/text.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <llvm/Support/Errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <system_error>
#include <thread>
#include <unistd.h>

namespace warpsmith {
namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void failToStart(const std::string &program, int code) {
  throw Error(concat("cannot run '", program, "': ", std::generic_category().message(code)));
}

class Pipe {
public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw Error("cannot make a pipe: " + std::generic_category().message(errno));
  }
  ~Pipe() {
    close(ends_[0]);
    closeWriter();
  }
  Pipe(const Pipe &) = delete;
  Pipe &operator=(const Pipe &) = delete;

  int reader() const { return ends_[0]; }
  int writer() const { return ends_[1]; }
  void closeWriter() {
    if (ends_[1] >= 0) close(ends_[1]);
    ends_[1] = -1;
  }

private:
  std::array<int, 2> ends_{};
};

std::vector<std::string> environmentOf(const Command &command) {
  std::vector<std::string> entries;
  for (char **entry = environ; *entry != nullptr; ++entry)
    if (!command.environment.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  for (const auto &[name, value] : command.environment) entries.push_back(concat(name, "=", value));
  return entries;
}

/// Runs in the child, where other threads' locks may be held, so it makes only system calls. Returns errno.
int become(char *const *arguments, char *const *environment, const Startup &startup, pid_t parent) {
  setpgid(0, 0);
  if (startup.endsWithThread) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) return ESRCH;
  std::signal(SIGPIPE, SIG_DFL);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDOUT_FILENO);
  for (const auto &[number, file] : startup.files) {
    dup2(file, number);
    fcntl(number, F_SETFD, 0); // It may have had that number already.
  }
  execvpe(arguments[0], arguments, environment);
  return errno;
}

/// Leaves the child a zombie, so that its group's id cannot be reused before it is killed.
bool hasEnded(pid_t child, int options) {
  siginfo_t info = {};
  return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOWAIT | options) != 0 || info.si_pid != 0;
}

void killGroup(pid_t child) {
  kill(-child, SIGKILL);
  kill(child, SIGKILL); // It may have left its group.
  hasEnded(child, 0);
}

/// Returns whether anything was read within the wait.
bool readSome(int file, int milliseconds, std::string &output) {
  pollfd request = {file, POLLIN, 0};
  if (poll(&request, 1, milliseconds) <= 0) return false;
  std::array<char, 65536> buffer{};
  const ssize_t count = read(file, buffer.data(), buffer.size());
  if (count <= 0) return false;
  // A program that prints without end loses the middle of its output.
  constexpr size_t most = size_t{64} << 20;
  if (output.size() > most) output.replace(most / 4, most / 2, "\n[...]\n");
  output.append(buffer.data(), static_cast<size_t>(count));
  return true;
}

thread_local std::stop_token stopOfThread;

void collect(pid_t child, int file, const Command &command, Outcome &outcome) {
  const Clock::time_point start = Clock::now();
  while (!outcome.timedOut && !hasEnded(child, WNOHANG)) {
    if (!readSome(file, 50, outcome.output)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    outcome.timedOut = stopOfThread.stop_requested() || (command.timeout && Clock::now() - start > *command.timeout);
  }
  killGroup(child);
  // Bounded, since a process that left the group may keep writing.
  for (int reads = 0; reads < 64 && readSome(file, 0, outcome.output); ++reads) {
  }
}

} // namespace

std::vector<char *> pointersTo(std::vector<std::string> &strings) {
  std::vector<char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string &text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string Outcome::describe() const {
  if (timedOut) return "did not finish in time";
  if (signal == 0) return concat("exited with status ", exitCode);
  return concat("was killed by signal ", signal, " (", strsignal(signal), ")");
}

pid_t start(const Command &command, const Startup &startup) {
  if (command.arguments.empty()) throw Error("no program to run");
  std::vector<std::string> arguments = command.arguments, environment = environmentOf(command);
  const std::vector<char *> argv = pointersTo(arguments), envp = pointersTo(environment);
  Pipe failure;
  const pid_t parent = getpid(), child = fork();
  if (child < 0) failToStart(arguments.front(), errno);
  int code = 0;
  if (child == 0) {
    // Out of the way of the numbers that the child's files get.
    const int report = fcntl(failure.writer(), F_DUPFD_CLOEXEC, startup.files.rbegin()->first + 1);
    code = become(argv.data(), envp.data(), startup, parent);
    _exit(write(report, &code, sizeof code) < 0 ? 126 : 127);
  }
  failure.closeWriter();
  if (llvm::sys::RetryAfterSignal(-1, read, failure.reader(), &code, sizeof code) <= 0) return child;
  reap(child);
  failToStart(arguments.front(), code);
}

Outcome reap(pid_t child) {
  int status = 0;
  llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  return WIFSIGNALED(status) ? Outcome{.signal = WTERMSIG(status)} : Outcome{.exitCode = WEXITSTATUS(status)};
}

void stopCommandsOn(std::stop_token stop) { stopOfThread = std::move(stop); }

Outcome run(const Command &command) {
  Pipe output;
  Outcome collected;
  pid_t child = 0;
  {
    const Startup startup{{{STDOUT_FILENO, output.writer()}, {STDERR_FILENO, output.writer()}}};
    const Undo undo([&] { child = start(command, startup); }, [&] { killGroup(child); });
    output.closeWriter();
    collect(child, output.reader(), command, collected);
  }
  const Outcome end = reap(child);
  return {end.exitCode, end.signal, collected.timedOut, std::move(collected.output)};
}

} // namespace warpsmith
