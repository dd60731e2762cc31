#include "tool/plan/version_1.h"

#include <algorithm>

namespace warpsmith::tool {

nlohmann::ordered_json inOrderOfVersion1(const nlohmann::ordered_json &json) {
  // Every object's own order is a part of this one.
  static const std::vector<std::string> kOrder{"file",
                                               "architecture",
                                               "name",
                                               "key",
                                               "device",
                                               "variants",
                                               "stages",
                                               "occurrence",
                                               "rewrites",
                                               "eager",
                                               "packs_first",
                                               "may_halve",
                                               "schedule",
                                               "approximations",
                                               "launch",
                                               "ms",
                                               "code",
                                               "kernels",
                                               "march",
                                               "chains",
                                               "pinned",
                                               "overlapped_loops",
                                               "forwarded",
                                               "grid",
                                               "tile",
                                               "block",
                                               "unroll",
                                               "repeat",
                                               "any_alignment",
                                               "shuffles_edges",
                                               "table_home",
                                               "table_reach",
                                               "smallest_launch",
                                               "contraction",
                                               "numerics",
                                               "tolerance",
                                               "shared_bytes",
                                               "arguments",
                                               "guessed",
                                               "changing",
                                               "allocations",
                                               "steps",
                                               "threads",
                                               "rows",
                                               "blocks",
                                               "any_size"};
  nlohmann::ordered_json ordered = json;
  if (json.is_array()) std::ranges::transform(json, ordered.begin(), inOrderOfVersion1);
  if (!json.is_object()) return ordered;
  ordered.clear();
  for (const std::string &key : kOrder)
    if (json.contains(key))
      ordered[key] =
          key == "arguments" ? nlohmann::ordered_json(nlohmann::json(json[key])) : inOrderOfVersion1(json[key]);
  // Any other key is an edit, and has to show as one.
  return ordered.size() == json.size() ? ordered : json;
}

} // namespace warpsmith::tool
