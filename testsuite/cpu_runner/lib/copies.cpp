// `cp.async`. From its start until the thread waits, its target holds garbage, so that a read in between shows.
#include "testsuite/cpu_runner/include/cpu_ptx.h"

#include "testsuite/cpu_runner/lib/block.h"
#include "testsuite/cpu_runner/lib/common.h"

#include <bit>
#include <map>
#include <vector>

namespace cpu_runner {
namespace {

struct Copy {
  char *to = nullptr;
  std::vector<char> bytes;
};

} // namespace

void copyAsynchronously(std::string_view instruction, std::initializer_list<Register> operands) {
  static std::map<std::array<unsigned, 3>, std::vector<Copy>> ofThreads;
  std::vector<Copy> &started = ofThreads[{threadIdx.x, threadIdx.y, threadIdx.z}];
  if (instruction == "cp.async.wait_all;") {
    for (const Copy &copy : started) std::memcpy(copy.to, copy.bytes.data(), copy.bytes.size());
    return started.clear();
  }
  const bool isCached = instruction == "cp.async.ca.shared.global [%0], [%1], %2;";
  if (!isCached && instruction != "cp.async.cg.shared.global [%0], [%1], %2;")
    fail("this instruction is not modelled: " + std::string(instruction));
  const size_t to = *static_cast<size_t *>(operands.begin()[0].place),
               from = *static_cast<size_t *>(operands.begin()[1].place);
  const auto size = static_cast<size_t>(*static_cast<int *>(operands.begin()[2].place));
  if (size != 16 && !(isCached && (size == 4 || size == 8))) fail("cp.async takes no copy of this size");
  if ((to | from) % size != 0) fail("cp.async has an address that is not aligned");
  Copy &copy = started.emplace_back(Copy{std::bit_cast<char *>(to), std::vector<char>(size)});
  std::memcpy(copy.bytes.data(), std::bit_cast<const char *>(from), size);
  std::memset(copy.to, kGarbage, size);
}

} // namespace cpu_runner
