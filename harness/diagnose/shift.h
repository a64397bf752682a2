// A shifted run repeats a test or a script on device 1, after a control run on device 0 has passed.
#pragma once

#include "harness/diagnose/diagnose.h"

namespace crosswire {

struct ShiftedRun {
  size_t first;  // Of its events.
  size_t last;
  std::vector<std::string> tests;  // Globs for the test's own files.
  std::string obstacle = {};       // Why the test did not move, so that nothing can be blamed.
  std::string error = {};          // The first exception that ended it, and its line.

  bool holds(size_t sequence) const { return sequence >= first && sequence <= last; }
  bool is_tests(const std::string& location) const;
};

std::vector<ShiftedRun> shifted_runs(const Trace& trace);

Findings find_memory_left_behind(const Trace& trace);
Findings find_kept_tensors(const Trace& trace);

// Takes out a shifted run's findings that the test itself may have caused.
void keep_what_libraries_did(const Trace& trace, Findings& findings);

}  // namespace crosswire
