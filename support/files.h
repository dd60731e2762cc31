// Reading and writing whole files. Failures throw Error, naming the path and the cause.
#pragma once

#include "support/interrupt.h"

#include <filesystem>
#include <string>
#include <string_view>

namespace warpsmith {

std::string readFile(const std::filesystem::path &path);

/// Afterwards the file holds either all of `contents` or what it held before.
void writeFileAtomically(const std::filesystem::path &path, std::string_view contents);

/// Throws if writeFileAtomically() would fail for want of a folder or a permission.
void checkWritable(const std::filesystem::path &path);

/// Whether the two paths lead to one file, through links too. Neither has to exist.
bool sameFile(const std::filesystem::path &first, const std::filesystem::path &second);

/// The folder that holds bin/ and lib/warpsmith/, found from the running executable.
std::filesystem::path installRoot();

/// Where NVIDIA's Python packages lie if pip installed warpsmith.
inline std::filesystem::path pipToolkit() { return installRoot().parent_path() / "nvidia/cu13"; }

/// Throws Error unless the folder's disk has this much free, or does not say.
void requireRoom(const std::filesystem::path &folder, uintmax_t mebibytes);

/// A fresh folder that is removed with its contents on destruction or on an interrupt.
class TemporaryFolder {
public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;

  const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
  Undo undo_;
};

} // namespace warpsmith
