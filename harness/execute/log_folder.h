// Where a program's processes write what they observe.
#pragma once

#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/trace/log.h"

namespace crosswire {

class LogFolder {
 public:
  explicit LogFolder(fs::path folder) : folder_(std::move(folder)) {}

  // What makes a program write here. GoogleTest, which has no probe, leaves its own report.
  Variables variables(bool with_googletest) const;

  bool is_past_limit() const;

  // With GoogleTest's results among them, as events of `main_pid`. Throws Unusable or LogError.
  Events read(int main_pid) const;

 private:
  fs::path folder_;
};

}  // namespace crosswire
