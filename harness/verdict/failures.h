// What went wrong in a program by its own account, leaving findings aside.
#pragma once

#include "harness/verdict/verdict.h"

namespace crosswire {

struct Failure {
  enum class Kind : std::uint8_t {
    kFailed,
    kStopped,  // It crashed or hung.
    kBroken,   // The script or the machine is at fault, not the code under test.
    kSkipped,
  };

  Kind kind = Kind::kFailed;
  std::string message = {};
  std::string location = {};
  size_t sequence = kAtTheEnd;
  std::string test = {};
};

// The earliest first, which is the cause. A parent's failure gives way to its child's, where it
// only passes that on.
std::vector<Failure> failures_in(const Trace& trace, const Policy& policy);

}  // namespace crosswire
