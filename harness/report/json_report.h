#pragma once

#include <string>

#include "harness/catalog/case.h"
#include "harness/run/result.h"

namespace crosswire {

using Json = nlohmann::ordered_json;

// The format is described in docs/reports.md. Fields are only ever added.
Json result_json(const Result& result);
Json report_json(const Report& report);
Json cases_json(const std::vector<Case>& cases);

// Bytes that are not UTF-8, which a case may print, become U+FFFD.
std::string serialised(const Json& json, int indent = 2);

}  // namespace crosswire
