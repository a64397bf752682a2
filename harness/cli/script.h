// A user's script, named on the command line.
#pragma once

#include "harness/cli/options.h"

namespace crosswire {

// `options.command` as a case that expects nothing. Throws UsageError.
Case script_as_case(const Options& options);

std::string rerun_check(const Options& options, const Environment& environment);

}  // namespace crosswire
