// The messages between a Replayer and its worker: one line of JSON each way for each request.
#pragma once

#include "runtime/replay/requests.h"
#include "runtime/replay/results.h"

#include <variant>

namespace warpsmith::runtime {

inline constexpr const char *workerName = "warpsmith-worker";
/// The worker's descriptor for its end of the socket.
inline constexpr int workerSocket = 3;

struct LoadRequest {
  std::filesystem::path folder;
  std::vector<Allocation> allocations;
  /// How long the launch took when it was captured, or 0.
  double expectedMs = 0;
  std::vector<CapturedTexture> textures;
};

struct CaseRequest {
  unsigned id = 0;
  Case definition;
};

/// Carries its whole case, so that a worker that has lost the reference's result can make it again.
struct VerifyRequest {
  CaseRequest against;
  Launch candidate;
  Tolerance tolerance;
};

struct TimeRequest {
  std::vector<Launch> launches;
  Repeats repeats;
};

/// Without a launch, only asks whether counters can be read.
struct CountersRequest {
  std::optional<Launch> launch;
};

struct KernelsRequest {
  Launch launch;
};

using Request = std::variant<LoadRequest, CaseRequest, VerifyRequest, TimeRequest, CountersRequest, KernelsRequest>;

/// The worker sends the first, with its DeviceInfo, unasked.
struct Reply {
  std::string failure;
  /// The worker can do no more.
  bool fatal = false;
  std::variant<std::monostate, DeviceInfo, CaseResult, Verdict, std::vector<Timing>, Counters, LaunchedKernels> value;
};

std::string encode(const Request &request);
std::string encode(const Reply &reply);

/// Both throw Error on a line that encode() did not make.
Request decodeRequest(const std::string &line);
Reply decodeReply(const std::string &line);

} // namespace warpsmith::runtime
