#include "tool/host/rivals.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using Group = std::vector<ChainJob *>;

bool overlap(const ChainJob &a, const ChainJob &b) {
  return a.sequence == b.sequence && a.chain.first < b.chain.first + b.members.size() &&
         b.chain.first < a.chain.first + a.members.size();
}

/// All that overlap the seed, directly or through others.
Group groupOf(ChainJob &seed, std::list<ChainJob> &chains) {
  Group group{&seed};
  for (size_t i = 0; i < group.size(); ++i)
    for (ChainJob &other : chains)
      if (!other.isDropped && overlap(*group[i], other) && std::ranges::count(group, &other) == 0)
        group.push_back(&other);
  return group;
}

std::optional<double> millisecondsOf(const Job &job) {
  const std::optional<Times> &times = job.choices.empty() ? job.report.times : job.choices.front().times;
  return times ? std::optional(times->afterMs) : std::nullopt;
}

/// What the chains of one kind save against their launches apart. One that was not timed saves nothing.
double savingOf(const Group &group, bool isEager) {
  double total = 0;
  for (const ChainJob *chain : group) {
    if (chain->options.isEager != isEager ||
        !std::ranges::all_of(chain->jobs, [](const Job &job) { return millisecondsOf(job).has_value(); }))
      continue;
    double saving = 0;
    for (const Job *member : chain->members) saving += millisecondsOf(*member).value_or(0);
    for (const Job &generated : chain->jobs) saving -= millisecondsOf(generated).value_or(0);
    // The final check would drop one that loses.
    total += std::max(saving, 0.0);
  }
  return total;
}

} // namespace

void dropSlowerRivals(std::list<ChainJob> &chains) {
  for (ChainJob &seed : chains) {
    const Group group = seed.isDropped ? Group() : groupOf(seed, chains);
    if (group.size() < 2) continue;
    const bool eagerWins = savingOf(group, true) > savingOf(group, false);
    for (ChainJob *chain : group)
      if (chain->options.isEager != eagerWins)
        chain->drop({"another way to join these launches is faster", chain->report.location});
  }
}

} // namespace warpsmith::tool
