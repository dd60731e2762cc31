// Whole-file input and output on POSIX calls, whose errno gives the user the cause.
#include "support/files.h"

#include "support/error.h"
#include "support/text.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path &path, int code = errno) {
  throw Error(concat("cannot ", action, " '", path.string(), "': ", std::generic_category().message(code)));
}

/// Where a write to `path` lands: links are followed, also those whose target is missing.
fs::path destinationOf(fs::path path) {
  constexpr int mostLinks = 40;
  std::error_code error;
  for (int links = 0; links < mostLinks && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : canonical;
}

/// Returns errno, or 0. Closes the file.
int writeAndClose(int file, std::string_view contents) {
  llvm::raw_fd_ostream stream(file, /*shouldClose=*/true);
  stream << contents;
  stream.close();
  const int code = stream.error().value();
  stream.clear_error();
  return code;
}

/// Devices and pipes, such as /dev/stdout, are written to; replacing them would destroy them. So is the file that
/// a standard stream is redirected to.
bool isStream(const fs::path &path) {
  std::error_code error;
  return fs::is_other(path, error) || path == "/dev/stdout" || path == "/dev/stderr" || path.parent_path() == "/dev/fd";
}

void removeFolder(const fs::path &path) {
  // Another thread may still be adding files when an interrupt removes the folder.
  constexpr int attempts = 10;
  std::error_code error;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    fs::remove_all(path, error);
    if (!error) return;
  }
}

fs::path makeTemporaryFolder() {
  const char *chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  std::string name = parent / "warpsmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail("make a temporary folder in", parent);
  return name;
}

} // namespace

std::string readFile(const fs::path &path) {
  const auto contents = llvm::MemoryBuffer::getFileAsStream(path.native());
  if (!contents) fail("read", path, contents.getError().value());
  return (*contents)->getBuffer().str();
}

void checkWritable(const fs::path &path) {
  std::error_code error;
  if (fs::is_directory(path, error)) fail("write", path, EISDIR);
  if (fs::exists(path, error) && access(path.c_str(), W_OK) != 0) fail("write", path);
  if (isStream(path)) return;
  if (!path.has_filename()) fail("write", path, ENOENT);
  if (access((destinationOf(path).parent_path() / ".").c_str(), W_OK) != 0) fail("write", path);
}

void writeFileAtomically(const fs::path &path, std::string_view contents) {
  checkWritable(path);
  if (isStream(path)) {
    const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (const int code = file < 0 ? errno : writeAndClose(file, contents)) fail("write", path, code);
    return;
  }

  static std::atomic<unsigned> serial;
  const fs::path destination = destinationOf(path);
  const fs::path partial = destination.parent_path() / concat(".warpsmith-", getpid(), "-", serial++);
  int file = -1;
  const Undo undo(
      [&] {
        file = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file < 0) fail("write", path);
      },
      [&] { unlink(partial.c_str()); });
  struct stat old = {};
  if (stat(destination.c_str(), &old) == 0) fchmod(file, old.st_mode & 0777);
  int code = writeAndClose(file, contents);
  if (code == 0 && rename(partial.c_str(), destination.c_str()) != 0) code = errno;
  if (code == 0) return;
  unlink(partial.c_str());
  fail("write", path, code);
}

bool sameFile(const fs::path &first, const fs::path &second) {
  std::error_code error;
  return fs::equivalent(first, second, error) || destinationOf(first) == destinationOf(second);
}

fs::path installRoot() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

void requireRoom(const fs::path &folder, uintmax_t mebibytes) {
  std::error_code error;
  const fs::space_info disk = fs::space(folder, error);
  if (!error && disk.capacity > 0 && disk.available >> 20 < mebibytes)
    throw Error(concat("the disk of '", folder.string(), "' has only ", disk.available >> 20, " MiB free, and ",
                       mebibytes, " are needed"));
}

TemporaryFolder::TemporaryFolder()
    : undo_([this] { path_ = makeTemporaryFolder(); }, [this] { removeFolder(path_); }) {}

TemporaryFolder::~TemporaryFolder() { removeFolder(path_); }

} // namespace warpsmith
