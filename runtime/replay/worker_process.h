// A child process that answers lines on a socket, and is killed with this object.
#pragma once

#include "runtime/replay/channel.h"
#include "support/interrupt.h"
#include "support/process.h"

#include <sys/types.h>

namespace warpsmith::runtime {

class WorkerProcess {
public:
  /// The child finds the socket at descriptor `workerSocket`, and must end when that closes. The command's timeout
  /// is for each answer. Throws Error if it cannot be started.
  explicit WorkerProcess(const Command &command);
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess &) = delete;
  WorkerProcess &operator=(const WorkerProcess &) = delete;

  void send(const std::string &line) { channel_->send(line); }

  /// If the child ends or stays silent, throws Error with how it ended and what it last wrote to standard error.
  std::string receive();

private:
  Outcome stop();

  std::optional<std::chrono::milliseconds> patience_;
  pid_t child_ = 0;
  int errors_ = -1;
  std::optional<Channel> channel_;
  std::optional<Undo> undo_;
};

} // namespace warpsmith::runtime
