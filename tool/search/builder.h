// Turns schedules into cubins, on all cores.
#pragma once

#include "rewriters/pipeline/variant.h"
#include "runtime/compile/compiler.h"
#include "tool/search/work_pool.h"

#include <future>

namespace warpsmith::tool {

struct Candidate {
  rewrite::Variant variant;
  /// What its launcher does with the sample. If it does nothing, the candidate is not compiled.
  std::optional<rewrite::ConcreteLaunch> launch;
  /// Candidates with the same kernel have the same path. One that keeps the user's kernel has none.
  std::filesystem::path cubin;
  runtime::KernelResources resources;
  /// Why it could not be rewritten or compiled.
  std::string failure;
  double secondsToBuild = 0;
};

/// The name of the kernel in a Candidate's cubin.
inline constexpr const char *kCandidateName = "candidate";

/// The rewrites that were applied, with their parameters, as in "coarsen 4x2, vectorize".
std::string describe(const rewrite::Variant &variant);
/// What was asked for and what came of it, for logs and for lists of failures.
std::string describe(const Candidate &candidate);

/// A candidate on its way. Dropping the order cancels it, unless work on it has begun.
class Order {
public:
  explicit Order(std::shared_ptr<std::packaged_task<Candidate()>> task)
      : task_(std::move(task)), result_(task_->get_future()) {}

  bool ready() const { return result_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  /// Waits for it. Only once.
  Candidate take() { return result_.get(); }

private:
  std::shared_ptr<std::packaged_task<Candidate()>> task_;
  std::future<Candidate> result_;
};

class Builder {
public:
  /// `nvcc` is given if that will build the winners. Throws Error if the toolkit has no NVRTC.
  Builder(WorkPool &pool, const std::filesystem::path &toolkit, std::string architecture,
          std::vector<std::string> nvrtcOptions, std::optional<Command> nvcc);

  Order order(const ir::Kernel &kernel, const ir::Sample &sample, const rewrite::Schedule &schedule);
  /// The kernel as it is, with all its parameters. Throws Error if it does not compile.
  std::filesystem::path compilePlain(const ir::Kernel &kernel);
  /// Compiles what is likely to be ordered later, while cores are idle.
  void anticipate(const ir::Kernel &kernel, const ir::Sample &sample, const std::vector<rewrite::Schedule> &schedules);

private:
  struct Shared;
  WorkPool &pool_;
  std::shared_ptr<Shared> shared_;
};

} // namespace warpsmith::tool
