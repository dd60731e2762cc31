// The child watches its socket rather than asking for a parent-death signal, which would come when the thread that
// started it ends.
#include "runtime/replay/worker_process.h"

#include "runtime/replay/protocol.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace warpsmith::runtime {
namespace {

/// Returns errno, or 0.
int spawn(const Command &command, int socket, int errors, pid_t &child) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment;
  for (char **entry = environ; *entry != nullptr; ++entry)
    if (!command.environment.contains({*entry, std::strcspn(*entry, "=")})) environment.emplace_back(*entry);
  for (const auto &[name, value] : command.environment) environment.push_back(concat(name, "=", value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, workerSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0); // Kernels may print.
  // In a group of its own, so that Ctrl-C is not taken for a candidate's crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int code = posix_spawn(&child, arguments.front().c_str(), &files, &attributes, pointersTo(arguments).data(),
                               pointersTo(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return code;
}

std::string lastLineOf(int file) {
  constexpr off_t most = 1000;
  std::string text(most, '\0');
  const off_t start = std::max<off_t>(lseek(file, 0, SEEK_END) - most, 0);
  text.resize(static_cast<size_t>(std::max<ssize_t>(pread(file, text.data(), text.size(), start), 0)));
  text.erase(text.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

} // namespace

WorkerProcess::WorkerProcess(const Command &command) : patience_(command.timeout) {
  const auto fail = [&](int code) {
    throw Error(concat("cannot run '", command.arguments.front(), "': ", std::generic_category().message(code)));
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail(errno);
  channel_.emplace(ends[0]);
  const Channel childsEnd(ends[1]);
  errors_ = memfd_create("errors", MFD_CLOEXEC);
  if (errors_ < 0) fail(errno);
  undo_.emplace(
      [&] {
        if (const int code = spawn(command, ends[1], errors_, child_)) {
          close(errors_);
          fail(code);
        }
      },
      [this] { kill(child_, SIGKILL); });
}

WorkerProcess::~WorkerProcess() {
  stop();
  close(errors_);
}

Outcome WorkerProcess::stop() {
  if (!undo_) return {};
  kill(child_, SIGKILL); // One that is already dying keeps its own status.
  undo_.reset();
  int status = 0;
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? Outcome{.signal = WTERMSIG(status)} : Outcome{.exitCode = WEXITSTATUS(status)};
}

std::string WorkerProcess::receive() {
  if (std::optional<std::string> line = channel_->receive(patience_)) return std::move(*line);
  Outcome outcome = stop();
  outcome.timedOut = !channel_->closed();
  const std::string complaint = lastLineOf(errors_);
  throw Error(concat("the GPU worker ", outcome.describe(), complaint.empty() ? "" : ": ", complaint));
}

} // namespace warpsmith::runtime
