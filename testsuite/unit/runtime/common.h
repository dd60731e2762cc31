// What the runtime's tests share.
#pragma once

#include "support/error.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace warpsmith::runtime {

using testing::ElementsAre;
using testing::HasSubstr;

inline const std::filesystem::path toolkit = WARPSMITH_TOOLKIT;
inline const std::filesystem::path fixtures = WARPSMITH_SOURCE_ROOT "/testsuite/unit/runtime/fixtures";

/// The message of the Error that `action` throws.
inline std::string errorFrom(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

} // namespace warpsmith::runtime
