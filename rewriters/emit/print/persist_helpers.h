// The helpers by which `persist` plans its launches, and by which a resident kernel makes steps.
#pragma once

#include "rewriters/emit/print/helpers.h"

namespace warpsmith::rewrite {

inline constexpr const char *kButterflyPass = "butterfly_pass", *kRecurrencePass = "recurrence_pass",
                            *kResidentSteps = "resident_steps";

const std::vector<Helper> &persistHelpers();

} // namespace warpsmith::rewrite
