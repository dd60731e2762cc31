// Lines of text over a socket.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace warpsmith::runtime {

class Channel {
public:
  /// Owns the descriptor.
  explicit Channel(int socket) : socket_(socket) {}
  ~Channel();
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;

  /// Does nothing if the other end is gone, which receive() then shows.
  void send(std::string line) const;

  /// Gives nothing if the other end is gone, or silent for `patience`.
  std::optional<std::string> receive(std::optional<std::chrono::milliseconds> patience = {});

  /// Whether receive() found the other end gone.
  bool closed() const { return closed_; }

private:
  int socket_;
  std::string unread_;
  bool closed_ = false;
};

} // namespace warpsmith::runtime
