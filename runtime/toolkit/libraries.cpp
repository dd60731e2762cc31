#include "runtime/toolkit/libraries.h"

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <vector>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> sortedEntries(const fs::path &folder) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), fs::directory_iterator{});
  std::sort(entries.begin(), entries.end());
  return entries;
}

std::vector<fs::path> libraryFolders(const fs::path &toolkit) {
  std::vector<fs::path> folders = {toolkit / "lib64", toolkit / "extras/CUPTI/lib64"};
  for (const fs::path &target : sortedEntries(toolkit / "targets")) folders.push_back(target / "lib");
  folders.push_back(toolkit / "lib");
  return folders;
}

bool loaderFinds(const std::string &name) {
  void *library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library != nullptr) dlclose(library);
  return library != nullptr;
}

} // namespace

std::optional<fs::path> findLibrary(const fs::path &toolkit, const std::string &name) {
  for (const fs::path &folder : libraryFolders(toolkit))
    for (const fs::path &file : sortedEntries(folder)) {
      std::error_code error;
      if (concat(file.filename().string(), ".").starts_with(name + ".") && fs::exists(file, error))
        return fs::absolute(file);
    }
  return std::nullopt;
}

fs::path findCupti(const fs::path &toolkit) {
  for (const fs::path &root : {toolkit, pipToolkit(), pipToolkit().parent_path() / "cuda_cupti"})
    if (const auto library = findLibrary(root, "libcupti.so")) return *library;
  for (const char *name : cuptiNames)
    if (loaderFinds(name)) return name;
  throw Error(concat("cannot find libcupti.so in '", toolkit.string(),
                     "': install CUPTI, or add its folder to LD_LIBRARY_PATH"));
}

fs::path findHeaders(const fs::path &toolkit) {
  for (const fs::path &target : sortedEntries(toolkit / "targets"))
    if (fs::exists(target / "include/cuda_fp16.h") && !fs::exists(toolkit / "include/cuda_fp16.h"))
      return target / "include";
  return toolkit / "include";
}

fs::path installedFile(const std::string &name) {
  fs::path file = installRoot() / "lib/warpsmith" / name;
  if (std::error_code error; !fs::exists(file, error))
    throw Error(concat("this installation is incomplete: '", file.string(), "' is missing"));
  return file;
}

} // namespace warpsmith::runtime
