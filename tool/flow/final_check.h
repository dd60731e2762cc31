// The last word on a kernel: its real launcher, as nvcc built it, is verified and timed against the original.
#pragma once

#include "rewriters/emit/edit/kernel_family.h"
#include "tool/session/job.h"

namespace warpsmith::tool {

/// Why a job's choices cannot be shipped as they are.
struct Fault {
  /// The choice that is to blame; nothing if it is the launcher as a whole.
  std::optional<size_t> choice;
  std::string reason;
};

/// `launcher` calls the job's launcher, and `kernelNames` are its choices' kernels. If there is no fault, the job's
/// times and the list of what was verified are set.
std::optional<Fault> checkLauncher(Session &session, Job &job, const runtime::Code &launcher,
                                   const std::vector<rewrite::KernelName> &kernelNames);

} // namespace warpsmith::tool
