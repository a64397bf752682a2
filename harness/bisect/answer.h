// Explains a bisection that has ended.
#pragma once

#include <string>
#include <vector>

#include "harness/bisect/journal.h"

namespace crosswire::bisect {

struct Bisection {
  std::string subject;
  std::string command;  // That repeats it.
  std::string signature;
  std::vector<std::string> builds;  // The oldest first.
  Steps steps;

  std::vector<Behaviour> behaviours() const;
  Points points() const { return points_for(behaviours(), !signature.empty()); }
};

// The JSON report, with its "bisect".
Json report_of(const Bisection& bisection);

// For the console, from that "bisect".
std::string format_answer(const Json& answer);

}  // namespace crosswire::bisect
