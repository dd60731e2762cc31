#include "runtime/watch/watch.h"

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace warpsmith::runtime::watch {
namespace {

bool isNvcc(const char *path) { return std::strcmp(basename(path), "nvcc") == 0; }

/// glibc gives a constructor the program's arguments.
[[gnu::constructor]] void noteNvcc(int count, char **words) {
  const char *folder = std::getenv(folderVariable);
  // It may stand behind a launcher, which need not run it, or not on the user's own source.
  if (folder == nullptr || count < 2 || !(isNvcc(words[0]) || isNvcc(words[1]))) return;
  std::array<char, PATH_MAX> name{}, here{}, program{};
  std::snprintf(name.data(), name.size(), "%s/nvcc-XXXXXX", folder);
  unsetenv(folderVariable);
  if (getcwd(here.data(), here.size()) == nullptr || readlink("/proc/self/exe", program.data(), program.size() - 1) < 0)
    return;
  const int file = mkstemp(name.data());
  dprintf(file, "%s%c%s%c", here.data(), 0, isNvcc(program.data()) ? program.data() : words[0], 0);
  for (int index = 1; index < count; ++index) dprintf(file, "%s%c", words[index], 0);
  close(file);
}

} // namespace
} // namespace warpsmith::runtime::watch
