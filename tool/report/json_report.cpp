// Every field is always present, and null where it is not known.
#include "tool/report/json_report.h"

#include "tool/report/contributions.h"
#include "tool/report/summary.h"

#include <nlohmann/json.hpp>

namespace warpsmith::tool {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

template <typename T>
Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

Json orNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json jsonOf(const Location &location) {
  if (location.file.empty()) return nullptr;
  return {{"file", location.file}, {"line", location.line}, {"column", location.column}};
}

Json jsonOf(const Reason &reason) { return {{"reason", reason.text}, {"location", jsonOf(reason.location)}}; }

Json jsonOf(const model::Counters &counters) {
  return {{"sm_percent", counters.sm},
          {"memory_percent", counters.memory},
          {"dram_percent", counters.dram},
          {"l2_percent", counters.l2},
          {"l1_percent", counters.l1},
          {"atomics_percent", counters.atomics},
          {"issue_percent", counters.issue},
          {"integer_percent", counters.integerPipe},
          {"fp32_percent", counters.fp32Pipe},
          {"fp64_percent", counters.fp64Pipe},
          {"special_percent", counters.specialPipe},
          {"occupancy_percent", counters.occupancy},
          {"dram_bytes", counters.dramBytes}};
}

Json jsonOf(const model::Roofline &roofline) {
  return {{"flops_per_byte", roofline.flopsPerByte},
          {"ridge", roofline.ridge},
          {"gflops", roofline.gigaflopsPerSecond},
          {"gbytes_per_second", roofline.gigabytesPerSecond},
          {"floor_ms", roofline.floorMilliseconds}};
}

Json jsonOf(const Profile &profile) {
  const model::Classification &found = profile.classification;
  return {{"bound", model::nameOf(found.bound)},
          {"resource", orNull(model::nameOf(found.resource))},
          {"evidence", model::nameOf(found.evidence)},
          {"confident", found.confident},
          {"summary", found.summary},
          {"counters", profile.counters ? jsonOf(*profile.counters) : Json()},
          {"roofline", found.roofline ? jsonOf(*found.roofline) : Json()},
          {"registers", orNull(profile.registers)},
          {"spill_bytes", orNull(profile.spillBytes)},
          {"stack_bytes", orNull(profile.stackBytes)}};
}

void addTimes(Json &json, const std::optional<Times> &times) {
  json["before_ms"] = times ? Json(times->beforeMs) : Json();
  json["after_ms"] = times ? Json(times->afterMs) : Json();
}

Json jsonOf(const VariantReport &variant) {
  Json json = {{"kernel", variant.kernel},
               {"schedule", variant.schedule},
               {"block", variant.block},
               {"any_alignment", variant.anyAlignment},
               {"smallest_launch", variant.smallestLaunch}};
  addTimes(json, variant.times);
  return json;
}

Json jsonOf(const model::UncoalescedAccess &access) {
  return {{"location", jsonOf(access.location)},         {"buffer", access.buffer},
          {"access", access.isWrite ? "write" : "read"}, {"sectors_per_request", access.sectorsPerRequest},
          {"ideal_sectors", access.idealSectors},        {"stride_bytes", access.strideBytes}};
}

Json jsonOf(const FailedCandidate &failure) { return {{"schedule", failure.schedule}, {"reason", failure.reason}}; }

Json jsonOf(const Contribution &one) { return {{"rewrite", one.rewrite}, {"gain", one.gain}}; }

Json jsonOf(const Hint &hint) {
  return {{"change", hint.change},
          {"location", jsonOf(hint.location)},
          {"numerics", hint.numerics},
          {"speedup", hint.speedup}};
}

template <typename T>
Json listOf(const std::vector<T> &items) {
  Json list = Json::array();
  for (const T &item : items) list.push_back(jsonOf(item));
  return list;
}

void addRewrites(Json &json, const std::vector<RewriteReport> &rewrites) {
  for (const char *list : {"applied", "applicable", "lost", "declined"}) json[list] = Json::array();
  for (const RewriteReport &rewrite : rewrites) {
    switch (rewrite.fate) {
    case Fate::Applied: json["applied"].push_back(rewrite.name); break;
    case Fate::Applicable: json["applicable"].push_back(rewrite.name); break;
    case Fate::Lost: json["lost"].push_back({{"rewrite", rewrite.name}, {"best_speedup", rewrite.bestSpeedup}}); break;
    case Fate::Declined:
      json["declined"].push_back(
          {{"rewrite", rewrite.name}, {"reason", rewrite.detail.text}, {"location", jsonOf(rewrite.detail.location)}});
      break;
    }
  }
}

Json kernelJson(const KernelReport &kernel) {
  Json json = {{"name", kernel.name},
               {"full_name", kernel.displayName},
               {"location", jsonOf(kernel.location)},
               {"generated", kernel.isGenerated},
               {"launches", kernel.launches},
               {"time_share", orNull(kernel.timeShare)}};
  json.update(jsonOf(kernel.before));
  json["uncoalesced"] = listOf(kernel.uncoalesced);
  json["left_alone"] = kernel.leftAlone ? jsonOf(*kernel.leftAlone) : Json();
  addRewrites(json, kernel.rewrites);
  addTimes(json, kernel.times);
  json["after"] = kernel.after ? jsonOf(*kernel.after) : Json();
  json["variants"] = listOf(kernel.variants);
  json["launcher"] = orNull(std::string_view(kernel.launcher));
  json["candidates"] = {{"tried", kernel.candidatesTried}, {"failed", listOf(kernel.failures)}};
  json["contributions"] = listOf(contributionsOf(kernel));
  json["verified_on"] = kernel.verifiedOn;
  json["largest_error"] = kernel.verifiedOn.empty() ? Json() : Json(kernel.largestError);
  json["approximations"] = kernel.approximations;
  json["kept_exact"] = listOf(kernel.keptExact);
  json["advice"] = orNull(kernel.advice);
  json["hints"] = listOf(kernel.hints);
  return json;
}

Json chainJson(const ChainReport &chain) {
  Json json = {{"location", jsonOf(chain.location)}, {"launches", chain.launches},
               {"kernels", chain.kernels},           {"steps", chain.steps},
               {"unobserved", chain.unobserved},     {"still_stored", listOf(chain.stillStored)},
               {"apart_ms", orNull(chain.apartMs)}};
  addTimes(json, chain.times);
  return json;
}

Json loopJson(const LoopReport &loop) {
  Json json = {{"location", jsonOf(loop.location)},           {"launches", loop.launches},
               {"ms_per_launch", orNull(loop.msPerLaunch)},   {"ms_per_gap", orNull(loop.msPerGap)},
               {"bound_by_launches", loop.isBoundByLaunches}, {"schedule", orNull(loop.schedule)}};
  addTimes(json, loop.times);
  return json;
}

Json wholeRunJson(const WholeRunReport &run) {
  Json json = {
      {"same_downloads", run.hasSameDownloads}, {"note", orNull(run.note)}, {"process_ms", orNull(run.processMs)}};
  addTimes(json, run.times);
  return json;
}

Json transfersJson(const TransferReport &transfers) {
  Json json = {{"transfer_ms", orNull(transfers.transferMs)},
               {"pageable_ms", orNull(transfers.pageableMs)},
               {"kernel_ms", orNull(transfers.kernelMs)},
               {"would_pay", transfers.wouldPay},
               {"pinned", transfers.pinned},
               {"overlapped", listOf(transfers.overlapped)},
               {"declined", listOf(transfers.declined)}};
  addTimes(json, transfers.times);
  return json;
}

} // namespace

std::string toJson(const Report &report) {
  Json kernels = Json::array();
  for (const KernelReport &kernel : report.kernels) kernels.push_back(kernelJson(kernel));
  Json chains = Json::array();
  for (const ChainReport &chain : report.chains) chains.push_back(chainJson(chain));
  Json loops = Json::array();
  for (const LoopReport &loop : report.loops) loops.push_back(loopJson(loop));
  const Json json = {{"version", kVersion},
                     {"source", report.source},
                     {"output", orNull(report.output)},
                     {"measured", report.measured},
                     {"device", report.device},
                     {"architecture", report.architecture},
                     {"nvcc", report.nvccVersion},
                     {"nvcc_flags", report.nvccFlags},
                     {"numerics", report.numerics},
                     {"tolerance", report.tolerance},
                     {"kernels", kernels},
                     {"forwarded", report.forwarded},
                     {"chains", chains},
                     {"loops", loops},
                     {"transfers", transfersJson(report.transfers)},
                     {"kernel_speedup", orNull(kernelSpeedupOf(report))},
                     {"whole_run", wholeRunJson(report.wholeRun)},
                     {"warnings", listOf(report.warnings)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace warpsmith::tool
