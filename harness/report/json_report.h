#pragma once

#include <string>

#include "harness/catalog/case.h"
#include "harness/report/result.h"

namespace crosswire {

using Json = nlohmann::ordered_json;

inline constexpr int kReportSchema = 1;

// The format is described in docs/reports.md. Fields are only ever added.
Json result_json(const Result& result);
Json report_json(const Report& report);
Json cases_json(const std::vector<Case>& cases);

// Bytes that are not UTF-8, which a case may print, become U+FFFD.
std::string serialised(const Json& json, int indent = 2);

// With a line for each build and result, so that a large table stays small and diffs well.
std::string serialised_by_rows(const Json& report);

}  // namespace crosswire
