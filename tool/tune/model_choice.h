// Choosing variants with no GPU.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// Gives the job the model's favourite variant for each of its launches, or leaves it alone.
void chooseByModel(Session &session, Job &job);

/// Only fills the job's findings, from every schedule that a search would start with.
void surveyRewrites(const Session &session, Job &job);

} // namespace warpsmith::tool
