// Reading and writing whole files. Failures throw Error, naming the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpsmith {

std::string readFile(const std::filesystem::path &path);

/// Afterwards the file holds either all of `contents` or what it held before.
void writeFileAtomically(const std::filesystem::path &path, std::string_view contents);

/// The folder that holds bin/ and lib/warpsmith/, found from the running executable.
std::filesystem::path installRoot();

/// A fresh folder that is removed with its contents on destruction.
class TemporaryFolder {
public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;

  const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
};

} // namespace warpsmith
