// Tells one failure from another by what was observed, with no header to go by.
#pragma once

#include "harness/verdict/verdict.h"

namespace crosswire {

struct Symptom {
  std::string cause;     // The first error finding, less its devices and keys. It may be empty.
  std::string error;     // The error's first line, less the numbers and paths that vary.
  std::string location;  // The script's line.

  const std::string& name() const { return cause.empty() ? error : cause; }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symptom, cause, error, location)

Symptom symptom_of(const Decision& decision, const Findings& findings);

// For `bisect`. Releases reword their errors, so causes are compared where both have one.
bool is_same_failure(const Symptom& one, const Symptom& other);

// The program's own error, without the finding that a message starts with.
std::string own_error(const Decision& decision, const Findings& findings);

// For a baseline: whether all that is wrong now was wrong then. Lines are left out, as they move.
bool is_covered_by(const Decision& now, const Findings& findings_now, const Decision& then,
                   const Findings& findings_then);

}  // namespace crosswire
