// Each source has a checksum of its own, so that git can merge plans and an edit by hand still shows.
#include "tool/plan/plan.h"

#include "rewriters/pipeline/passes.h"
#include "runtime/compile/cache.h"
#include "support/file_lock.h"
#include "support/files.h"
#include "support/text.h"
#include "tool/plan/version_1.h"
#include "tool/session/options.h"
#include "tool/session/paths.h"

#include "rewriters/pipeline/knobs.h"
#include <llvm/Support/JSON.h>
#include <nlohmann/json.hpp>

namespace warpsmith::rewrite {

// NOLINTNEXTLINE: the library's macro spells its own functions.
NLOHMANN_JSON_SERIALIZE_ENUM(TableHome, {{TableHome::Global, "global"},
                                         {TableHome::Constant, "constant"},
                                         {TableHome::Shared, "shared"}})

} // namespace warpsmith::rewrite

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kPlanVersion = 2;

template <typename Enum, size_t Count>
Enum named(const std::array<const char *, Count> &names, const std::string &name) {
  const auto *found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("'" + name + "' is not known");
  return static_cast<Enum>(found - names.begin());
}

Json jsonOf(const rewrite::RewriteSet &rewrites) {
  std::set<std::string_view> names;
  for (const rewrite::Rewrite rewrite : rewrites) names.insert(rewrite::nameOf(rewrite));
  return names;
}

rewrite::RewriteSet rewritesFrom(const Json &json) {
  rewrite::RewriteSet rewrites;
  for (const std::string name : json) {
    const auto rewrite = rewrite::rewriteNamed(name);
    if (!rewrite) throw Error("it names the rewrite '" + name + "', which needs a newer warpsmith");
    rewrites.insert(*rewrite);
  }
  return rewrites;
}

Json jsonOf(const rewrite::Schedule &schedule) {
  Json json = {{"rewrites", jsonOf(schedule.rewrites)}};
  for (const rewrite::KnobEntry &knob : rewrite::allKnobs())
    std::visit([&](auto field) { json[knob.name] = schedule.*field; }, knob.field);
  json["any_alignment"] = schedule.anyAlignment;
  json["as_product"] = schedule.asProduct;
  if (schedule.keepsKernel) json["keeps_kernel"] = true;
  json["smallest_launch"] = schedule.smallestLaunch;
  json["shared_per_multiprocessor"] = schedule.sharedPerMultiprocessor;
  json["architecture"] = schedule.architecture;
  json["numerics"] = kNumericsNames.at(static_cast<size_t>(schedule.numerics));
  return json;
}

/// A knob that is newer than the plan keeps its default.
rewrite::Schedule scheduleFrom(const Json &json) {
  rewrite::Schedule schedule{.rewrites = rewritesFrom(json.at("rewrites")),
                             .anyAlignment = json.at("any_alignment"),
                             .asProduct = json.value("as_product", false),
                             .keepsKernel = json.value("keeps_kernel", false),
                             .smallestLaunch = json.at("smallest_launch"),
                             .sharedPerMultiprocessor = json.value("shared_per_multiprocessor", int64_t{0}),
                             .architecture = json.value("architecture", 0),
                             .numerics = named<Numerics>(kNumericsNames, json.at("numerics"))};
  for (const rewrite::KnobEntry &knob : rewrite::allKnobs())
    if (json.contains(knob.name))
      std::visit([&](auto field) { json.at(knob.name).get_to(schedule.*field); }, knob.field);
  return schedule;
}

Json jsonOf(const PlannedLaunch &launch) {
  return {{"grid", launch.grid},
          {"block", launch.block},
          {"shared_bytes", launch.sharedBytes},
          {"arguments", launch.arguments},
          {"guessed", launch.guessed},
          {"changing", launch.changing},
          {"allocations", launch.allocations}};
}

PlannedLaunch launchFrom(const Json &json) {
  return {json.at("grid"),    json.at("block"),    json.at("shared_bytes"), json.at("arguments"),
          json.at("guessed"), json.at("changing"), json.at("allocations")};
}

Json jsonOf(const std::optional<Times> &times) { return times ? Json{times->beforeMs, times->afterMs} : Json(); }

std::optional<Times> timesFrom(const Json &json) {
  return json.is_null() ? std::nullopt : std::optional(Times{json.at(0), json.at(1)});
}

Json jsonOf(const std::vector<PlannedKernel> &kernels) {
  Json json = Json::array();
  for (const PlannedKernel &kernel : kernels) {
    Json variants = Json::array();
    for (const PlannedVariant &variant : kernel.variants)
      variants.push_back({{"schedule", jsonOf(variant.schedule)},
                          {"approximations", variant.approximations},
                          {"launch", jsonOf(variant.launch)},
                          {"ms", jsonOf(variant.times)},
                          {"code", variant.code}});
    json.push_back({{"name", kernel.name}, {"key", kernel.key}, {"device", kernel.device}, {"variants", variants}});
  }
  return json;
}

std::vector<PlannedKernel> kernelsFrom(const Json &json) {
  std::vector<PlannedKernel> kernels;
  for (const Json &entry : json) {
    PlannedKernel &kernel = kernels.emplace_back(PlannedKernel{entry.at("name"), entry.at("key"), entry.at("device")});
    for (const Json &variant : entry.at("variants"))
      kernel.variants.push_back({scheduleFrom(variant.at("schedule")), variant.at("approximations"),
                                 launchFrom(variant.at("launch")), timesFrom(variant.at("ms")), variant.at("code")});
  }
  return kernels;
}

Json jsonOf(const std::vector<PlannedStage> &stages) {
  Json json = Json::array();
  for (const PlannedStage &stage : stages)
    json.push_back({{"name", stage.name}, {"key", stage.key}, {"launch", jsonOf(stage.launch)}});
  return json;
}

std::vector<PlannedStage> stagesFrom(const Json &json) {
  std::vector<PlannedStage> stages;
  for (const Json &stage : json) stages.push_back({stage.at("name"), stage.at("key"), launchFrom(stage.at("launch"))});
  return stages;
}

constexpr std::array kWayNames{"graph", "join-steps", "butterflies", "recurrence", "resident"};

Json jsonOf(const PlannedLoop &loop) {
  return {{"way", kWayNames.at(static_cast<size_t>(loop.way))},
          {"kernels", loop.kernels},
          {"occurrence", loop.occurrence},
          {"forced", loop.isForced},
          {"ms", jsonOf(loop.times)},
          {"device", loop.device},
          {"cycle", jsonOf(loop.cycle)},
          {"threads", loop.shape.threads},
          {"columns", loop.shape.own[0]},
          {"rows", loop.shape.own[1]},
          {"planes", loop.shape.own[2]},
          {"least_launches", loop.leastLaunches},
          {"rewrites", jsonOf(loop.rewrites)},
          {"pinned", loop.isPinned}};
}

/// An axis that is not given has one thread and one cell.
rewrite::TileShape shapeFrom(const Json &json) {
  const Json &threads = json.at("threads");
  return {{threads.at(0), threads.at(1), threads.size() > 2 ? threads.at(2).get<int>() : 1},
          {json.value("columns", 1), json.at("rows"), json.value("planes", 1)}};
}

PlannedLoop loopFrom(const Json &json) {
  return {json.at("kernels"),
          json.at("occurrence"),
          json.at("forced"),
          timesFrom(json.at("ms")),
          json.at("device"),
          named<PlannedLoop::Way>(kWayNames, json.at("way")),
          stagesFrom(json.at("cycle")),
          shapeFrom(json),
          json.at("least_launches"),
          rewritesFrom(json.at("rewrites")),
          json.at("pinned")};
}

Json jsonOf(const PlannedChain &chain) {
  Json json = {{"stages", jsonOf(chain.stages)},     {"occurrence", chain.occurrence},
               {"rewrites", jsonOf(chain.rewrites)}, {"eager", chain.isEager},
               {"packs_first", chain.packsFirst},    {"may_halve", chain.mayHalve},
               {"ms", jsonOf(chain.times)},          {"kernels", jsonOf(chain.kernels)}};
  if (const std::optional<rewrite::March> &march = chain.march)
    json["march"] = {{"steps", march->steps},
                     {"threads", march->threads},
                     {"rows", march->rows},
                     {"blocks", march->blocks},
                     {"any_size", march->takesAnySize}};
  return json;
}

PlannedChain chainFrom(const Json &json) {
  PlannedChain chain{stagesFrom(json.at("stages")),
                     json.at("occurrence"),
                     rewritesFrom(json.at("rewrites")),
                     json.at("eager"),
                     json.at("packs_first"),
                     json.value("may_halve", false),
                     timesFrom(json.at("ms")),
                     kernelsFrom(json.at("kernels"))};
  if (const auto march = json.find("march"); march != json.end())
    chain.march = {march->at("steps"), march->at("threads"), march->at("rows"), march->at("blocks"),
                   march->at("any_size")};
  return chain;
}

std::string textOf(const Json &json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Tools that sort a file's keys do not change it.
std::string checksumOf(Json source, int version = kPlanVersion) {
  source.erase("checksum");
  return runtime::digest(version == 1 ? textOf(inOrderOfVersion1(source))
                                      : nlohmann::json(source).dump(-1, ' ', false, Json::error_handler_t::replace))
      .substr(0, 16);
}

Json jsonOf(const PlannedSource &source) {
  Json json = {{"file", source.file}, {"architecture", source.architecture}, {"kernels", jsonOf(source.kernels)}};
  for (const PlannedChain &chain : source.chains) json["chains"].push_back(jsonOf(chain));
  for (const PlannedLoop &loop : source.loops) json["loops"].push_back(jsonOf(loop));
  if (!source.pinned.empty()) json["pinned"] = source.pinned;
  if (source.overlappedLoops > 0) json["overlapped_loops"] = source.overlappedLoops;
  if (!source.forwarded.empty()) json["forwarded"] = source.forwarded;
  if (!source.searches.empty()) json["searches"] = source.searches;
  if (!source.raw.empty()) json["raw"] = Json::parse(source.raw);
  json["checksum"] = checksumOf(json);
  return json;
}

PlannedSource sourceFrom(const Json &json, int version) {
  PlannedSource source{json.at("file"), json.at("architecture")};
  if (json.at("checksum") != checksumOf(json, version)) throw Error("its entry for '" + source.file + "' was edited");
  source.kernels = kernelsFrom(json.at("kernels"));
  for (const Json &chain : json.value("chains", Json::array())) source.chains.push_back(chainFrom(chain));
  for (const Json &loop : json.value("loops", Json::array())) source.loops.push_back(loopFrom(loop));
  source.pinned = json.value("pinned", source.pinned);
  source.forwarded = json.value("forwarded", source.forwarded);
  source.searches = json.value("searches", source.searches);
  if (json.contains("raw")) source.raw = textOf(json.at("raw"));
  source.overlappedLoops = json.value("overlapped_loops", size_t{0});
  return source;
}

/// What a tuning of some kernels leaves of the entry before it.
void keepOthers(const PlannedSource &old, PlannedSource &source) {
  const auto isRetuned = [tuned = source.kernels](const auto &kernel) {
    return std::ranges::count(tuned, kernel.name, &PlannedKernel::name) > 0;
  };
  for (const PlannedKernel &kernel : old.kernels)
    if (!isRetuned(kernel)) source.kernels.push_back(kernel);
  for (const PlannedChain &chain : old.chains)
    if (std::ranges::none_of(chain.stages, isRetuned)) source.chains.push_back(chain);
  const auto isRetunedName = [&](const std::string &name) { return isRetuned(PlannedStage{name}); };
  for (const PlannedLoop &loop : old.loops)
    if (std::ranges::none_of(loop.kernels, isRetunedName)) source.loops.push_back(loop);
  source.forwarded = old.forwarded;
  if (source.pinned.empty()) source.pinned = old.pinned;
  if (source.overlappedLoops == 0) source.overlappedLoops = old.overlappedLoops;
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
  // PyTorch writes inline sources to a cache, whose place differs from user to user.
  const fs::path whole = fs::absolute(source), cache = whole.parent_path().parent_path();
  const char *chosen = std::getenv("TORCH_EXTENSIONS_DIR");
  if (cache.parent_path().filename() == "torch_extensions" || (chosen && *chosen != 0 && sameFile(cache, chosen)))
    return "torch_extensions:" + whole.lexically_relative(cache).generic_string();
  std::string name = fs::proximate(source, folderOf(path)).generic_string();
  if (llvm::json::isUTF8(name)) return name;
  // JSON has no room for other bytes.
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(name, true);
  return escaped;
}

bool Plan::isFor(const PlannedSource &entry, const fs::path &source) const {
  // Version 1 put replacement characters in their place.
  return entry.file == nameOf(source) ||
         textOf(entry.file) == textOf(fs::proximate(source, folderOf(path)).generic_string());
}

Plan readPlan(const fs::path &path) {
  const std::string text = readFile(path), failure = concat("cannot use the plan '", path.string(), "': ");
  try {
    const Json json = Json::parse(text);
    const int version = json.at("warpsmith_plan");
    if (version < 1 || version > kPlanVersion)
      throw Error(concat("it has version ", version, ", and this warpsmith reads up to version ", kPlanVersion));
    Plan plan{path};
    for (const Json &source : json.at("sources")) plan.sources.push_back(sourceFrom(source, version));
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
    if (keepsOthers) keepOthers(*old, source);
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
