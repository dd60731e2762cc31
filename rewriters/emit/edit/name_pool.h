// Hands out names that nothing else has.
#pragma once

#include <map>
#include <set>
#include <string>

namespace warpsmith::rewrite {

class NamePool {
public:
  explicit NamePool(std::set<std::string> taken) : taken_(std::move(taken)) {}

  void avoid(std::set<std::string> names) { taken_.merge(names); }

  /// `wanted`, or else the first free one of `wanted_2`, `wanted_3` and so on.
  std::string take(const std::string &wanted);

  /// Replaces each `$word` in `text` with a name taken for that word, and returns the names by their words.
  std::map<std::string, std::string> fillIn(std::string &text);

private:
  std::set<std::string> taken_;
};

} // namespace warpsmith::rewrite
