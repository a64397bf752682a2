#pragma once

#include <cstdint>
#include <string>

#include "harness/diagnose/activity.h"
#include "harness/diagnose/diagnose.h"
#include "harness/diagnose/evidence.h"
#include "harness/run/attempt.h"

namespace crosswire {

// What a script did, before any expectation is applied.
struct Outcome {
  enum class Status : std::uint8_t { kPassed, kFailed, kSkipped, kBroken };

  Status status = Status::kBroken;
  std::string message;
  std::string location;
  std::string output;
  double seconds = 0;
  Findings findings;
  UnattachedProbes unattached;
  Activity activity = {};
  Evidence evidence = {};
};

Outcome interpret(const Attempt& attempt);

}  // namespace crosswire
