// Reads the host code: sequences of launches, who can see each buffer, and loops of copies.
#pragma once

#include "analysis/frontend/launch_sites.h"
#include "analysis/frontend/translation_unit.h"

namespace warpsmith::frontend {

/// `source` has its kernels and their sites already. `skipped` is what conditional directives leave out of its text.
HostProgram readHostProgram(const TranslationUnit &unit, const UserCode &code, const SiteTable &sites,
                            const SourceFile &source, const Places &places, const std::vector<Span> &skipped);

} // namespace warpsmith::frontend
