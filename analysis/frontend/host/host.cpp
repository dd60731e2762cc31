#include "analysis/frontend/host/host.h"

#include "analysis/frontend/host/copy_loops.h"
#include "analysis/frontend/host/host_buffers.h"
#include "analysis/frontend/host/sequences.h"
#include "analysis/frontend/host/step_loops.h"

namespace warpsmith::frontend {

HostProgram readHostProgram(const clang::ASTContext &context, const UserCode &code, const SiteTable &sites,
                            const SourceFile &source, const Places &places, const std::vector<Span> &skipped) {
  const host::Index index(context, code, sites, source, places, skipped);
  HostProgram program{.hostBuffers = host::findHostBuffers(index), .copyLoops = host::findCopyLoops(index)};
  host::findSequences(index, program);
  host::findStepLoops(index, program);
  return program;
}

} // namespace warpsmith::frontend
