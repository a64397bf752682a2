// Turns a script that was checked into a case.
#pragma once

#include <string>
#include <string_view>

#include "harness/catalog/case.h"

namespace crosswire {

// Where the case with this id goes, below a case folder. Throws UsageError.
std::filesystem::path file_for_id(const std::string& id);

// An open range, from the release that `torch_version` is or leads to.
KnownFailure known_from(const std::string& torch_version, Signature signature);

// The script under a header that has the `as_check`, summary, arguments, variables, devices,
// allowed kernels and known failures of `additions`, and all that its own header had.
std::string with_case_header(std::string_view script, const Header& additions);

}  // namespace crosswire
