// What `run` and `check` share in showing results.
#pragma once

#include "harness/cli/options.h"
#include "harness/report/console.h"

namespace crosswire {

ConsoleStyle console_style(const Environment& environment);

// Output that nobody reads any more must not cost the run its JSON report.
void show(const std::string& text);

// The options that shape a result, for a command that reruns it. Each starts with a space.
std::string repeated_options(const Options& options, const Environment& environment);

}  // namespace crosswire
