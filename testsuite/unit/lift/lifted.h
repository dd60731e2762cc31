// Lifts test sources, and writes IR in a terse form that shows every conversion and unit.
#pragma once

#include "analysis/frontend/source_file.h"

namespace warpsmith::test {

/// Parses a file of testsuite/unit/lift/kernels, once.
const frontend::SourceFile &parsedFixture(const std::string &fileName);
frontend::SourceFile parsedText(const std::string &text);

/// Throws if there is no such kernel or it was declined.
const ir::Kernel &liftedKernel(const frontend::SourceFile &file, const std::string &name);

std::string outline(const ir::Expr &expr);
std::string outline(const ir::Block &block);

} // namespace warpsmith::test
