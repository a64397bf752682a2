#include "harness/trace/evidence.h"

#include <fmt/format.h>

#include <regex>

namespace crosswire {
namespace {

using NameSet = std::set<std::string>;

// Calls `note` with each name that only one side has, and whether that is the young one.
template <class Note>
void each_difference(const NameSet& old, const NameSet& young, const Note& note) {
  for (const std::string& name : young) {
    if (!old.contains(name)) note(name, true);
  }
  for (const std::string& name : old) {
    if (!young.contains(name)) note(name, false);
  }
}

NameSet caches_of(const Evidence& evidence) {
  NameSet caches;
  for (const auto& [cache, parts] : evidence.keys) caches.insert(cache);
  return caches;
}

}  // namespace

Evidence evidence_in(const Trace& trace) {
  Evidence evidence;
  for (const auto& use : trace.all<events::CacheUsed>()) {
    NameSet& parts = evidence.keys[use->layer];
    if (!use->parts) continue;
    for (const auto& [name, value] : *use->parts) parts.insert(name);
  }
  for (const auto& installed : trace.all<events::GuardsInstalled>()) {
    evidence.guards.insert(installed->guards.begin(), installed->guards.end());
  }
  for (const auto& switches : trace.all<events::Switches>()) {
    for (const auto& [name, value] : switches->values) evidence.switches[name] = value;
  }
  return evidence;
}

Differences compare(const Evidence& old, const Evidence& young) {
  static const std::regex kAboutDevices("device|^TENSOR_MATCH", std::regex::icase);
  static const std::regex kAboutReuse("device|cache|guard|inline");
  Differences found;
  const auto add = [&](const std::string& name, const std::regex& telling, std::string text) {
    (std::regex_search(name.substr(0, 300), telling) ? found.telling : found.others)
        .push_back(std::move(text));
  };
  for (const auto& cache : young.keys) {
    if (!old.keys.contains(cache.first)) continue;
    each_difference(
        old.keys.at(cache.first), cache.second, [&](const std::string& part, bool gained) {
          add(part, kAboutDevices,
              fmt::format("{}'s key {} {}", cache.first, gained ? "gained" : "lost", part));
        });
  }
  each_difference(caches_of(old), caches_of(young), [&](const std::string& cache, bool gained) {
    found.telling.push_back(fmt::format("{} is {} used", cache, gained ? "now" : "no longer"));
  });
  each_difference(old.guards, young.guards, [&](const std::string& guard, bool gained) {
    add(guard, kAboutDevices, fmt::format("a guard {}: {}", gained ? "appeared" : "went", guard));
  });
  for (const auto& [name, value] : young.switches) {
    if (!old.switches.contains(name) || old.switches.at(name) == value) continue;
    add(name, kAboutReuse, fmt::format("{} flipped to {}", name, value ? "True" : "False"));
  }
  return found;
}

}  // namespace crosswire
