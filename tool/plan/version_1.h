// Plans of version 1. Their fields are those of version 2, and guesses at nvcc's multiply-adds, which are ignored.
#pragma once

#include <nlohmann/json.hpp>

namespace warpsmith::tool {

/// With the keys in the order that its checksum was made for.
nlohmann::ordered_json inOrderOfVersion1(const nlohmann::ordered_json &json);

} // namespace warpsmith::tool
