// A hit across devices is no fault in itself. It is blamed only for a result that is on the
// writer's device when it should be on the reader's.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

// A hit under another current device than the entry's write had.
struct CrossHit {
  const Event* hit;
  std::string writer;
  const Event* write;
};

std::vector<CrossHit> cross_hits(const Events& events) {
  std::map<std::string, std::vector<const Event*>> writes;
  std::vector<CrossHit> hits;
  for (const Event& event : events) {
    const std::string name = text_of(event, "event");
    const std::string entry = text_of(event, "layer") + ' ' + text_of(event, "key");
    if (name == "cache-write") writes[entry].push_back(&event);
    if (name != "cache-hit") continue;
    // A hit that has a result of its own is suspect only if that is not where it was asked for.
    const std::string result = text_of(event, "result");
    for (const Event* write : writes[entry]) {
      const std::string writer = text_of(*write, "current");
      if (writer != text_of(event, "current") && (result.empty() || result == writer)) {
        hits.push_back({&event, writer, write});
      }
    }
  }
  return hits;
}

// The earliest layer of that compilation to have handed over `device`'s entry.
const CrossHit* first_wrong(const std::vector<CrossHit>& hits, const std::string& compile,
                            const std::string& device) {
  for (const std::string_view layer : kCacheLayers) {
    for (const CrossHit& cross : hits) {
      if (text_of(*cross.hit, "layer") == layer && text_of(*cross.hit, "compile") == compile &&
          cross.writer == device) {
        return &cross;
      }
    }
  }
  return nullptr;
}

std::string index_of(const std::string& device) { return device.substr(device.find(':') + 1); }

nlohmann::ordered_json key_parts(const CrossHit& cross) {
  auto parts = nlohmann::ordered_json::array();
  const Event& written = field_of(*cross.write, "parts");
  for (const auto& part : field_of(*cross.hit, "parts").items()) {
    parts.push_back({{"name", part.key()},
                     {"written", text_of(written, part.key().c_str())},
                     {"hit", part.value()}});
  }
  return parts;
}

Finding collision(const CrossHit& cross, const std::string& location) {
  const Event& hit = *cross.hit;
  const std::string key = text_of(hit, "key");
  const std::string reader = text_of(hit, "current");
  const Event& components = field_of(hit, "components");
  // One key under two current devices: no component of it can hold the index.
  const std::string absent = "the current device index";
  Finding finding{
      kCacheKeyCollision,
      Severity::kError,
      fmt::format("cache key collision in {}, key {}", text_of(hit, "layer"), key.substr(0, 12)),
      {fmt::format("written with current device {}, hit with current device {}",
                   index_of(cross.writer), index_of(reader)),
       fmt::format("none of its {}components changed; absent: {}",
                   components.is_number() ? components.dump() + ' ' : "", absent)},
      {{"layer", text_of(hit, "layer")},
       {"key", key},
       {"expected", reader},
       {"actual", cross.writer},
       {"written_on", cross.writer},
       {"hit_on", reader},
       {"components", components},
       {"key_parts", key_parts(cross)},
       {"absent", absent},
       {"location", location},
       {"confirmed", nullptr}}};
  if (const std::string op = text_of(hit, "operator"); !op.empty()) {
    finding.facts["operator"] = op;
    finding.details.insert(finding.details.begin(),
                           fmt::format("the entry for {} on \"cuda\"", op));
  }
  return finding;
}

// A cache of copies on other devices did not notice that their source had changed.
Finding stale_copy(const Event& stale) {
  const std::string key = text_of(stale, "key");
  const std::string absent = "the tensor's version";
  return {kCacheKeyCollision,
          Severity::kError,
          fmt::format("cache key collision in {}, key {}", text_of(stale, "layer"), key),
          {fmt::format("the cached copy on {} no longer equals {} on {}",
                       text_of(stale, "copy_device"), key, text_of(stale, "source_device")),
           "the key did not change with the tensor; absent: " + absent},
          {{"layer", text_of(stale, "layer")},
           {"key", key},
           {"expected", text_of(stale, "source_device")},
           {"actual", text_of(stale, "copy_device")},
           {"absent", absent},
           {"location", text_of(stale, "location")},
           {"confirmed", nullptr}}};
}

}  // namespace

Findings find_cache_collisions(const Events& events) {
  const std::vector<CrossHit> hits = cross_hits(events);
  Findings findings;
  // A compiled graph's output is not on the device that was current when it was compiled.
  for (const Event* output : events_named(events, "output-misplaced")) {
    if (text_of(*output, "follows") != "current") continue;
    if (const CrossHit* cross =
            first_wrong(hits, text_of(*output, "compile"), text_of(*output, "actual"))) {
      const std::string origin = text_of(*output, "origin_location");
      findings.push_back(collision(*cross, origin.empty() ? text_of(*output, "location") : origin));
    }
  }
  // Tracing failed on a fake tensor that the cache put on the wrong device.
  for (const Event* failure : events_named(events, "operator-failed")) {
    const std::string compile = text_of(*failure, "compile");
    if (compile.empty() || field_of(*failure, "traced") != true) continue;
    for (const Event& argument : field_of(*failure, "arguments")) {
      if (const CrossHit* cross = first_wrong(hits, compile, text_of(argument, "device"))) {
        findings.push_back(collision(*cross, text_of(*cross->hit, "location")));
      }
    }
  }
  // Outside a compilation, the fake tensor is itself the result that the script gets.
  for (const CrossHit& cross : hits) {
    if (text_of(*cross.hit, "compile").empty() && !text_of(*cross.hit, "result").empty()) {
      findings.push_back(collision(cross, text_of(*cross.hit, "location")));
    }
  }
  for (const Event* stale : events_named(events, "cache-stale"))
    findings.push_back(stale_copy(*stale));
  return findings;
}

}  // namespace crosswire
