// The small functions that generated code calls. They are written into each output that needs them.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// The host function that gives a texture object, or 0.
inline constexpr const char *kTextureFor = "texture_for";

/// What `__dp4a` is spelled as.
inline constexpr const char *kDotBytes = "dot_bytes";
/// What chains and the rewrites of transfers use.
inline constexpr const char *kAllowsShared = "allows_shared", *kHeldLaunch = "held_launch", *kSameBits = "same_bits",
                            *kCopiesWaitFor = "copies_wait_for", *kNotedMalloc = "noted_malloc",
                            *kNotedCalloc = "noted_calloc", *kNote = "note", *kNotedScope = "noted_scope",
                            *kPinNoted = "pin_noted", *kUnpin = "unpin", *kCopyPipeline = "copy_pipeline",
                            *kMayPutOff = "may_put_off";

struct Helper {
  const char *name;
  /// Helpers that come before it.
  std::vector<const char *> uses;
  const char *definition;
};

/// The helper that carries out a Transfer.
std::string helperFor(const ir::Transfer &transfer);

/// The helpers that a kernel calls, and the toolkit's headers that it needs.
std::set<std::string> helpersOf(const ir::Block &body);

/// The definitions of the named helpers, and of those that they use.
std::string helperDefinitions(std::set<std::string> names);

} // namespace warpsmith::rewrite
