// The child watches its socket rather than asking for a parent-death signal, which would come when the thread that
// started it ends.
#include "runtime/replay/worker_process.h"

#include "runtime/replay/protocol.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <llvm/ADT/ScopeExit.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

namespace warpsmith::runtime {
namespace {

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
        auto closeErrors = llvm::scope_exit([&] { close(errors_); });
        child_ =
            start(command, {.files = {{STDERR_FILENO, errors_}, {workerSocket, ends[1]}}, .endsWithThread = false});
        closeErrors.release();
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
  return reap(child_);
}

std::string WorkerProcess::receive() {
  if (std::optional<std::string> line = channel_->receive(patience_)) return std::move(*line);
  Outcome outcome = stop();
  outcome.timedOut = !channel_->closed();
  const std::string complaint = lastLineOf(errors_);
  throw Error(concat("the GPU worker ", outcome.describe(), complaint.empty() ? "" : ": ", complaint));
}

} // namespace warpsmith::runtime
