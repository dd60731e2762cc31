#include "runtime/replay/channel.h"

#include <array>
#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace warpsmith::runtime {

Channel::~Channel() { close(socket_); }

void Channel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0)
      rest.remove_prefix(static_cast<size_t>(sent));
    else if (errno != EINTR)
      return;
  }
}

std::optional<std::string> Channel::receive(std::optional<std::chrono::milliseconds> patience) {
  while (unread_.find('\n') == std::string::npos) {
    pollfd request = {socket_, POLLIN, 0};
    const int ready = poll(&request, 1, patience ? static_cast<int>(patience->count()) : -1);
    if (ready == 0) return std::nullopt;
    std::array<char, 16384> buffer{};
    const ssize_t count = ready > 0 ? read(socket_, buffer.data(), buffer.size()) : -1;
    if (count < 0 && errno == EINTR) continue;
    closed_ = count <= 0;
    if (closed_) return std::nullopt;
    unread_.append(buffer.data(), static_cast<size_t>(count));
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

} // namespace warpsmith::runtime
