// The scalar types of buffers. Device code includes this too.
#pragma once

#include <cstdint>

namespace warpsmith::runtime {

/// The scalar that a buffer is made of. Opaque (mixed structs, unknown) is never scrambled and is compared exactly.
enum class Element : std::uint8_t { Opaque, Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64 };

} // namespace warpsmith::runtime
