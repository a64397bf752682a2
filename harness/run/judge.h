// An outcome and a header's expectations in, a verdict out.
#pragma once

#include <optional>

#include "harness/catalog/case.h"
#include "harness/env/environment.h"
#include "harness/run/outcome.h"
#include "harness/run/result.h"

namespace crosswire {

// The result of a case that must not be executed here, if it is one.
std::optional<Result> refuse_to_run(const Case& subject, const Environment& environment);

// The same, if something that the case needs could not be built.
std::optional<Result> refuse_unbuilt(const Case& subject, const Environment& environment);

Result judge(const Case& subject, const Python& python, const Outcome& outcome);

// The result for a fault, if the clean run already rules out a proof.
std::optional<Result> refuse_fault(const Fault& fault, const Python& python, const Result& clean);

Result judge_fault(const Case& subject, const Fault& fault, const Outcome& faulted);

}  // namespace crosswire
