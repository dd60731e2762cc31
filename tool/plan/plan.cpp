// Each source has a checksum of its own, so that git can merge plans and an edit by hand still shows.
#include "tool/plan/plan.h"

#include "rewriters/schedule/catalog.h"
#include "runtime/compile/cache.h"
#include "support/file_lock.h"
#include "support/files.h"
#include "support/text.h"
#include "tool/session/options.h"
#include "tool/session/paths.h"

#include <nlohmann/json.hpp>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kPlanVersion = 1;
constexpr std::array<const char *, 3> kTableHomes = {"global", "constant", "shared"};

template <typename Enum>
Enum named(const std::array<const char *, 3> &names, const std::string &name) {
  const auto *found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("'" + name + "' is not known");
  return static_cast<Enum>(found - names.begin());
}

Json jsonOf(const rewrite::Schedule &schedule) {
  std::set<std::string_view> rewrites;
  for (const rewrite::Rewrite rewrite : schedule.rewrites) rewrites.insert(rewrite::nameOf(rewrite));
  return {{"rewrites", rewrites},
          {"tile", schedule.tile},
          {"block", schedule.block},
          {"unroll", schedule.unroll},
          {"repeat", schedule.repeat},
          {"any_alignment", schedule.anyAlignment},
          {"shuffles_edges", schedule.shufflesEdges},
          {"table_home", kTableHomes.at(static_cast<size_t>(schedule.tableHome))},
          {"table_reach", schedule.tableReach},
          {"smallest_launch", schedule.smallestLaunch},
          {"contraction", schedule.contraction},
          {"numerics", kNumericsNames.at(static_cast<size_t>(schedule.numerics))},
          {"tolerance", schedule.tolerance}};
}

rewrite::Schedule scheduleFrom(const Json &json) {
  rewrite::Schedule schedule{.tile = json.at("tile"),
                             .unroll = json.at("unroll"),
                             .repeat = json.at("repeat"),
                             .anyAlignment = json.at("any_alignment"),
                             .shufflesEdges = json.at("shuffles_edges"),
                             .tableHome = named<rewrite::TableHome>(kTableHomes, json.at("table_home")),
                             .block = json.at("block"),
                             .smallestLaunch = json.at("smallest_launch"),
                             .contraction = json.at("contraction"),
                             .numerics = named<Numerics>(kNumericsNames, json.at("numerics")),
                             .tableReach = json.at("table_reach"),
                             .tolerance = json.at("tolerance")};
  for (const std::string name : json.at("rewrites")) {
    const auto rewrite = rewrite::rewriteNamed(name);
    if (!rewrite) throw Error("it names the rewrite '" + name + "', which needs a newer warpsmith");
    schedule.rewrites.insert(*rewrite);
  }
  return schedule;
}

Json jsonOf(const PlannedVariant &variant) {
  const PlannedLaunch &launch = variant.launch;
  return {{"schedule", jsonOf(variant.schedule)},
          {"approximations", variant.approximations},
          {"launch",
           {{"grid", launch.grid},
            {"block", launch.block},
            {"shared_bytes", launch.sharedBytes},
            {"arguments", launch.arguments},
            {"guessed", launch.guessed},
            {"changing", launch.changing},
            {"allocations", launch.allocations}}},
          {"ms", variant.times ? Json{variant.times->beforeMs, variant.times->afterMs} : Json()},
          {"code", variant.code}};
}

PlannedVariant variantFrom(const Json &json) {
  const Json &launch = json.at("launch"), &times = json.at("ms");
  return {scheduleFrom(json.at("schedule")),
          json.at("approximations"),
          {launch.at("grid"), launch.at("block"), launch.at("shared_bytes"), launch.at("arguments"),
           launch.at("guessed"), launch.at("changing"), launch.at("allocations")},
          times.is_null() ? std::nullopt : std::optional(Times{times.at(0), times.at(1)}),
          json.at("code")};
}

std::string textOf(const Json &json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string checksumOf(Json source) {
  source.erase("checksum");
  return runtime::digest(textOf(source)).substr(0, 16);
}

Json jsonOf(const PlannedSource &source) {
  Json json = {{"file", source.file}, {"architecture", source.architecture}, {"kernels", Json::array()}};
  for (const PlannedKernel &kernel : source.kernels) {
    Json variants = Json::array();
    for (const PlannedVariant &variant : kernel.variants) variants.push_back(jsonOf(variant));
    json["kernels"].push_back(
        {{"name", kernel.name}, {"key", kernel.key}, {"device", kernel.device}, {"variants", variants}});
  }
  json["checksum"] = checksumOf(json);
  return json;
}

PlannedSource sourceFrom(const Json &json) {
  PlannedSource source{json.at("file"), json.at("architecture")};
  if (json.at("checksum") != checksumOf(json)) throw Error("its entry for '" + source.file + "' was edited");
  for (const Json &entry : json.at("kernels")) {
    PlannedKernel &kernel =
        source.kernels.emplace_back(PlannedKernel{entry.at("name"), entry.at("key"), entry.at("device")});
    for (const Json &variant : entry.at("variants")) kernel.variants.push_back(variantFrom(variant));
  }
  return source;
}

/// One field a line, with lists of plain values kept on theirs.
std::string laidOut(const Json &json, const std::string &indent) {
  const bool isPlain = std::ranges::none_of(json, [](const Json &item) { return item.is_object(); });
  if (json.empty() || (!json.is_object() && isPlain)) return textOf(json);
  std::vector<std::string> lines;
  for (const auto &item : json.items())
    lines.push_back(
        concat(indent, " ", json.is_object() ? textOf(item.key()) + ": " : "", laidOut(item.value(), indent + " ")));
  return concat(json.is_object() ? "{" : "[", "\n", join(lines, ",\n"), "\n", indent, json.is_object() ? "}" : "]");
}

} // namespace

std::string Plan::nameOf(const fs::path &source) const {
  return fs::proximate(source, folderOf(path)).generic_string();
}

Plan readPlan(const fs::path &path) {
  const std::string text = readFile(path), failure = concat("cannot use the plan '", path.string(), "': ");
  try {
    const Json json = Json::parse(text);
    if (const int version = json.at("warpsmith_plan"); version != kPlanVersion)
      throw Error(concat("it has version ", version, ", and this warpsmith reads version ", kPlanVersion));
    Plan plan{path};
    for (const Json &source : json.at("sources")) plan.sources.push_back(sourceFrom(source));
    return plan;
  } catch (const Json::parse_error &error) {
    throw Error(concat(failure, "it is cut short or is not JSON, at byte ", error.byte));
  } catch (const Json::exception &) {
    throw Error(failure + "it is not a plan, or a field is missing or of the wrong type");
  } catch (const Error &error) {
    throw Error(failure + error.what());
  }
}

void updatePlan(const fs::path &path, PlannedSource source, bool keepsOthers) {
  // The folder is locked, since the file is about to be replaced.
  const FileLock lock(fs::canonical(folderOf(path)), std::chrono::minutes(1));
  std::vector<PlannedSource> sources =
      fs::is_regular_file(path) ? readPlan(path).sources : std::vector<PlannedSource>();
  const auto placeOf = [](const PlannedSource &entry) { return std::pair(entry.file, entry.architecture); };
  if (const auto old = std::ranges::find(sources, placeOf(source), placeOf); old != sources.end()) {
    for (const PlannedKernel &kernel : old->kernels)
      if (keepsOthers && std::ranges::count(source.kernels, kernel.name, &PlannedKernel::name) == 0)
        source.kernels.push_back(kernel);
    sources.erase(old);
  }
  std::erase_if(source.kernels, [](const PlannedKernel &kernel) { return kernel.variants.empty(); });
  std::ranges::sort(source.kernels, {}, &PlannedKernel::name);
  sources.push_back(std::move(source));
  std::ranges::sort(sources, {}, placeOf);
  Json json = {{"warpsmith_plan", kPlanVersion}, {"sources", Json::array()}};
  for (const PlannedSource &entry : sources) json["sources"].push_back(jsonOf(entry));
  writeFileAtomically(path, laidOut(json, "") + "\n");
}

} // namespace warpsmith::tool
