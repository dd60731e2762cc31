#include "rewriters/passes/scalar/network.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

/// Batcher's merge exchange, over `count` wires that lie `stride` apart. It finds the first of them soonest.
void addSort(std::vector<Comparator> &comparators, int first, int count, int stride) {
  for (int run = 1; run < count; run *= 2)
    for (int gap = run; gap > 0; gap /= 2)
      for (int start = gap % run; start + gap < count; start += 2 * gap)
        for (int low = start; low < start + gap && low + gap < count; ++low)
          if (low / (2 * run) == (low + gap) / (2 * run)) {
            const int one = first + low * stride, other = first + (low + gap) * stride;
            comparators.push_back({std::min(one, other), std::max(one, other)});
          }
}

Network pruned(Network network) {
  std::set<int> needed;
  for (const auto &entry : network.wires) needed.insert(entry.second);
  for (Comparator &step : network.comparators | std::views::reverse) {
    step.setsLow = needed.contains(step.low);
    step.setsHigh = needed.contains(step.high);
    if (step.setsLow || step.setsHigh) needed.insert({step.low, step.high});
  }
  std::erase_if(network.comparators, [](const Comparator &step) { return !step.setsLow && !step.setsHigh; });
  return network;
}

/// What sorts zeros and ones sorts anything, so these are all the inputs that matter once rows and columns are sorted.
std::vector<std::vector<char>> sortedSquares(int side) {
  std::vector<std::vector<char>> squares{{}};
  for (int row = 0; row < side; ++row) {
    std::vector<std::vector<char>> longer;
    for (const std::vector<char> &square : squares) {
      const auto above = row == 0 ? 0 : std::count(square.end() - side, square.end(), 1);
      for (auto ones = above; ones <= side; ++ones) {
        std::vector<char> &next = longer.emplace_back(square);
        next.insert(next.end(), side - ones, 0);
        next.insert(next.end(), ones, 1);
      }
    }
    squares = std::move(longer);
  }
  return squares;
}

/// Sorts rows and then columns, after which only the places near a diagonal can hold the rank.
Network throughSquare(int side, int rank) {
  Network network;
  for (int row = 0; row < side; ++row) addSort(network.comparators, row * side, side, 1);
  // Of the left columns only the greatest values are needed, so those are sorted from the other end.
  for (int column = 0; column < side; ++column) {
    const bool isLeft = column < side / 2;
    addSort(network.comparators, column + (isLeft ? side * (side - 1) : 0), side, isLeft ? -side : side);
  }
  const auto below = [&](int wire) { return (wire / side + 1) * (wire % side + 1) - 1; };
  const auto above = [&](int wire) { return (side - wire / side) * (side - wire % side) - 1; };
  std::vector<int> candidates;
  int passed = 0;
  for (int wire = 0; wire < side * side; ++wire) {
    if (above(wire) > side * side - 1 - rank)
      ++passed;
    else if (below(wire) <= rank)
      candidates.push_back(wire);
  }
  std::ranges::stable_sort(candidates, {}, [&](int wire) { return below(wire) - above(wire); });

  std::vector<Comparator> steps;
  addSort(steps, 0, static_cast<int>(candidates.size()), 1);
  std::vector<std::vector<char>> inputs = sortedSquares(side);
  for (const Comparator &step : steps) {
    const int low = candidates[step.low], high = candidates[step.high];
    bool exchanges = false;
    for (std::vector<char> &input : inputs) {
      if (input[low] <= input[high]) continue;
      std::swap(input[low], input[high]);
      exchanges = true;
    }
    if (exchanges) network.comparators.push_back({low, high});
  }
  network.wires[rank] = candidates.at(rank - passed);
  return network;
}

int operationsOf(const Network &network) {
  return std::accumulate(
      network.comparators.begin(), network.comparators.end(), 0,
      [](int sum, const Comparator &step) { return sum + (step.setsLow ? 1 : 0) + (step.setsHigh ? 1 : 0); });
}

} // namespace

Network selectionNetwork(int wires, const std::set<int> &ranks) {
  Network whole;
  addSort(whole.comparators, 0, wires, 1);
  for (const int rank : ranks) whole.wires[rank] = rank;
  whole = pruned(std::move(whole));
  const int side = static_cast<int>(std::lround(std::sqrt(wires)));
  if (ranks.size() != 1 || side * side != wires) return whole;
  const Network square = pruned(throughSquare(side, *ranks.begin()));
  // Sharing the rows' sorts saves about this much.
  constexpr double kUnshared = 0.8;
  return operationsOf(square) * kUnshared < operationsOf(whole) ? square : whole;
}

} // namespace warpsmith::rewrite
