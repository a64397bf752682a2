#include "harness/verdict/symptom.h"

#include <algorithm>
#include <regex>

#include "harness/base/text.h"

namespace crosswire {
namespace {

std::string without_what_varies(const std::string& message) {
  constexpr size_t kLongest = 200;
  static const std::regex kVarying(R"((/[^\s/'"]+){2,}|\b0x[0-9a-f]+|\b\d[\d.]*(e[-+]?\d+)?)");
  return std::regex_replace(first_line(message).substr(0, kLongest), kVarying, "_");
}

std::string fact_of(const Finding& finding, const char* name) {
  const auto found = finding.facts.find(name);
  return found != finding.facts.end() && found->is_string() ? found->get<std::string>() : "";
}

std::string cause_of(const Finding& finding) {
  std::string cause = finding.kind;
  if (!finding.layer().empty()) cause += " in " + finding.layer();
  if (const std::string use = fact_of(finding, "use"); !use.empty()) cause += " (" + use + ')';
  if (const std::string op = fact_of(finding, "operator"); !op.empty() && finding.layer().empty()) {
    cause += " in " + op;
  }
  return cause;
}

// The lines at which each error finding shows.
std::map<std::string, std::set<std::string>> places_of(const Findings& findings) {
  std::map<std::string, std::set<std::string>> places;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::kError) continue;
    std::string identity = cause_of(finding);
    for (const char* name : {"cache", "function", "kernel", "attribute", "error"}) {
      identity += '\n' + without_what_varies(fact_of(finding, name));
    }
    places[identity].insert(finding.location);
  }
  return places;
}

// Releases reword the error of an operator that mixes devices, and its finding stands for it.
std::string error_identity(const std::string& error, const Findings& findings) {
  const bool has_finding = std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.severity == Severity::kError && finding.facts.contains("argument");
  });
  const size_t type = error.find("RuntimeError: ");
  const bool is_reworded = has_finding && type != error.npos && contains(error, "device");
  return without_what_varies(is_reworded ? error.substr(0, type) + "mixed devices" : error);
}

}  // namespace

Symptom symptom_of(const Decision& decision, const Findings& findings) {
  const auto first = std::ranges::find(findings, Severity::kError, &Finding::severity);
  const std::string error = own_error(decision, findings);
  return {first == findings.end() ? "" : cause_of(*first),
          without_what_varies(error.empty() ? decision.message : error), decision.location};
}

bool is_same_failure(const Symptom& one, const Symptom& other) {
  if (!one.location.empty() && !other.location.empty() && one.location != other.location) {
    return false;
  }
  return one.cause.empty() || other.cause.empty() ? one.error == other.error
                                                  : one.cause == other.cause;
}

std::string own_error(const Decision& decision, const Findings& findings) {
  const std::string line = first_line(decision.message);
  if (std::ranges::count(findings, line, &Finding::message) == 0) return decision.message;
  return decision.message.substr(std::min(decision.message.size(), line.size() + 1));
}

bool is_covered_by(const Decision& now, const Findings& findings_now, const Decision& then,
                   const Findings& findings_then) {
  if (now.verdict != then.verdict) return false;
  if (now.verdict == Verdict::kPass) return true;
  auto recorded = places_of(findings_then);
  for (const auto& [identity, places] : places_of(findings_now)) {
    if (places.size() > recorded[identity].size()) return false;
  }
  const auto errors_of = [](const Decision& decision, const Findings& findings, bool listed) {
    std::set<std::string> errors;
    for (const std::string& error :
         listed ? decision.failures : std::vector{own_error(decision, findings)}) {
      if (!error.empty()) errors.insert(error_identity(error, findings));
    }
    return errors;
  };
  // A report need not list its failures, and then has only the first.
  const bool listed = !then.failures.empty();
  return (listed || now.failures.size() <= 1) &&
         std::ranges::includes(errors_of(then, findings_then, listed),
                               errors_of(now, findings_now, listed));
}

}  // namespace crosswire
