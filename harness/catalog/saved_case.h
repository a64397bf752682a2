// Turns a script that was checked into a case.
#pragma once

#include <string>
#include <string_view>

#include "harness/catalog/case.h"

namespace crosswire {

// Where the case with this id goes, below a case folder. Throws UsageError.
std::filesystem::path file_for_id(const std::string& id);

// The script under a header that has `as_check`, the summary, arguments, variables, devices,
// allowed kernels and known failures of `additions`, and all that its own header had.
std::string with_case_header(std::string_view script, const Header& additions);

}  // namespace crosswire
