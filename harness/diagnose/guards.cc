#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

// Some releases quote L['x'] as it is, and others as plain x.
bool reason_names(const std::string& reason, const std::string& source) {
  if (contains(reason, "'" + source + "'")) return true;
  const size_t end = source.find("']");
  if (!source.starts_with("L['") || end == source.npos) return false;
  return contains(reason, "'" + source.substr(3, end - 3) + source.substr(end + 2) + "'");
}

std::vector<std::string> guards_of(const Events& events, const std::string& compile) {
  for (const Event* installed : events_named(events, "guards-installed")) {
    if (text_of(*installed, "compile") == compile) return strings_of(*installed, "guards");
  }
  return {};
}

// The kinds alone, except for tensors: the sources of the rest are Dynamo's own bookkeeping.
std::string brief(const std::vector<std::string>& guards) {
  constexpr size_t kShown = 6;
  std::vector<std::string> names;
  for (const std::string& guard : guards) {
    const bool tensor = guard.starts_with("TENSOR_MATCH");
    const std::string name = tensor ? guard : guard.substr(0, guard.find(' '));
    if (std::ranges::find(names, name) == names.end()) {
      names.insert(tensor ? names.begin() : names.end(), name);
    }
  }
  if (names.size() > kShown) {
    names.resize(kShown);
    names.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

Findings find_failed_guards(const Events& events) {
  Findings findings;
  for (const Event* failure : events_named(events, "guard-failed")) {
    const std::string reason = text_of(*failure, "reason");
    if (!contains(reason, "device index")) continue;
    for (const Event& tensor : field_of(*failure, "moved")) {
      const std::string source = text_of(tensor, "source");
      if (!reason_names(reason, source)) continue;
      const std::string expected = text_of(tensor, "expected");
      const std::string actual = text_of(tensor, "actual");
      findings.push_back(
          {kGuardFailed,
           Severity::kNote,
           fmt::format("guard TENSOR_MATCH on {} failed on the device index: expected {}, got {}",
                       source, expected, actual),
           {},
           {{"guard", "TENSOR_MATCH"},
            {"source", source},
            {"expected", expected},
            {"actual", actual},
            {"function", text_of(*failure, "function")},
            {"location", text_of(*failure, "location")}}});
    }
  }
  return findings;
}

Findings find_missing_guards(const Events& events) {
  Findings findings;
  for (const Event* output : events_named(events, "output-misplaced")) {
    const std::string traced = text_of(*output, "traced_device");
    const std::string expected = text_of(*output, "expected");
    const std::string actual = text_of(*output, "actual");
    // If the device has not changed since tracing, no guard could have helped.
    if (expected == traced) continue;

    const std::string origin = text_of(*output, "origin");
    const std::string function = text_of(*output, "function");
    const std::string at = text_of(*output, "origin_location");
    const bool follows_current = text_of(*output, "follows") == "current";
    const std::string absent =
        follows_current ? "the current device index" : "the device index of " + origin;
    const std::vector<std::string> passed = guards_of(events, text_of(*output, "compile"));
    Finding finding{kGuardMissing,
                    Severity::kError,
                    fmt::format("missing guard in {}(): {}", function, absent),
                    {},
                    {{"function", function},
                     {"absent", absent},
                     {"source", origin},
                     {"expected", expected},
                     {"actual", actual},
                     {"traced_on", traced},
                     {"guards_passed", passed},
                     {"location", at.empty() ? text_of(*output, "location") : at}}};
    if (follows_current) {
      finding.details.push_back(fmt::format("{}() uses \"cuda\" with no index{}", origin,
                                            at.empty() ? "" : ", at " + at));
    }
    finding.details.push_back(
        fmt::format("traced with {0} {1}, reused with {0} {2}; the result is on {3}",
                    follows_current ? "current device" : origin + " on", traced, expected, actual));
    if (!passed.empty()) {
      finding.details.push_back(
          fmt::format("all {} guards passed: {}", passed.size(), brief(passed)));
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace crosswire
