// Between a variant and its entry in a plan.
#pragma once

#include "analysis/frontend/source_file.h"
#include "rewriters/emit/edit/edit_source.h"
#include "rewriters/pipeline/variant.h"
#include "tool/plan/plan.h"

namespace warpsmith::tool {

PlannedLaunch planOf(const ir::Kernel &kernel, const ir::Sample &sample);
ir::Sample sampleOf(const PlannedLaunch &launch, const ir::Kernel &kernel);

/// A sequence, and the position in it where a chain starts.
using ChainPlace = std::pair<const frontend::LaunchSequence *, size_t>;
/// Each place where kernels of these names are launched one after another, in the order of the source. With
/// `inLoop`, each loop of steps that launches the one kernel.
std::vector<ChainPlace> placesOf(const std::vector<std::string> &names, bool inLoop,
                                 const frontend::SourceFile &source);

/// `sample` is the launch that the variant was made for.
PlannedVariant planOf(const rewrite::Variant &variant, const ir::Kernel &kernel, const ir::Sample &sample,
                      const std::optional<Times> &times);

/// The kernel must have the key that the plan was made for.
rewrite::Variant variantOf(const PlannedVariant &planned, const ir::Kernel &kernel);

/// What PlannedVariant::code holds.
std::string codeDigestOf(const rewrite::Variant &variant);

/// Tells the edit what one of its variants saved on the launch that it was made for.
void noteSaving(rewrite::KernelEdit &edit, const ir::Sample &sample, const std::optional<Times> &times);

/// The comment above a variant in the output.
std::string headlineOf(const std::string &kernelName, const rewrite::Variant &variant,
                       const std::optional<Times> &times, const std::string &device);

} // namespace warpsmith::tool
