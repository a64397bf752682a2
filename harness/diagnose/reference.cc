// The reference implementation's guards and caches, reported as PyTorch's are.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

// A trace cannot tell x.device() from a constant that equals it, so a result that stayed behind may
// be just where the function put it. It counts only if its test did not pass.
std::vector<const Event*> harmful_replays(const Events& events) {
  const auto endings = events_named(events, "test-ended");
  auto replays = events_named(events, "replay-misplaced");
  std::erase_if(replays, [&](const Event* replay) {
    const auto ending = std::ranges::upper_bound(endings, replay);
    return ending != endings.end() && field_of(**ending, "passed") == true;
  });
  return replays;
}

// Each name once, without the tensors that it is for.
std::string guard_names(const std::vector<std::string>& guards) {
  std::vector<std::string> names;
  for (const std::string& guard : guards) {
    std::string name = guard.substr(0, guard.find(' '));
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

// A hit by a caller whose circumstances differ from the writer's, in what the key does not hold.
std::optional<Finding> blame_key(const Event& write, const Event& hit,
                                 const std::string& location) {
  std::vector<std::string> absent;
  std::vector<std::string> written;
  std::vector<std::string> read;
  for (const auto& [tag, value] : field_of(hit, "circumstances").items()) {
    const std::string before = text_of(field_of(write, "circumstances"), tag.c_str());
    if (!value.is_string() || value == before) continue;
    absent.push_back(tag);
    written.push_back(before);
    read.push_back(value);
  }
  if (absent.empty()) return std::nullopt;
  const auto listed = [](const auto& items) { return fmt::format("{}", fmt::join(items, ", ")); };
  const std::string key = text_of(hit, "key");
  const Event& components = field_of(hit, "components");
  return Finding{
      kCacheKeyCollision,
      Severity::kError,
      fmt::format("cache key collision in the reference's {} cache, key {}", text_of(hit, "cache"),
                  key.substr(0, 12)),
      {fmt::format("written with {}, hit with {}", listed(written), listed(read)),
       fmt::format("{}; absent: {}",
                   components == 1 ? "its one component did not change"
                                   : "none of its " + components.dump() + " components changed",
                   listed(absent))},
      {{"layer", "reference"},
       {"cache", text_of(hit, "cache")},
       {"key", key},
       {"expected", read[0]},
       {"actual", written[0]},
       {"written_on", written[0]},
       {"hit_on", read[0]},
       {"components", components},
       {"absent", listed(absent)},
       {"location", location},
       {"confirmed", nullptr}}};
}

// An executable on other devices may still give the right result, so it needs a replay that did
// not. Another architecture's code, or another tensor's shards, are wrong in themselves.
Findings find_key_collisions(const Events& events) {
  std::map<std::string, std::string> harmed;
  for (const Event* replay : harmful_replays(events)) {
    if (text_of(*replay, "bound") == text_of(*replay, "traced")) continue;
    harmed.emplace(text_of(*replay, "key"), text_of(*replay, "location"));
  }
  Findings findings;
  std::map<std::string, const Event*> writes;
  std::set<std::string> blamed;
  for (const Event* use : events_named(events, "reference-cache")) {
    const std::string key = text_of(*use, "key");
    const std::string cache = text_of(*use, "cache");
    if (field_of(*use, "hit") != true) {
      writes[key] = use;
    } else if (writes.contains(key) && (cache != "executable" || harmed.contains(key))) {
      const auto finding = blame_key(*writes[key], *use, cache == "executable" ? harmed[key] : "");
      if (finding && blamed.insert(cache + finding->facts.value("absent", "")).second) {
        findings.push_back(*finding);
      }
    }
  }
  return findings;
}

Finding absent_guard(const Event& replay) {
  const std::string source = text_of(replay, "source");
  const std::string function = text_of(replay, "function");
  const std::string traced = text_of(replay, "traced");
  const std::string expected = text_of(replay, "expected");
  const bool follows_current = source == "the call";
  const std::string absent =
      follows_current ? "the current device index" : "the device index of " + source;
  const std::vector<std::string> passed = strings_of(replay, "guards");
  return {
      kGuardMissing,
      Severity::kError,
      fmt::format("missing guard in {}(): {}", function, absent),
      {fmt::format("traced with {0} {1}, reused with {0} {2}; {3} on {4}",
                   follows_current ? "current device" : source + " on", traced, expected,
                   field_of(replay, "failed") == true ? "it failed on a tensor" : "the result is",
                   text_of(replay, "actual")),
       fmt::format("all {} guards passed: {}", passed.size(), guard_names(passed))},
      {{"function", function},
       {"absent", absent},
       {"source", source},
       {"expected", expected},
       {"actual", text_of(replay, "actual")},
       {"traced_on", traced},
       {"guards_passed", passed},
       {"location", text_of(replay, "location")}}};
}

Finding failed_guard(const Event& failure) {
  const auto fact = [&](const char* name) { return text_of(failure, name); };
  return {kGuardFailed,
          Severity::kNote,
          fmt::format("guard {} of {}() failed on {}: expected {}, got {}", fact("guard"),
                      fact("function"), fact("source"), fact("expected"), fact("actual")),
          {},
          {{"guard", fact("guard")},
           {"source", fact("source")},
           {"expected", fact("expected")},
           {"actual", fact("actual")},
           {"function", fact("function")},
           {"location", fact("location")}}};
}

}  // namespace

// Each cause is reported once for each function, not for each pair of devices.
Findings find_reference_faults(const Events& events) {
  Findings findings = find_key_collisions(events);
  std::set<std::string> seen;
  for (const Event* replay : harmful_replays(events)) {
    // If the device has not changed since tracing, no guard could have helped.
    if (text_of(*replay, "expected") != text_of(*replay, "traced") &&
        seen.insert(text_of(*replay, "location") + text_of(*replay, "source")).second) {
      findings.push_back(absent_guard(*replay));
    }
  }
  for (const Event* failure : events_named(events, "reference-guard-failed")) {
    const std::string guard = text_of(*failure, "guard");
    const bool between_gpus =
        text_of(*failure, "expected") != "none" && text_of(*failure, "actual") != "none";
    if ((guard == "device-index" || guard == "current-device") && between_gpus &&
        seen.insert(text_of(*failure, "location") + guard).second) {
      findings.push_back(failed_guard(*failure));
    }
  }
  return findings;
}

}  // namespace crosswire
