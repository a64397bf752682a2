#include "harness/bisect/observation.h"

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

Reading read_observation(const Observation& observation, const std::string& signature) {
  const Json& results = observation.report.at("results");
  Reading reading{Point::State::kPassed};
  size_t failures = 0;
  for (const Json& json : results) {
    const Result result = result_from(json);
    const bool has_signature = mentions(result, signature);
    if (result.verdict == Verdict::kFail || has_signature) {
      if (++failures > 1 && (reading.has_signature || !has_signature)) continue;
      reading = {Point::State::kFailed,
                 symptom_of(result.findings, result.message, result.location), has_signature,
                 first_line(result.message)};
    } else if (result.verdict != Verdict::kPass && failures == 0) {
      reading = {Point::State::kUnjudged, {}, false, first_line(result.message)};
    }
  }
  if (failures > 0 && failures < results.size())
    reading.detail += fmt::format(" ({} of {} runs)", failures, results.size());
  return reading;
}

Points points_for(const std::vector<Reading>& readings, bool by_signature) {
  std::vector<size_t> order;
  for (size_t i = 0; i < readings.size(); ++i) {
    if (readings[i].state >= Point::State::kPassed) order.push_back(i);
  }
  if (order.size() > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());

  Points points;
  for (const Reading& reading : readings) points.push_back({reading.state});
  std::vector<Symptom> seen;
  for (const size_t i : order) {
    const Reading& reading = readings[i];
    if (reading.state != Point::State::kFailed || reading.has_signature) continue;
    const auto same = std::ranges::find_if(
        seen, [&](const Symptom& one) { return is_same_failure(one, reading.symptom); });
    points[i].failure = static_cast<int>(same - seen.begin()) + (by_signature ? 1 : 0);
    if (same == seen.end()) seen.push_back(reading.symptom);
  }
  return points;
}

std::string describe(const Point& point, const Reading& reading) {
  if (point.state == Point::State::kUntried) return "not tried";
  if (point.state == Point::State::kPassed) return "passes";
  if (point.state == Point::State::kUnjudged) return "not judged: " + reading.detail;
  constexpr size_t kLongest = 160;
  const std::string& cause = reading.symptom.cause;
  return fmt::format("fails{}: {}{}", point.failure == 0 ? "" : " in another way",
                     shortened(reading.detail, kLongest), cause.empty() ? "" : " [" + cause + ']');
}

}  // namespace crosswire::bisect
