// An entry is one line, with the format's version and the value's digest, and then the value.
#include "runtime/compile/cache.h"

#include "support/error.h"
#include "support/files.h"

#include <algorithm>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>
#include <vector>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char *extension = ".entry";

std::string headerFor(std::string_view value) { return "warpsmith-cache 1 " + digest(value) + "\n"; }

void prune(const fs::path &folder, std::uint64_t maxBytes) {
  std::error_code error;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (fs::directory_iterator at(folder, error), end; at != end; at.increment(error))
    if (at->path().extension() == extension) entries.emplace_back(at->last_write_time(error), at->path());
  std::sort(entries.rbegin(), entries.rend());
  std::uint64_t total = 0;
  for (const auto &[used, file] : entries) {
    const std::uint64_t size = fs::file_size(file, error);
    if (!error) total += size;
    if (total > maxBytes) fs::remove(file, error);
  }
}

} // namespace

std::string digest(std::string_view text) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)), /*LowerCase=*/true);
}

DiskCache::DiskCache(fs::path folder, std::uint64_t maxBytes) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  prune(folder_, maxBytes);
}

fs::path DiskCache::fileFor(const std::string &key) const { return folder_ / (digest(key) + extension); }

std::optional<std::string> DiskCache::find(const std::string &key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path file = fileFor(key);
  try {
    const std::string entry = readFile(file);
    std::string value = entry.substr(entry.find('\n') + 1);
    if (!entry.starts_with(headerFor(value))) return std::nullopt;
    std::error_code error;
    fs::last_write_time(file, fs::file_time_type::clock::now(), error);
    return value;
  } catch (const Error &) {
    return std::nullopt;
  }
}

void DiskCache::store(const std::string &key, const std::string &value) const {
  if (folder_.empty()) return;
  try {
    writeFileAtomically(fileFor(key), headerFor(value) + value);
  } catch (const Error &) {
    return; // A full or read-only disk only costs time.
  }
}

} // namespace warpsmith::runtime
