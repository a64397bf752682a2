// Builds the reference implementation, in the forms that a run needs.
#pragma once

#include <vector>

#include "harness/catalog/case.h"
#include "harness/env/environment.h"

namespace crosswire {

// The folder that holds the package `crosswire`. Throws BuildFailure.
std::filesystem::path ensure_python_package(const Python& python, const Variables& variables);

// That package if a case depends on it, and one program for each folder of C++ cases.
// What cannot be built is recorded, so that the other cases still run.
void build_for_cases(const std::vector<Case>& cases, Environment& environment);

// Null if the case needs neither.
const Built* part_needed_by(const Case& subject, const Environment& environment);

}  // namespace crosswire
