#include "analysis/model/coalescing.h"

#include "analysis/model/domain.h"
#include "analysis/model/warp.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::model {
namespace {

/// Misalignment alone costs one more sector, which is not worth a report.
constexpr double kWasteToReport = 1.75;

struct Tally {
  UncoalescedAccess report;
  double requests = 0;
};

int64_t commonestStride(const Request &request) {
  std::map<int64_t, int> strides;
  for (size_t lane = 1; lane < request.addresses.size(); ++lane)
    ++strides[static_cast<int64_t>(request.addresses[lane] - request.addresses[lane - 1])];
  const auto commonest = std::ranges::max_element(strides, {}, [](const auto &entry) { return entry.second; });
  return commonest == strides.end() ? 0 : commonest->first;
}

double toTenths(double value) { return std::round(value * 10) / 10; }

} // namespace

std::string UncoalescedAccess::text() const {
  return concat("uncoalesced ", isWrite ? "write to '" : "read of '", buffer, "': ", toTenths(sectorsPerRequest),
                " sectors per request where ", toTenths(idealSectors), " would do; neighbouring threads are ",
                strideBytes, " bytes apart");
}

std::vector<UncoalescedAccess> findUncoalesced(const ir::Kernel &kernel, const ir::Sample &sample) {
  const Tracer tracer(kernel);
  std::map<std::tuple<std::string, unsigned, uint64_t, bool>, Tally> tallies;
  for (const Request &request : traceWarp(tracer, sample, findDomain(tracer, sample).centre, 0).requests) {
    const Access &access = request.access;
    if (!isGlobal(access.variable()) || access.index > Knowledge::Known) continue;
    const auto sectors = static_cast<double>(request.units(kSectorBytes).size());
    const double ideal = std::ceil(static_cast<double>(request.units(1).size()) / kSectorBytes);
    const int64_t stride = commonestStride(request);
    if (sectors < kWasteToReport * ideal || (stride >= -access.bytes && stride <= access.bytes)) continue;
    const bool isWrite = access.kind != AccessKind::Read;
    Tally &tally = tallies[{access.location->file, access.location->line, access.variable()->id, isWrite}];
    if (tally.requests == 0) tally.report = {*access.location, access.variable()->name, isWrite, 0, 0, stride};
    tally.requests += access.weight;
    tally.report.sectorsPerRequest += sectors * access.weight;
    tally.report.idealSectors += ideal * access.weight;
  }
  std::vector<UncoalescedAccess> found;
  for (auto &[key, tally] : tallies) {
    tally.report.sectorsPerRequest /= tally.requests;
    tally.report.idealSectors /= tally.requests;
    found.push_back(tally.report);
  }
  return found;
}

} // namespace warpsmith::model
