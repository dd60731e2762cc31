#include "runtime/capture/manifest.h"

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr unsigned formatVersion = 1;

/// A value of the manifest that knows its own path, so that a complaint can name it.
class Field {
public:
  Field(const Json &value, std::string path) : value_(value), path_(std::move(path)) {}

  [[noreturn]] void reject(const std::string &problem) const {
    throw Error(concat("damaged capture: ", path_.empty() ? "the manifest" : path_, " ", problem));
  }

  bool has(const char *key) const {
    if (!value_.is_object()) reject("is not an object");
    return value_.contains(key);
  }

  Field operator[](const char *key) const {
    if (!has(key)) reject(concat("has no '", key, "'"));
    return {value_[key], path_.empty() ? key : concat(path_, ".", key)};
  }

  std::vector<Field> items() const {
    if (!value_.is_array()) reject("is not a list");
    std::vector<Field> fields;
    for (const Json &item : value_) fields.emplace_back(item, concat(path_, "[", fields.size(), "]"));
    return fields;
  }

  template <typename Value>
  Value as() const {
    if constexpr (std::is_same_v<Value, std::string>) {
      if (!value_.is_string()) reject("is not a string");
    } else if constexpr (std::is_floating_point_v<Value>) {
      if (!value_.is_number() || value_.get<double>() < 0) reject("is not a duration");
    } else if (!value_.is_number_unsigned() || value_.get<std::uint64_t>() > std::numeric_limits<Value>::max()) {
      reject("is not a whole number in range");
    }
    return value_.get<Value>();
  }

  template <typename Value>
  void readOptional(const char *key, Value &value) const {
    if (has(key)) value = (*this)[key].template as<Value>();
  }

  std::vector<Field> optionalItems(const char *key) const {
    return has(key) ? (*this)[key].items() : std::vector<Field>{};
  }

private:
  const Json &value_;
  std::string path_;
};

std::vector<std::uint8_t> readBytes(const Field &field) {
  const auto text = field.as<std::string>();
  if (text.size() % 2 != 0) field.reject("is not hexadecimal bytes");
  std::vector<std::uint8_t> bytes(text.size() / 2);
  for (size_t index = 0; index < bytes.size(); ++index) {
    const char *pair = &text[2 * index];
    if (std::from_chars(pair, pair + 2, bytes[index], 16).ptr != pair + 2) field.reject("is not hexadecimal bytes");
  }
  return bytes;
}

Dim3 readDimensions(const Field &field) {
  const std::vector<Field> items = field.items();
  if (items.size() != 3) field.reject("does not have three dimensions");
  const Dim3 dimensions = {items[0].as<std::uint32_t>(), items[1].as<std::uint32_t>(), items[2].as<std::uint32_t>()};
  if (std::ranges::count(dimensions, 0U) != 0) field.reject("has a dimension of zero");
  return dimensions;
}

std::vector<std::uint32_t> readPointers(const Field &owner, std::uint64_t size) {
  std::vector<std::uint32_t> offsets;
  for (const Field &item : owner.optionalItems("pointers")) {
    offsets.push_back(item.as<std::uint32_t>());
    if (offsets.back() + sizeof(std::uint64_t) > size) item.reject("lies outside its value");
  }
  return offsets;
}

/// An optional name of a file, which must be in the folder itself.
std::string readFileName(const Field &owner, const char *key, const fs::path &folder) {
  std::string name;
  owner.readOptional(key, name);
  if (name.find('/') != std::string::npos) owner[key].reject("is not a plain file name");
  if (std::error_code error; !name.empty() && !fs::is_regular_file(folder / name, error))
    owner[key].reject(concat("names '", name, "', which is missing"));
  return name;
}

Allocation readAllocation(const Field &field, const fs::path &folder) {
  Allocation allocation{field["address"].as<std::uint64_t>(), field["size"].as<std::uint64_t>()};
  if (allocation.address + allocation.size < allocation.address) field.reject("runs past the last address");
  allocation.contents = readFileName(field, "contents", folder);
  if (std::error_code error;
      !allocation.contents.empty() && fs::file_size(folder / allocation.contents, error) != allocation.size)
    field.reject(concat("has ", allocation.size, " bytes, and '", allocation.contents, "' does not"));
  field.readOptional("symbol", allocation.symbol);
  allocation.pointers = readPointers(field, allocation.size);
  return allocation;
}

Argument readArgument(const Field &field, const CapturedLaunch &launch) {
  Argument argument;
  field.readOptional("offset", argument.offset);
  argument.bytes = readBytes(field["bytes"]);
  argument.pointers = readPointers(field, argument.bytes.size());
  for (const std::uint32_t at : argument.pointers)
    if (launch.allocationAt(argument.addressAt(at)) == nullptr) field.reject("points into no allocation");
  return argument;
}

CapturedLaunch readLaunch(const Field &field, const fs::path &folder) {
  CapturedLaunch launch{readDimensions(field["grid"]), readDimensions(field["block"])};
  field.readOptional("shared_bytes", launch.sharedBytes);
  field.readOptional("count", launch.count);
  field.readOptional("total_ms", launch.totalMs);
  field.readOptional("unreplayable", launch.unreplayable);
  for (const Field &item : field.optionalItems("allocations"))
    launch.allocations.push_back(readAllocation(item, folder));
  for (const Field &item : field["arguments"].items()) launch.arguments.push_back(readArgument(item, launch));
  for (const Field &item : field.optionalItems("textures")) {
    launch.textures.push_back({item["handle"].as<std::uint64_t>(), item["address"].as<std::uint64_t>(),
                               readBytes(item["resource"]), readBytes(item["sampling"]), readBytes(item["array"])});
    if (launch.allocationAt(launch.textures.back().address) == nullptr) item.reject("points into no allocation");
  }
  return launch;
}

CapturedKernel readKernel(const Field &field, const fs::path &folder) {
  CapturedKernel kernel{field["name"].as<std::string>(), readFileName(field, "cubin", folder)};
  for (const Field &item : field["launches"].items()) {
    const CapturedLaunch &launch = kernel.launches.emplace_back(readLaunch(item, folder));
    kernel.count += launch.count;
    kernel.totalMs += launch.totalMs;
  }
  std::ranges::stable_sort(kernel.launches, std::greater{}, &CapturedLaunch::totalMs);
  field.readOptional("count", kernel.count);
  field.readOptional("total_ms", kernel.totalMs);
  field.readOptional("gap_ms", kernel.gapMs);
  field.readOptional("unreplayable", kernel.unreplayable);
  if (kernel.launches.empty() && kernel.unreplayable.empty()) field.reject("has no launches");
  return kernel;
}

Capture readManifest(const std::string &text, const fs::path &folder) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const Field root(json, "");
  if (json.is_discarded()) root.reject("is cut short or is not JSON");
  const auto version = root["version"].as<unsigned>();
  if (version != formatVersion)
    throw Error(concat("the capture has version ", version, " and this warpsmith reads version ", formatVersion,
                       ": capture the program again"));
  Capture capture{folder};
  root.readOptional("device", capture.device);
  root.readOptional("arch", capture.arch);
  root.readOptional("transfer_ms", capture.transferMs);
  root.readOptional("pageable_ms", capture.pageableMs);
  for (const Field &item : root["kernels"].items()) capture.kernels.push_back(readKernel(item, folder));
  for (const Field &item : root.optionalItems("opening"))
    capture.opening.push_back(
        {item["kernel"].as<std::string>(), item["number"].as<std::uint64_t>(), readLaunch(item["launch"], folder)});
  return capture;
}

std::string hexadecimal(const std::vector<std::uint8_t> &bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

Json toJson(const CapturedLaunch &launch) {
  Json arguments = Json::array();
  for (const Argument &each : launch.arguments)
    arguments.push_back({{"offset", each.offset}, {"bytes", hexadecimal(each.bytes)}, {"pointers", each.pointers}});
  Json allocations = Json::array();
  for (const Allocation &each : launch.allocations)
    allocations.push_back({{"address", each.address},
                           {"size", each.size},
                           {"contents", each.contents},
                           {"symbol", each.symbol},
                           {"pointers", each.pointers}});
  Json textures = Json::array();
  for (const CapturedTexture &each : launch.textures)
    textures.push_back({{"handle", each.handle},
                        {"address", each.address},
                        {"resource", hexadecimal(each.resource)},
                        {"sampling", hexadecimal(each.sampling)},
                        {"array", hexadecimal(each.array)}});
  return {{"grid", launch.grid},    {"block", launch.block},      {"shared_bytes", launch.sharedBytes},
          {"count", launch.count},  {"total_ms", launch.totalMs}, {"unreplayable", launch.unreplayable},
          {"arguments", arguments}, {"allocations", allocations}, {"textures", textures}};
}

Json toJson(const CapturedKernel &kernel) {
  Json launches = Json::array();
  for (const CapturedLaunch &launch : kernel.launches) launches.push_back(toJson(launch));
  return {{"name", kernel.name},        {"cubin", kernel.cubin},  {"count", kernel.count},
          {"total_ms", kernel.totalMs}, {"gap_ms", kernel.gapMs}, {"unreplayable", kernel.unreplayable},
          {"launches", launches}};
}

} // namespace

std::uint64_t Argument::addressAt(std::uint32_t at) const {
  std::uint64_t address = 0;
  if (at + sizeof address > bytes.size()) throw Error("a pointer lies outside its argument");
  std::memcpy(&address, &bytes[at], sizeof address);
  return address;
}

const Allocation *CapturedLaunch::allocationAt(std::uint64_t address) const {
  const Allocation *ending = nullptr;
  for (const Allocation &allocation : allocations) {
    if (allocation.contains(address)) return &allocation;
    if (allocation.address + allocation.size == address) ending = &allocation;
  }
  return ending;
}

std::string CapturedLaunch::replayObstacle() const {
  if (!unreplayable.empty()) return unreplayable;
  const bool complete =
      std::ranges::all_of(allocations, [](const Allocation &each) { return each.size == 0 || !each.contents.empty(); });
  return complete ? "" : "the capture holds its arguments but not its memory";
}

Capture readCapture(const fs::path &folder) {
  const fs::path file = folder / manifestName;
  const std::string text = readFile(file);
  try {
    return readManifest(text, fs::absolute(folder));
  } catch (const Error &error) {
    throw Error(error.what(), {file.string()});
  }
}

void writeCapture(const Capture &capture) {
  Json kernels = Json::array();
  for (const CapturedKernel &kernel : capture.kernels) kernels.push_back(toJson(kernel));
  Json json = {{"version", formatVersion},          {"device", capture.device},          {"arch", capture.arch},
               {"transfer_ms", capture.transferMs}, {"pageable_ms", capture.pageableMs}, {"kernels", kernels}};
  for (const auto &[kernel, number, launch] : capture.opening)
    json["opening"].push_back({{"kernel", kernel}, {"number", number}, {"launch", toJson(launch)}});
  writeFileAtomically(capture.folder / manifestName, json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
}

} // namespace warpsmith::runtime
