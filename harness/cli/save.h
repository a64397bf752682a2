// `check --save`.
#pragma once

#include "harness/cli/options.h"

namespace crosswire {

// The file that the case will be. Throws UsageError, before the script has run, if it cannot be.
std::filesystem::path prepare_to_save(const Case& subject, const Options& options);

// Writes the case, runs it once as `run` would, and says whether it does what the script did.
void save_as_case(const Case& subject, const Result& result, const std::filesystem::path& file,
                  const Options& options, const Environment& environment);

}  // namespace crosswire
