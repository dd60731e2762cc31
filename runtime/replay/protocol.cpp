#include "runtime/replay/protocol.h"

#include "support/error.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

namespace nlohmann {

template <typename Value>
struct adl_serializer<std::optional<Value>> {
  static void to_json(json &out, const std::optional<Value> &value) { // NOLINT(readability-identifier-naming)
    if (value) out = *value;
  }
  static void from_json(const json &in, std::optional<Value> &value) { // NOLINT(readability-identifier-naming)
    if (!in.is_null()) value = in.get<Value>();
  }
};

template <>
struct adl_serializer<std::monostate> {
  static void to_json(json & /*out*/, std::monostate /*value*/) {}          // NOLINT(readability-identifier-naming)
  static void from_json(const json & /*in*/, std::monostate & /*value*/) {} // NOLINT(readability-identifier-naming)
};

/// Both ends are of one build, so an alternative's index is name enough.
template <typename... Values>
struct adl_serializer<std::variant<Values...>> {
  static void to_json(json &out, const std::variant<Values...> &value) { // NOLINT(readability-identifier-naming)
    out["kind"] = value.index();
    std::visit([&](const auto &held) { out["value"] = held; }, value);
  }
  static void from_json(const json &in, std::variant<Values...> &value) { // NOLINT(readability-identifier-naming)
    const auto kind = in.at("kind").get<size_t>();
    size_t index = 0;
    if (!((index++ == kind && (value = in.at("value").get<Values>(), true)) || ...))
      throw warpsmith::Error("a message is of no known kind");
  }
};

} // namespace nlohmann

namespace warpsmith::runtime {

#define FIELDS NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE
FIELDS(Argument, bytes, pointers)
FIELDS(Allocation, address, size, contents, symbol, pointers, cuts)
FIELDS(CapturedTexture, handle, address, resource, sampling, array)
FIELDS(Code, kind, file, name, globals)
FIELDS(Texture, address, element, width, height, pitchBytes)
FIELDS(Launch, code, grid, block, sharedBytes, arguments, textures)
FIELDS(BufferUse, address, element, scramble, writeOnly, floatAtomics, fromFloats, unobserved)
FIELDS(Case, reference, data, buffers)
FIELDS(Tolerance, exact, relative)
FIELDS(Repeats, least, most, budgetMs, isWarm)
FIELDS(LoadRequest, folder, allocations, expectedMs, textures)
FIELDS(CaseRequest, id, definition)
FIELDS(VerifyRequest, against, candidate, tolerance)
FIELDS(TimeRequest, launches, repeats)
FIELDS(CountersRequest, launch)
FIELDS(KernelsRequest, launch)
FIELDS(DeviceInfo, name, arch, driverVersion, multiprocessors, maxThreadsPerMultiprocessor, l2Bytes, memoryBytes,
       clockHz, peakBytesPerSecond, sharedPerMultiprocessor)
FIELDS(Difference, address, symbol, outOfBounds, firstOffset, elements, error, text)
FIELDS(CaseResult, failure, id, writes, deterministic, selfDisagreement)
FIELDS(Verdict, differences, identical, largestError)
FIELDS(Timing, medianMs, spread, samples)
FIELDS(Counters, failure, smPercent, memoryPercent, dramPercent, l2Percent, l1Percent, l2AtomicPercent,
       sharedAtomicPercent, issuePercent, aluPercent, fmaPercent, fp64Percent, xuPercent, occupancyPercent, dramBytes,
       sectorsPerLoad, durationMs, registers)
FIELDS(LaunchedKernels, names)
FIELDS(Reply, failure, fatal, value)

namespace {

std::string lineOf(const nlohmann::json &message) {
  return message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

template <typename Message>
Message decode(const std::string &line) {
  try {
    return nlohmann::json::parse(line).get<Message>();
  } catch (const nlohmann::json::exception &error) {
    throw Error(concat("a message to or from the GPU worker is garbled: ", error.what()));
  }
}

} // namespace

std::string encode(const Request &request) { return lineOf(request); }
std::string encode(const Reply &reply) { return lineOf(reply); }
Request decodeRequest(const std::string &line) { return decode<Request>(line); }
Reply decodeReply(const std::string &line) { return decode<Reply>(line); }

} // namespace warpsmith::runtime
