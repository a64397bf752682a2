// A hit in other circumstances than the entry's write had is no fault in itself. It is blamed only
// where it did harm, as when a result is on the writer's device and should be on the reader's.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

using events::CacheUsed;

struct CrossHit {
  Entry<CacheUsed> hit;
  Entry<CacheUsed> write;
  // The circumstances that differ. The key is the same, so none of its components can hold them.
  std::vector<std::string> absent = {};
  std::vector<std::string> written = {};
  std::vector<std::string> read = {};

  bool was_written_on(const events::Device& device) const {
    return std::ranges::count(written, device.str()) > 0;
  }
};

CrossHit compare_with(const Entry<CacheUsed>& hit, const Entry<CacheUsed>& write) {
  CrossHit cross{hit, write};
  for (const auto& [name, now] : hit->circumstances) {
    const auto before = write->circumstances.find(name);
    if (before == write->circumstances.end() || before->second == now) continue;
    cross.absent.push_back(name);
    cross.written.push_back(before->second);
    cross.read.push_back(now);
  }
  return cross;
}

std::vector<CrossHit> cross_hits(const Trace& trace) {
  std::map<std::string, std::vector<Entry<CacheUsed>>> writes;
  std::vector<CrossHit> hits;
  for (const auto& use : trace.all<CacheUsed>()) {
    // A graph cache is on disk for every process, and keeps several entries under one key.
    const bool is_on_disk = use->parts.has_value();
    auto& entries =
        writes[fmt::format("{} {} {}", use->layer, use->key, is_on_disk ? 0 : use.process())];
    if (!use->hit) {
      std::erase_if(entries, [&](const auto& old) {
        return is_on_disk ? old->circumstances == use->circumstances : old->result == use->result;
      });
      entries.push_back(use);
      continue;
    }
    for (const auto& write : entries) {
      CrossHit cross = compare_with(use, write);
      if (!cross.absent.empty() && write->result == use->result) hits.push_back(std::move(cross));
    }
  }
  return hits;
}

// The earliest layer of that compilation to have handed over `device`'s entry.
const CrossHit* first_wrong(const std::vector<CrossHit>& hits, const std::string& compile,
                            const events::Device& device) {
  for (const std::string_view layer : kCacheLayers) {
    for (const CrossHit& cross : hits) {
      if (cross.hit->layer == layer && cross.hit->compile == compile &&
          cross.was_written_on(device))
        return &cross;
    }
  }
  return nullptr;
}

nlohmann::ordered_json key_parts(const CrossHit& cross) {
  auto parts = nlohmann::ordered_json::array();
  auto written = cross.write->parts.value_or(std::map<std::string, std::string>());
  for (const auto& [name, value] : cross.hit->parts.value_or(written)) {
    parts.push_back({{"name", name}, {"written", written[name]}, {"hit", value}});
  }
  return parts;
}

Finding collision(const CrossHit& cross, const std::string& location,
                  const events::Envelope& shown_by) {
  const CacheUsed& hit = *cross.hit;
  const auto listed = [](const auto& items) { return fmt::format("{}", fmt::join(items, ", ")); };
  const std::string where =
      hit.cache ? fmt::format("the {}'s {} cache", hit.layer, *hit.cache) : hit.layer;
  const std::string key = hit.key.substr(0, 12);
  const std::string expected = hit.source ? hit.source->str() : cross.read[0];
  const std::string actual = hit.source && hit.result ? hit.result->str() : cross.written[0];
  Finding finding{
      .message = fmt::format("cache key collision in {}, key {}", where, key),
      .details = {fmt::format("written with {}, hit with {}", listed(cross.written),
                              listed(cross.read)),
                  fmt::format("{}; absent: {}",
                              hit.components > 1 ? fmt::format("none of its {} components changed",
                                                               *hit.components)
                                                 : "the key did not change",
                              listed(cross.absent))},
      .location = location,
      .facts = {{"layer", hit.layer},
                {"key", hit.key},
                {"expected", expected},
                {"actual", actual},
                {"written_on", cross.written[0]},
                {"hit_on", cross.read[0]},
                {"components", hit.components ? nlohmann::ordered_json(*hit.components) : nullptr},
                {"key_parts", key_parts(cross)},
                {"absent", listed(cross.absent)},
                {"confirmed", nullptr}},
      .steps = {{actual, fmt::format("wrote the entry {} of {}", key, where)},
                {expected, "hit that entry", true}},
      .shown_by = shown_by};
  if (hit.cache) finding.facts["cache"] = *hit.cache;
  if (hit.op) {
    finding.facts["operator"] = *hit.op;
    finding.details.insert(finding.details.begin(), "the entry for " + *hit.op + " on \"cuda\"");
  }
  if (hit.source) {
    finding.details.insert(
        finding.details.begin(),
        fmt::format("the cached copy on {} no longer equals {} on {}", actual, hit.key, expected));
  }
  return finding;
}

}  // namespace

Findings find_cache_collisions(const Trace& trace) {
  const std::vector<CrossHit> hits = cross_hits(trace);
  Findings findings;
  // Where a layer has several caches, one fault shows under many keys.
  std::set<std::pair<std::string, std::vector<std::string>>> blamed;
  const auto blame = [&](const CrossHit* cross, const std::string& location, const auto& event) {
    if (!cross || (cross->hit->cache && !blamed.emplace(*cross->hit->cache, cross->absent).second))
      return;
    findings.push_back(collision(*cross, location, *event.envelope));
  };
  // A compiled graph uses another device than the one that it was compiled for.
  for (const auto& graph : trace.all<events::GraphMisplaced>()) {
    if (graph->actual == graph->traced) continue;
    blame(first_wrong(hits, graph->compile, graph->actual), graph->location, graph);
  }
  // Tracing failed on a fake tensor that the cache put on the wrong device.
  for (const auto& failure : trace.all<events::OperatorFailed>()) {
    if (failure->compile.empty() || !failure->traced) continue;
    for (const events::Argument& argument : failure->arguments) {
      const CrossHit* cross = first_wrong(hits, failure->compile, argument.device);
      blame(cross, cross ? cross->hit->location.value_or("") : "", failure);
    }
  }
  // Outside a compilation, the entry is itself the result that the program gets.
  for (const CrossHit& cross : hits) {
    const CacheUsed& hit = *cross.hit;
    if (hit.compile.empty() && !hit.parts &&
        (!hit.result || hit.source || cross.was_written_on(*hit.result))) {
      blame(&cross, hit.location.value_or(""), cross.hit);
    }
  }
  return findings;
}

}  // namespace crosswire
