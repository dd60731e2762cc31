#include "tool/session/contraction.h"

#include "analysis/facts/compile_time.h"
#include "analysis/ir/fingerprint.h"
#include "analysis/ir/walk.h"
#include "analysis/structure/limits.h"
#include "rewriters/contraction/contraction.h"
#include "rewriters/contraction/write_out.h"
#include "rewriters/emit/print/print_cuda.h"
#include "support/files.h"
#include "support/text.h"

#include "analysis/machine/likeness.h"
#include "rewriters/contraction/round_sums.h"
#include <algorithm>
#include <future>
#include <list>
#include <llvm/Support/Parallel.h>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using frontend::KernelSource;
using Pinning = std::variant<ir::Kernel, Reason>;

/// A kernel that waits to be pinned, in the form that is probed.
struct Subject {
  KernelSource *source;
  ir::Kernel plain;
  ir::Kernel form;
  /// For each target.
  std::vector<Pinning> pinnings;
};

ir::Kernel withArgumentsFolded(ir::Kernel kernel) {
  facts::foldConstantArguments(kernel.body);
  return kernel;
}

std::string probeName(size_t number) { return concat("warpsmith_probe_", number); }

class TargetReader {
public:
  TargetReader(const frontend::SourceFile &source, const frontend::Toolchain &toolchain, const frontend::Target &target,
               const DeviceCode *built, fs::path folder)
      : source_(source), toolchain_(toolchain), target_(target), folder_(std::move(folder)),
        building_(std::async(std::launch::async, [this, built] {
          return built ? *built : buildDeviceCode(toolchain_, target_, source_.path, folder_ / "original");
        })) {}

  std::vector<Pinning> pin(const std::vector<Subject *> &subjects) {
    try {
      std::vector<rewrite::Probe> probes;
      std::vector<ir::Kernel> kernels;
      for (const Subject *subject : subjects) {
        kernels.push_back(probes.emplace_back(rewrite::probeOf(subject->form)).kernel);
        kernels.back().name = probeName(kernels.size() - 1);
      }
      const machine::Module module = machine::readPtx(compileUnfused(
          toolchain_, target_, rewrite::printProbes(kernels, source_.macros), folder_ / concat("probe-", ++rounds_)));
      if (!original_) original_.emplace(building_.get(), toolchain_.nvcc);
      std::vector<Pinning> pinnings(subjects.size());
      llvm::parallelFor(0, subjects.size(),
                        [&](size_t i) { pinnings[i] = pinOne(*subjects[i], probes[i], module, probeName(i)); });
      return pinnings;
    } catch (const Error &error) {
      return std::vector<Pinning>(subjects.size(), Reason{error.what()});
    }
  }

private:
  Pinning pinOne(const Subject &subject, const rewrite::Probe &probe, const machine::Module &probes,
                 const std::string &name) {
    const auto compiled = std::ranges::find_if(original_->module, [&](const auto &entry) {
      return frontend::sameKernel(subject.source->symbol, entry.first);
    });
    if (compiled == original_->module.end()) return Reason{"nvcc's PTX has no such kernel"};
    machine::ParameterPlaces places;
    for (const ir::Var &parameter : subject.form.parameters)
      places.emplace_back(parameter->argument, parameter->byteOffset);
    try {
      return rewrite::pinContraction(subject.form,
                                     machine::readFusions(
                                         machine::graphOf(original_->module, compiled->first),
                                         [&]() -> const machine::Assembly & { return original_->assembly(); },
                                         machine::graphOf(probes, name, places), probe.sums));
    } catch (const std::exception &error) {
      return Reason{error.what()};
    }
  }

  const frontend::SourceFile &source_;
  const frontend::Toolchain &toolchain_;
  const frontend::Target &target_;
  fs::path folder_;
  std::shared_future<DeviceCode> building_;
  std::optional<MachineCode> original_;
  int rounds_ = 0;
};

void pinOnEach(std::list<TargetReader> &readers, const std::vector<Subject *> &subjects) {
  std::vector<std::future<std::vector<Pinning>>> results;
  for (TargetReader &reader : readers)
    results.push_back(std::async(std::launch::async, &TargetReader::pin, &reader, subjects));
  for (Subject *subject : subjects) subject->pinnings.clear();
  for (auto &result : results)
    for (size_t i = 0; Pinning &pinning : result.get()) subjects[i++]->pinnings.push_back(std::move(pinning));
}

void conclude(Subject &subject, const std::vector<frontend::Target> &targets) {
  KernelSource &kernel = *subject.source;
  if (const Reason *reason = std::get_if<Reason>(&subject.pinnings.front())) {
    kernel.unpinnable =
        frontend::whyBitsAreLost({reason->text, reason->location.line == 0 ? kernel.location : reason->location});
    return;
  }
  kernel.pinned = std::get<ir::Kernel>(subject.pinnings.front());
  // A running program cannot tell sm_90 from sm_90a, so both have to agree.
  std::set<frontend::TargetNumbers> unlike;
  for (size_t i = 0; i < targets.size(); ++i) {
    const auto *pinned = std::get_if<ir::Kernel>(&subject.pinnings[i]);
    const bool isAlike = pinned && ir::fingerprintOf(*pinned) == ir::fingerprintOf(*kernel.pinned);
    (isAlike ? kernel.fusesAlikeOn : unlike)
        .emplace(frontend::capabilityOf(targets[i].virtualName), frontend::capabilityOf(targets[i].realName));
  }
  std::erase_if(kernel.fusesAlikeOn, [&](const frontend::TargetNumbers &numbers) { return unlike.contains(numbers); });
  if (!kernel.fusesAlikeOn.empty()) return;
  kernel.pinned.reset();
  kernel.unpinnable = Reason{"nvcc fuses its multiply-adds differently for two targets of one GPU", kernel.location};
}

} // namespace

void readMachineCode(frontend::SourceFile &source, const frontend::Toolchain &toolchain, const DeviceCode &original,
                     const fs::path &folder) {
  // A multiprocessor has this many for each thread of the largest block.
  constexpr unsigned kRegistersForAnyBlock = 64;
  for (const runtime::KernelResources &built : original.kernels)
    for (KernelSource &kernel : source.kernels)
      kernel.mayRefuseBlocks |=
          built.registers > kRegistersForAnyBlock && frontend::sameKernel(kernel.symbol, built.name);

  std::list<Subject> subjects;
  std::vector<Subject *> waiting;
  for (KernelSource &kernel : source.kernels) {
    const auto *lifted = std::get_if<ir::Kernel>(&kernel.lifted);
    if (!lifted || kernel.obstacle || kernel.unpinnable || !ir::computesWithFloats(lifted->body)) continue;
    if (toolchain.debugsDevice)
      kernel.unpinnable = Reason{"under -G a program cannot tell how its floats were compiled", kernel.location};
    else if (!toolchain.arithmetic.fusesMultiplyAdd)
      continue;
    else if (const std::optional<Location> open = rewrite::findOpenAssembly(lifted->body))
      kernel.unpinnable = frontend::whyBitsAreLost({"a multiply may be fused with this inline PTX", *open});
    else if (const ir::Kernel plain = withArgumentsFolded(*lifted); rewrite::mayContract(plain))
      waiting.push_back(&subjects.emplace_back(Subject{&kernel, plain, rewrite::withoutUnitFactors(plain)}));
    else
      kernel.pinned = rewrite::roundProducts(plain);
  }
  if (waiting.empty()) return;

  std::list<TargetReader> readers;
  for (const frontend::Target &target : toolchain.targets)
    readers.emplace_back(source, toolchain, target, readers.empty() ? &original : nullptr,
                         folder / concat("target-", readers.size()));
  pinOnEach(readers, waiting);
  // Each form is nearer to what the compiler sees, and further from what the user wrote.
  for (const auto reform : {rewrite::withProductsNamed, rewrite::withLoopsWrittenOut}) {
    std::erase_if(waiting, [](Subject *subject) {
      // Another form has no fewer sums.
      const Reason *failure = std::get_if<Reason>(&subject->pinnings.front());
      return !failure || failure->text == machine::kTooManySums;
    });
    // The compilers and the matching would take many seconds over a form that is too large to be rewritten.
    std::erase_if(waiting, [&](Subject *subject) {
      subject->form = reform(subject->plain);
      return structure::findExcess(subject->form).has_value();
    });
    if (waiting.empty()) break;
    pinOnEach(readers, waiting);
  }
  for (Subject &subject : subjects) conclude(subject, toolchain.targets);
}

void checkFusedCalls(const TrialBuild &output, const std::string &text, const frontend::Toolchain &toolchain) {
  std::vector<std::string> helpers{ir::kFusedSum, ir::kFusedScale};
  std::erase_if(helpers, [&](const std::string &name) { return text.find("::" + name + "(") == std::string::npos; });
  if (helpers.empty()) return;
  for (const frontend::Target &target : toolchain.targets) {
    MachineCode code(output.buildDeviceCode(target), toolchain.nvcc);
    const auto assembly = [&]() -> const machine::Assembly & { return code.assembly(); };
    for (const std::string &helper : helpers) {
      const auto fuses = [&](const machine::Instruction &one) { return one.origin.find(helper) != std::string::npos; };
      for (const auto &[name, function] : code.module)
        if (std::ranges::any_of(function.instructions, fuses) &&
            !machine::areFused(machine::graphOf(code.module, name), assembly, helper))
          throw Error("nvcc rounds a library function's product in the rewritten kernel that it fuses in the original");
    }
  }
}

} // namespace warpsmith::tool
