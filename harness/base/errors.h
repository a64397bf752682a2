// The public exit codes, and the errors that end in them.
#pragma once

#include <stdexcept>

namespace crosswire {

inline constexpr int kExitAsExpected = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitNothingJudged = 125;
// For `git bisect run`, which reads 2 as a bad commit.
inline constexpr int kExitAbort = 128;

struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

// Nothing can be judged in this environment.
struct Unusable : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace crosswire
