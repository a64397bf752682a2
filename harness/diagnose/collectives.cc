// The first place in each job where its ranks part: calls that differ, a call that a rank never
// made, or a deadlock.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

using events::Call;
using events::RankSummary;

struct JobRecord {
  std::map<int, Entry<RankSummary>> summaries;  // By rank.
  Entry<events::CallsDiffer> difference;
  Entry<events::Deadlock> deadlock;
  std::set<int> processes;
};

// Where a rank stands at the place where they part.
struct Position {
  std::string verb;
  const Call* call = nullptr;
};

using Positions = std::map<int, Position>;  // By rank.

std::map<std::string, JobRecord> jobs_in(const Trace& trace) {
  std::map<std::string, JobRecord> jobs;
  for (const auto& summary : trace.all<RankSummary>()) {
    jobs[summary->job].summaries[summary.envelope->rank.value_or(0)] = summary;
  }
  for (const auto& difference : trace.all<events::CallsDiffer>()) {
    if (auto& first = jobs[difference->job].difference; !first) first = difference;
  }
  for (const auto& deadlock : trace.all<events::Deadlock>()) {
    if (auto& first = jobs[deadlock->job].deadlock; !first) first = deadlock;
  }
  for (const auto& joined : trace.all<events::JobJoined>()) {
    jobs[joined->job].processes.insert(joined.process());
  }
  return jobs;
}

std::string with_group(const Call& call) {
  return call.group.empty()
             ? call.text
             : fmt::format("{} in group [{}]", call.text, fmt::join(call.group, ", "));
}

std::string with_line(const Call& call) {
  return with_group(call) + (call.location.empty() ? "" : " at " + call.location) +
         (call.handling.empty() ? "" : ", while handling " + call.handling);
}

bool is_same_place(const Call& one, const Call& other) {
  return one.channel == other.channel && one.number == other.number;
}

const Call* call_at(const RankSummary& summary, const std::string& channel, int64_t number) {
  const auto found = std::ranges::find_if(summary.recent, [&](const Call& call) {
    return is_same_place(call, {.channel = channel, .number = number});
  });
  return found == summary.recent.end() ? nullptr : &*found;
}

Position having_left(const RankSummary& summary) {
  if (summary.recent.empty()) return {"left before its first call"};
  return {"left after", &summary.recent.back()};
}

// Each rank's lane has what it did just before, so that the reader sees where they part.
void add_lane(const JobRecord& job, int rank, const Position& position, Finding& finding) {
  constexpr ptrdiff_t kBefore = 2;
  const std::string lane = fmt::format("rank {}", rank);
  if (const auto summary = job.summaries.find(rank);
      summary != job.summaries.end() && position.call) {
    const std::vector<Call>& recent = summary->second->recent;
    const auto at = std::ranges::find_if(
        recent, [&](const Call& call) { return is_same_place(call, *position.call); });
    for (auto call = at - std::min(kBefore, at - recent.begin()); call < at; ++call) {
      finding.steps.push_back({lane, with_group(*call)});
    }
  }
  finding.steps.push_back(
      {lane, position.verb + (position.call ? ' ' + with_line(*position.call) : ""), true});
}

Finding mismatch(const JobRecord& job, const char* form, std::string message,
                 const Positions& positions, const events::Envelope& shown_by) {
  using Json = nlohmann::ordered_json;
  Finding finding{.message = std::move(message),
                  .facts = {{"form", form}, {"calls", Json::array()}},
                  .shown_by = shown_by};
  std::vector<std::pair<std::string, std::vector<int>>> alike;
  for (const auto& [rank, position] : positions) {
    const Call* call = position.call;
    const bool has_left = position.verb.starts_with("left");
    const std::string text = position.verb + (call ? ' ' + with_line(*call) : "");
    auto same = std::ranges::find(alike, text, &decltype(alike)::value_type::first);
    if (same == alike.end()) same = alike.insert(same, {text, {}});
    same->second.push_back(rank);
    finding.ranks.insert(rank);
    finding.facts["calls"].push_back({{"rank", rank},
                                      {"call", call ? Json(with_group(*call)) : Json()},
                                      {"location", call ? Json(call->location) : Json()},
                                      {"has_left", has_left}});
    if (call && !has_left && finding.location.empty()) finding.location = call->location;
    add_lane(job, rank, position, finding);
  }
  for (const auto& [text, ranks] : alike) {
    finding.details.push_back(
        fmt::format("rank{} {}: {}", ranks.size() > 1 ? "s" : "", fmt::join(ranks, ", "), text));
  }
  return finding;
}

Finding differing_calls(const JobRecord& job) {
  const auto& difference = job.difference;
  const Call& own = difference->own;
  Positions positions = {{difference.envelope->rank.value_or(0), {"called", &own}},
                         {difference->other_rank, {"called", &difference->other}}};
  for (const auto& [rank, summary] : job.summaries) {
    if (const Call* call = call_at(*summary, own.channel, own.number)) {
      positions.try_emplace(rank, Position{"called", call});
    }
  }
  // In an order that does not depend on which rank came first.
  const auto [one, other] = std::minmax(own.text, difference->other.text);
  return mismatch(job, "differ", fmt::format("ranks disagree: {}, against {}", one, other),
                  positions, *difference.envelope);
}

Finding deadlock_in(const JobRecord& job) {
  Positions positions;
  std::set<std::string> awaited;
  bool has_any_left = false;
  for (const auto& [rank, call] : job.deadlock->blocked) {
    positions[rank] =
        call ? Position{"waits in", &*call} : Position{"waits for a new group's other ranks"};
    awaited.insert(call ? call->text.substr(0, call->text.find_first_of(" (")) : "a new group");
  }
  for (const auto& [rank, summary] : job.summaries) {
    if (summary->has_left)
      has_any_left |= positions.try_emplace(rank, having_left(*summary)).second;
  }
  return mismatch(job, has_any_left ? "absent" : "deadlock",
                  has_any_left
                      ? fmt::format("a rank left without calling {}", fmt::join(awaited, " or "))
                      : fmt::format("deadlock: every rank waits for another, in {}",
                                    fmt::join(awaited, " or ")),
                  positions, *job.deadlock.envelope);
}

// A rank may be cut off by a peer's exit, or never wait for the call at all.
std::optional<Finding> unanswered_call(const Trace& trace, const JobRecord& job) {
  std::map<std::pair<int, std::string>, int64_t> counts;  // By rank and channel.
  for (const auto& [rank, summary] : job.summaries) {
    for (const auto& tally : summary->tallies)
      counts[{rank, tally.last.channel}] = tally.last.number;
  }
  Positions positions;
  const events::Envelope* last_word = nullptr;
  for (const auto& [rank, summary] : job.summaries) {
    for (const events::Channel& tally : summary->tallies) {
      for (const int peer : tally.is_binding ? tally.ranks : std::vector<int>()) {
        const auto other = job.summaries.find(peer);
        const int64_t count = counts[{peer, tally.last.channel}];
        if (other == job.summaries.end() || count >= tally.last.number) continue;
        if (!other->second->has_left ||
            trace.processes().at(other->second.process()).has_failed()) {
          continue;
        }
        const Call* first = call_at(*summary, tally.last.channel, count + 1);
        positions.try_emplace(rank, Position{"called", first ? first : &tally.last});
        positions.try_emplace(peer, having_left(*other->second));
        const auto& later = summary.sequence() > other->second.sequence() ? summary : other->second;
        if (!last_word) last_word = later.envelope;
      }
    }
  }
  if (!last_word) return std::nullopt;
  const auto caller =
      std::ranges::find(positions, "called", [](const auto& one) { return one.second.verb; });
  const std::string& text = caller->second.call->text;
  return mismatch(job, "absent",
                  "a rank left without calling " + text.substr(0, text.find_first_of(" (")),
                  positions, *last_word);
}

// Its peers then wait for it in vain, and its own error is the one to report.
bool has_failed_rank(const Trace& trace, const JobRecord& job) {
  const size_t then = job.deadlock.sequence();
  return std::ranges::any_of(job.processes, [&](int pid) {
    const Process& process = trace.processes().at(pid);
    if (process.exception && process.ended < then) return true;
    const int rank = process.rank.value_or(0);
    const auto summary = job.summaries.find(rank);
    if (summary == job.summaries.end()) {
      return std::ranges::count(job.deadlock->blocked, rank, &events::BlockedRank::rank) == 0;
    }
    return summary->second.sequence() < then &&
           (!summary->second->has_left || process.has_failed());
  });
}

}  // namespace

Findings find_collective_mismatches(const Trace& trace) {
  Findings findings;
  for (const auto& [id, job] : jobs_in(trace)) {
    if (job.difference) {
      findings.push_back(differing_calls(job));
    } else if (job.deadlock) {
      if (!has_failed_rank(trace, job)) findings.push_back(deadlock_in(job));
    } else if (auto finding = unanswered_call(trace, job)) {
      findings.push_back(std::move(*finding));
    }
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& one) { return one.shown_by.sequence; });
  return findings;
}

}  // namespace crosswire
