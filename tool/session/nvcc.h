// The builds that are made with the user's nvcc and flags. Each throws Error with nvcc's first error.
#pragma once

#include "analysis/frontend/source_file.h"
#include "runtime/compile/compiler.h"
#include "support/error.h"

namespace warpsmith::tool {

/// The final check cannot be made at all, which says nothing against the rewrites.
class CheckNotMade : public Error {
public:
  explicit CheckNotMade(const std::string &cause)
      : Error("nothing is written, since the final check cannot be made: " + cause +
              "; name the sources or libraries that the kernels need after --, or use --no-gpu to go without it") {}
};

struct DeviceCode {
  std::filesystem::path cubin, ptx;
  std::vector<runtime::KernelResources> kernels;
};

/// The device side alone, which is the cheapest build that finds errors and counts registers.
/// Its files go into `folder`, which is made.
DeviceCode buildDeviceCode(const frontend::Toolchain &toolchain, const frontend::Target &target,
                           const std::filesystem::path &source, const std::filesystem::path &folder);

/// The PTX of generated `text`, in which no multiply is fused into an add.
std::string compileUnfused(const frontend::Toolchain &toolchain, const frontend::Target &target,
                           const std::string &text, const std::filesystem::path &folder);

/// The files that a build of the program reads, headers included, as far as nvcc can list them.
std::vector<std::filesystem::path> filesReadBy(const frontend::Toolchain &toolchain,
                                               const std::filesystem::path &source);

void buildProgram(const frontend::Toolchain &toolchain, const std::filesystem::path &source,
                  const std::filesystem::path &program);

/// Text that stands in for a source file, in a folder of its own, from where it finds that file's headers.
class TrialBuild {
public:
  /// `folder` is made.
  TrialBuild(const frontend::Toolchain &toolchain, const frontend::SourceFile &source, const std::string &text,
             const std::filesystem::path &folder);

  /// For every target.
  void checkSyntax() const;
  DeviceCode buildDeviceCode(const frontend::Target &target) const;
  /// The bytes that the program would hold.
  std::string buildFatbin(const frontend::Target &target) const;
  /// A shared library that holds only what its exported functions need, so not main().
  std::filesystem::path buildLibrary() const;
  std::filesystem::path buildProgram() const;

private:
  frontend::Toolchain toolchain_;
  std::filesystem::path file_;
};

/// The first error in what nvcc, the host compiler or the linker printed; failing that, the first line.
Reason firstError(std::string_view output);

} // namespace warpsmith::tool
