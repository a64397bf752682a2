// A table of cases by builds.
#pragma once

#include <string>
#include <vector>

#include "harness/report/builds.h"

namespace crosswire {

// Fit to be kept and shared: with paths relative to `folders`, and less what only a failure needs.
Json as_column(Json report, const std::vector<std::string>& folders);

// Its results replace those of the same cases in a column of that name. Throws UsageError if that
// column has others, and they were measured in another setting.
void add_column(BuildReport column, std::vector<BuildReport>& columns);

// The first row has the builds, and each other one a case and its verdicts.
std::vector<std::vector<std::string>> matrix_rows(const Json& report);

// For the console.
std::string format_matrix(const Json& report);

}  // namespace crosswire
