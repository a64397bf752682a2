#include "harness/diagnose/diagnose.h"

#include <algorithm>
#include <set>

namespace crosswire {

Findings diagnose(const Events& events) {
  Findings findings;
  std::set<std::string> seen;
  for (const auto find : {find_cache_collisions, find_missing_guards, find_reference_faults,
                          find_replica_aliases, find_cross_device_operators, find_foreign_launches,
                          find_failed_guards, find_stray_contexts}) {
    for (Finding& finding : find(events)) {
      const char* severity = finding.severity == Severity::kError ? "error" : "note";
      if (seen.insert(severity + finding.message + finding.facts.dump()).second) {
        findings.push_back(std::move(finding));
      }
    }
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  return findings;
}

Findings diagnose_after(Events earlier, const Events& events) {
  static const std::set<std::string> kCauses = {"guards-installed", "cache-write", "cache-hit",
                                                "peer-enabled",     "device-used", "tensor-made"};
  // Outside a compilation, a hit is a symptom of its own.
  std::erase_if(earlier, [](const Event& event) {
    const std::string name = text_of(event, "event");
    return !kCauses.contains(name) || (name == "cache-hit" && text_of(event, "compile").empty());
  });
  earlier.insert(earlier.end(), events.begin(), events.end());
  return diagnose(earlier);
}

UnattachedProbes unattached_probes(const Events& events) {
  UnattachedProbes probes;
  for (const Event* event : events_named(events, "probe-unattached")) {
    probes.emplace(text_of(*event, "probe"), text_of(*event, "reason"));
  }
  return probes;
}

bool is_blind_to(const UnattachedProbes& unattached, std::string_view kind,
                 std::string_view layer) {
  if (kind == kGuardFailed) return unattached.contains("guards");
  if (kind == kForeignLaunch || kind == kStrayContext) return unattached.contains("launches");
  if (kind == kCrossDeviceOp) return unattached.contains("dispatcher");
  if (kind == kReplicaAliasesOriginal) return unattached.contains("replicas");
  return unattached.contains("graphs") || unattached.contains(std::string(layer));
}

}  // namespace crosswire
