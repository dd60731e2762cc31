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

/// A failure to execute the program is written to `failure` as an errno.
pid_t spawn(const Command &command, int output, int failure) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environmentOf(command);
  const std::vector<char *> argv = pointersTo(arguments);
  const std::vector<char *> envp = pointersTo(environment);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) failToStart(arguments.front(), errno);
  if (child > 0) {
    setpgid(child, child); // On both sides, since either may run first.
    return child;
  }

  // Other threads may hold locks, so only system calls from here on.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(127);
  std::signal(SIGPIPE, SIG_DFL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execvpe(argv.front(), argv.data(), envp.data());
  const int code = errno;
  _exit(write(failure, &code, sizeof code) < 0 ? 126 : 127);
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

void collect(pid_t child, int file, const Command &command, Outcome &outcome) {
  const Clock::time_point start = Clock::now();
  while (!outcome.timedOut && !hasEnded(child, WNOHANG)) {
    if (!readSome(file, 50, outcome.output)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    outcome.timedOut = command.timeout && Clock::now() - start > *command.timeout;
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
  const char *name = sigabbrev_np(signal);
  return name != nullptr ? concat("was killed by SIG", name) : concat("was killed by signal ", signal);
}

Outcome run(const Command &command) {
  if (command.arguments.empty()) throw Error("no program to run");
  Pipe output;
  Pipe failure;
  Outcome outcome;
  pid_t child = 0;
  {
    const Undo undo([&] { child = spawn(command, output.writer(), failure.writer()); }, [&] { killGroup(child); });
    output.closeWriter();
    failure.closeWriter();
    collect(child, output.reader(), command, outcome);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (std::string code; readSome(failure.reader(), 0, code) && code.size() == sizeof(int)) {
    int number = 0;
    std::memcpy(&number, code.data(), sizeof number);
    failToStart(command.arguments.front(), number);
  }
  if (WIFSIGNALED(status))
    outcome.signal = WTERMSIG(status);
  else
    outcome.exitCode = WEXITSTATUS(status);
  return outcome;
}

} // namespace warpsmith
