#include "harness/diagnose/diagnose.h"

#include <algorithm>

#include "harness/diagnose/shift.h"

namespace crosswire {

// NOLINTBEGIN(readability-redundant-declaration): a unity build has seen some of them.
Findings find_cache_collisions(const Trace& trace);
Findings find_missing_guards(const Trace& trace);
Findings find_replica_aliases(const Trace& trace);
Findings find_cross_device_operators(const Trace& trace);
Findings find_foreign_launches(const Trace& trace);
Findings find_shared_devices(const Trace& trace);
Findings find_collective_mismatches(const Trace& trace);
Findings find_stray_memory(const Trace& trace);
Findings find_races(const Trace& trace);
Findings find_escapes_from_capture(const Trace& trace);
Findings find_failed_processes(const Trace& trace);
Findings find_failed_guards(const Trace& trace);
Findings find_stray_contexts(const Trace& trace);
Findings find_ignored_visible_devices(const Trace& trace);
// NOLINTEND(readability-redundant-declaration)

std::span<const FindingKind> finding_kinds() {
  static const std::vector<FindingKind> kinds = {
      {kCacheKeyCollision, find_cache_collisions, {"graphs"}},
      {kCacheKeyCollision, find_kept_tensors, {"dispatcher"}},
      {"guard-missing", find_missing_guards, {"graphs"}},
      {"replica-aliases-original", find_replica_aliases, {"replicas"}},
      {"cross-device-op", find_cross_device_operators, {"dispatcher"}},
      {"foreign-launch", find_foreign_launches, {"launches"}},
      {"ranks-share-device", find_shared_devices, {"ranks"}},
      {"collective-mismatch", find_collective_mismatches, {"ranks"}},
      {"stray-memory", find_stray_memory, {"ranks", "dispatcher"}},
      {"stray-memory", find_memory_left_behind, {"ranks", "dispatcher"}},
      {"capture-escaped", find_escapes_from_capture, {"streams", "dispatcher"}},
      {"stream-race", find_races, {"streams"}},
      {"process-failed", find_failed_processes, {"processes"}},
      {"guard-failed", find_failed_guards, {"guards"}},
      {"stray-context", find_stray_contexts, {"launches"}},
      {"visible-devices-ignored", find_ignored_visible_devices, {"activity"}}};
  return kinds;
}

Findings diagnose(const Trace& trace, size_t since) {
  const size_t gap = trace.first_gap();
  Findings findings;
  std::map<std::string, size_t> positions;
  for (const FindingKind& kind : finding_kinds()) {
    for (Finding& finding : kind.find(trace)) {
      const bool is_error = finding.severity == Severity::kError;
      const events::Envelope shown_by = finding.shown_by;
      // A note may only mean that the gap cut the program short.
      const bool is_in_doubt = gap != kAtTheEnd && (!is_error || shown_by.sequence > gap);
      if (shown_by.sequence < since || is_in_doubt) continue;
      finding.kind = kind.name;
      const std::string identity =
          (is_error ? "error" : "note") + finding.message + finding.location +
          finding.facts.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      const auto [position, is_new] = positions.try_emplace(identity, findings.size());
      if (shown_by.rank && finding.ranks.empty()) finding.ranks.insert(*shown_by.rank);
      if (is_new) {
        findings.push_back(std::move(finding));
      } else {
        findings[position->second].ranks.merge(finding.ranks);
      }
    }
  }
  keep_what_libraries_did(trace, findings);
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
  return findings;
}

bool is_blind_to(const BlindProbes& blind, std::string_view kind, const std::string& layer) {
  const auto kinds = finding_kinds();
  const auto found = std::ranges::find(kinds, kind, &FindingKind::name);
  const auto is_blind = [&](std::string_view probe) { return blind.contains(std::string(probe)); };
  return is_blind(layer) || (found != kinds.end() && std::ranges::any_of(found->probes, is_blind));
}

}  // namespace crosswire
