#include "harness/bisect/step.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/report/document.h"

namespace crosswire::bisect {
namespace {

bool mentions(const Result& result, const std::string& signature) {
  if (signature.empty() || result.verdict < Verdict::kFail) return false;
  return contains(result.message, signature) ||
         std::ranges::any_of(result.findings, [&](const Finding& finding) {
           return finding.severity == Severity::kError &&
                  (finding.kind == signature || contains(finding.message, signature));
         });
}

}  // namespace

Behaviour behaviour_in(const Step& step, const std::string& signature) {
  const Json& results = step.report.at("results");
  Behaviour behaviour{Point::State::kPassed};
  size_t failures = 0;
  for (const Json& json : results) {
    const Result result = result_from(json);
    const bool has_signature = mentions(result, signature);
    if (result.verdict == Verdict::kFail || has_signature) {
      if (++failures > 1 && (behaviour.has_signature || !has_signature)) continue;
      const std::string error = own_error(result, result.findings);
      behaviour = {Point::State::kFailed, symptom_of(result, result.findings), has_signature,
                   first_line(error.empty() ? result.message : error)};
    } else if (result.verdict != Verdict::kPass && failures == 0) {
      behaviour = {Point::State::kUnjudged, {}, false, first_line(result.message)};
    }
  }
  if (failures > 0 && failures < results.size())
    behaviour.detail += fmt::format(" ({} of {} runs)", failures, results.size());
  return behaviour;
}

Points points_for(const std::vector<Behaviour>& behaviours, bool by_signature) {
  std::vector<size_t> order;
  for (size_t i = 0; i < behaviours.size(); ++i) {
    if (behaviours[i].state >= Point::State::kPassed) order.push_back(i);
  }
  if (order.size() > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());

  Points points;
  for (const Behaviour& behaviour : behaviours) points.push_back({behaviour.state});
  std::vector<Symptom> seen;
  for (const size_t i : order) {
    const Behaviour& behaviour = behaviours[i];
    if (behaviour.state != Point::State::kFailed || behaviour.has_signature) continue;
    const auto same = std::ranges::find_if(
        seen, [&](const Symptom& one) { return is_same_failure(one, behaviour.symptom); });
    points[i].failure = static_cast<int>(same - seen.begin()) + (by_signature ? 1 : 0);
    if (same == seen.end()) seen.push_back(behaviour.symptom);
  }
  return points;
}

std::string describe(const Point& point, const Behaviour& behaviour) {
  if (point.state == Point::State::kUntried) return "not tried";
  if (point.state == Point::State::kPassed) return "passes";
  if (point.state == Point::State::kUnjudged) return "not judged: " + behaviour.detail;
  constexpr size_t kLongest = 160;
  const std::string& cause = behaviour.symptom.cause;
  return fmt::format("fails{}: {}{}", point.failure == 0 ? "" : " in another way",
                     shortened(behaviour.detail, kLongest),
                     cause.empty() ? "" : " [" + cause + ']');
}

}  // namespace crosswire::bisect
