// What `bisect` runs on each build.
#pragma once

#include "harness/bisect/step.h"
#include "harness/cli/options.h"

namespace crosswire {

struct BisectSubject {
  Case subject;  // With no known failures: only what happens counts.
  bool is_script = false;
};

// From `options.command`: a case's id, or a script and its arguments. Throws UsageError.
BisectSubject bisect_subject(const Options& options);

// Runs it, with no rerun to confirm a finding.
bisect::Step observe(const BisectSubject& chosen, const Environment& environment,
                     const Options& options);

}  // namespace crosswire
