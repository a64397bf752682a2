// What happened on each build, and which of the failures are the same one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/bisect/search.h"
#include "harness/report/json_report.h"
#include "harness/verdict/symptom.h"

namespace crosswire::bisect {

struct Step {
  Json report;  // With a result for each repeat.
  Evidence evidence;
};

struct Behaviour {
  Point::State state = Point::State::kUntried;
  Symptom symptom = {};
  bool has_signature = false;
  std::string detail = {};  // The error, or why it was not judged.
};

// One failure among the repeats is enough. A crash or a timeout is a failure only if it has the
// user's `signature`, which is a part of the error or of a finding.
Behaviour behaviour_in(const Step& step, const std::string& signature);

// The followed failure is the one with the signature, or else the oldest end's, the newest end's,
// or the oldest.
Points points_for(const std::vector<Behaviour>& behaviours, bool by_signature);

// Such as "fails in another way: ...".
std::string describe(const Point& point, const Behaviour& behaviour);

}  // namespace crosswire::bisect
