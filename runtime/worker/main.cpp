// warpsmith-worker: the process that runs candidates, so that their faults and hangs cannot reach warpsmith.
#include "runtime/replay/channel.h"
#include "runtime/worker/server.h"

#include <poll.h>
#include <thread>
#include <unistd.h>

namespace warpsmith::runtime {
namespace {

/// Ends the process when its parent is gone, whatever the main thread is stuck in.
void exitWithParent() {
  pollfd socket = {workerSocket, POLLRDHUP, 0};
  while (poll(&socket, 1, -1) <= 0) {
  }
  _exit(0);
}

/// Ends without destructors: they would wait for a GPU that may be hung, and the driver frees everything anyway.
[[noreturn]] void serve() {
  Channel channel(workerSocket);
  std::optional<Server> server;
  try {
    channel.send(encode(Reply{.value = server.emplace().device()}));
    while (const std::optional<std::string> line = channel.receive())
      channel.send(encode(server->answer(decodeRequest(*line))));
  } catch (const std::exception &error) {
    channel.send(encode(Reply{error.what(), true}));
  }
  _exit(0);
}

} // namespace
} // namespace warpsmith::runtime

int main() {
  std::thread(warpsmith::runtime::exitWithParent).detach();
  warpsmith::runtime::serve();
}
