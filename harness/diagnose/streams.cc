// Races between streams, and work that a CUDA graph's capture missed.
#include <fmt/format.h>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

using events::Party;
using events::RacingAccess;

std::string lane_of(const RacingAccess& access) {
  const std::string device = access.device.str();
  if (access.party == Party::kHost) return "the host";
  if (access.party == Party::kDefault) return "the default stream of " + device;
  if (access.party == Party::kCollective) return "the collectives' stream of " + device;
  return access.variable.empty() ? fmt::format("side stream {} of {}", access.stream, device)
                                 : fmt::format("stream `{}` of {}", access.variable, device);
}

std::string at_line(const std::string& location) {
  return location.empty() ? "" : " at " + location;
}

std::string deed_of(const RacingAccess& access) {
  return fmt::format("{} {} it{}", access.operation, access.writes ? "writes" : "reads",
                     at_line(access.location));
}

// A line that supplies the order, if it is put just before the later access.
std::string missing_wait(const RacingAccess& earlier, const RacingAccess& later) {
  std::string source = earlier.variable;
  if (earlier.party == Party::kCollective && !source.empty()) return source + ".wait()";
  if (source.empty() && earlier.party == Party::kDefault) {
    source = fmt::format("torch.cuda.default_stream({})", earlier.device.index);
  }
  if (source.empty()) return fmt::format("torch.cuda.synchronize({})", earlier.device.index);
  if (later.party == Party::kHost) return source + ".synchronize()";
  return fmt::format("torch.cuda.current_stream({}).wait_stream({})", later.device.index, source);
}

nlohmann::ordered_json facts_of(const RacingAccess& access) {
  using Json = nlohmann::ordered_json;
  return {{"on", events::name_of(access.party)},
          {"device", access.device.str()},
          {"operator", access.operation},
          {"writes", access.writes},
          {"location", access.location.empty() ? Json() : Json(access.location)}};
}

Finding race_finding(const Entry<events::RaceSeen>& race) {
  const RacingAccess& earlier = race->earlier;
  const RacingAccess& later = race->later;
  const std::string wait = missing_wait(earlier, later);
  const char* what = race->was_reused         ? "uses freed memory that"
                     : !later.writes          ? "reads what"
                     : race->memory.index < 0 ? "overwrites pinned memory that"
                                              : "overwrites what";
  Finding finding{.message = fmt::format("race: {} {} {} may still be {}", lane_of(later), what,
                                         lane_of(earlier), earlier.writes ? "writing" : "reading"),
                  .details = {"first " + deed_of(earlier), "then " + deed_of(later),
                              "put this before the second: " + wait},
                  .location = later.location.empty() ? earlier.location : later.location,
                  .facts = {{"earlier", facts_of(earlier)},
                            {"later", facts_of(later)},
                            {"memory", race->memory.str()},
                            {"reused", race->was_reused},
                            {"missing_wait", wait}},
                  .steps = {{lane_of(earlier), deed_of(earlier)}},
                  .shown_by = *race.envelope};
  if (race->was_reused) {
    const char* reuse =
        "the first tensor was freed, and the allocator can give its memory to the second";
    finding.details.insert(finding.details.begin() + 1, reuse);
    finding.steps.push_back({lane_of(later), reuse});
    if (earlier.party == Party::kSide) {
      finding.details.emplace_back(
          "or call record_stream on the first tensor, with the stream that used it");
    }
  }
  finding.steps.push_back({lane_of(later), deed_of(later), true});
  return finding;
}

}  // namespace

Findings find_races(const Trace& trace) {
  Findings findings;
  // A loop meets one race on many streams and operators. Its first words stand for them all.
  std::map<std::array<std::string, 3>, Finding> firsts;
  for (const auto& race : trace.all<events::RaceSeen>()) {
    const std::array key = {race->earlier.location, race->later.location,
                            race->later.location.empty() ? race->later.operation : ""};
    findings.push_back(firsts.try_emplace(key, race_finding(race)).first->second);
    findings.back().shown_by = *race.envelope;
  }
  return findings;
}

Findings find_escapes_from_capture(const Trace& trace) {
  Findings findings;
  std::map<std::pair<std::string, int>, Entry<events::RanDuringCapture>> firsts;
  for (const auto& each : trace.all<events::RanDuringCapture>()) {
    const auto& work = firsts.try_emplace({each->began_at, each->device.index}, each).first->second;
    const std::string device = work->device.str();
    const std::string captured = work->captured.str();
    findings.push_back(
        {.message =
             fmt::format("{} ran on {} during a capture on {}, so the graph will not replay it",
                         work->operation, device, captured),
         .details = {"the capture began" + at_line(work->began_at),
                     fmt::format("to capture on {}, pass stream=torch.cuda.Stream({})", device,
                                 work->device.index)},
         .location = work->location,
         .facts = {{"operator", work->operation}, {"expected", captured}, {"actual", device}},
         .steps = {{captured, "a capture begins" + at_line(work->began_at)},
                   {device, work->operation + " runs at once, and is not captured", true}},
         .shown_by = *each.envelope});
  }
  return findings;
}

}  // namespace crosswire
