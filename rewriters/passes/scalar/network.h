// Networks of minima and maxima that pick values of given ranks.
#pragma once

#include <map>
#include <set>
#include <vector>

namespace warpsmith::rewrite {

/// Puts the lesser of two wires' values on `low` and the greater on `high`, as far as either is needed later.
struct Comparator {
  int low, high;
  bool setsLow = true, setsHigh = true;
};

struct Network {
  std::vector<Comparator> comparators;
  /// The wire on which each wanted rank ends up.
  std::map<int, int> wires;
};

/// For a square number of wires, it may start by sorting each row, which the windows above and below then share.
Network selectionNetwork(int wires, const std::set<int> &ranks);

} // namespace warpsmith::rewrite
