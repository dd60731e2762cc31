// One launch of a random kernel, as a line of numbers that launches.py writes.
#pragma once

#include <cstdio>

namespace fuzz {

/// Every kernel takes the pointers a, b, out, aux and counts, then w, h, d, pitch, r, channels and s.
constexpr int kBuffers = 5;
constexpr int kIntegers = 7;

struct Buffer {
  /// Buffers with the same number, which is below kBuffers, share an allocation.
  long allocation, offset, bytes;
  /// The size of an element, negated for floats.
  long element;
};

struct Launch {
  long kernel, seed, grid[3], block[3], integers[kIntegers];
  Buffer buffers[kBuffers];

  /// False at the end of the file.
  bool read(std::FILE *file) {
    bool complete = true;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the numbers come from launches.py.
    const auto next = [&](long &value) { complete = complete && std::fscanf(file, "%ld", &value) == 1; };
    next(kernel);
    next(seed);
    for (long &size : grid) next(size);
    for (long &size : block) next(size);
    for (long &value : integers) next(value);
    for (Buffer &buffer : buffers) {
      next(buffer.allocation);
      next(buffer.offset);
      next(buffer.bytes);
      next(buffer.element);
    }
    return complete;
  }

  long bytesOf(long allocation) const {
    long end = 0;
    for (const Buffer &buffer : buffers)
      if (buffer.allocation == allocation && buffer.offset + buffer.bytes > end) end = buffer.offset + buffer.bytes;
    return end;
  }
};

} // namespace fuzz
