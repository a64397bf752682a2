#include "harness/run/symptom.h"

#include <algorithm>
#include <regex>

namespace crosswire {

Symptom symptom_of(const Findings& findings, const std::string& message,
                   const std::string& location) {
  constexpr size_t kLongest = 200;
  static const std::regex kVarying(R"((/[^\s/'"]+){2,}|\b0x[0-9a-f]+|\b\d[\d.]*(e[-+]?\d+)?)");
  const std::string line = message.substr(0, std::min(message.find('\n'), kLongest));
  Symptom symptom{"", std::regex_replace(line, kVarying, "_"), location};
  const auto first = std::ranges::find(findings, Severity::kError, &Finding::severity);
  if (first == findings.end()) return symptom;
  symptom.cause = first->kind;
  if (!first->layer().empty()) symptom.cause += " in " + first->layer();
  if (first->facts.contains("use")) symptom.cause += " (" + first->facts.value("use", "") + ')';
  if (first->kind == kCrossDeviceOp) symptom.cause += " in " + first->facts.value("operator", "");
  return symptom;
}

bool is_same_failure(const Symptom& one, const Symptom& other) {
  if (!one.location.empty() && !other.location.empty() && one.location != other.location) {
    return false;
  }
  return one.cause.empty() || other.cause.empty() ? one.error == other.error
                                                  : one.cause == other.cause;
}

}  // namespace crosswire
