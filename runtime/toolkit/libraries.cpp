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

std::string libraryPathWithCupti(const fs::path &toolkit) {
  const std::string name = "libcupti.so." WARPSMITH_CUDA_MAJOR;
  std::vector<std::string> folders;
  if (const char *inherited = std::getenv("LD_LIBRARY_PATH"); inherited != nullptr && *inherited != '\0')
    folders.emplace_back(inherited);
  if (const auto library = findLibrary(toolkit, name))
    folders.push_back(library->parent_path());
  else if (!loaderFinds(name))
    throw Error(concat("cannot find ", name, " in '", toolkit.string(),
                       "': install CUPTI for CUDA " WARPSMITH_CUDA_MAJOR ", or add its folder to LD_LIBRARY_PATH"));
  return join(folders, ":");
}

fs::path installedFile(const std::string &name) {
  fs::path file = installRoot() / "lib/warpsmith" / name;
  if (std::error_code error; !fs::exists(file, error))
    throw Error(concat("this installation is incomplete: '", file.string(), "' is missing"));
  return file;
}

} // namespace warpsmith::runtime
