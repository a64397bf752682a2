#pragma once

#include <string>
#include <vector>

#include "fixtures/worker/protocol.h"
#include "harness/diagnose/events.h"

namespace crosswire {

// All that was observed of one execution of a script.
struct Attempt {
  std::string script;
  bool as_check = false;
  int pid = 0;
  double timeout_seconds = 0;
  double seconds = 0;
  Ending ending;
  Events events;
  std::vector<std::string> gaps;  // What the provider was asked for and lacks.
  std::string mishap;             // Why the harness could not run it or read its events.
};

}  // namespace crosswire
