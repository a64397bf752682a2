#pragma once

#include "harness/diagnose/events.h"
#include "harness/env/environment.h"

namespace crosswire {

// Gives a `location` to each event that has a native stack and no Python line: the innermost line
// of the program's own C++. That needs line tables, and the files that were running.
void add_source_lines(Events& events, const Environment& environment);

}  // namespace crosswire
