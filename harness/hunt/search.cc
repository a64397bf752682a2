#include "harness/hunt/search.h"

#include <fmt/format.h>

#include <optional>

#include "harness/base/parallel.h"
#include "harness/verdict/symptom.h"

namespace crosswire::hunt {
namespace {

enum class Kind : std::uint8_t { kPassed, kFailed, kUnrelated, kUnjudged };

struct Score {
  Kind kind;
  std::string cause = {};
};

Score score_of(const Trial& trial, const Search& how) {
  const Result result = how.execute(trial, 1);
  if (result.verdict == Verdict::kPass) return {Kind::kPassed};
  const Symptom symptom = symptom_of(result, result.findings);
  if (result.verdict != Verdict::kFail) return {Kind::kUnjudged, symptom.error};
  // With no finding, only the control shows that the second device is to blame.
  if (symptom.cause.empty() && how.execute(trial, 0).verdict != Verdict::kPass) {
    return {Kind::kUnrelated};
  }
  return {Kind::kFailed, symptom.name()};
}

// Takes the first candidate that fails for the group's cause.
bool adopt_one_of(const std::vector<Trial>& candidates, Group& group, const Search& how) {
  for (const Trial& candidate : candidates) {
    if (pending_interrupt() != 0) return false;
    const Score score = score_of(candidate, how);
    if (score.kind != Kind::kFailed || score.cause != group.cause) continue;
    group.smallest = candidate;
    return true;
  }
  return false;
}

// A cache may lack the device for one kind of input and not for another, so that is kept apart.
std::vector<Group> merged(const std::vector<Group>& groups) {
  std::vector<Group> kept;
  for (const Group& group : groups) {
    const auto same = std::ranges::find_if(kept, [&](const Group& other) {
      return other.cause == group.cause && other.smallest.input == group.smallest.input;
    });
    if (same == kept.end()) {
      kept.push_back(group);
      continue;
    }
    same->trials += group.trials;
    if (group.smallest.steps.size() < same->smallest.steps.size()) same->smallest = group.smallest;
  }
  return kept;
}

}  // namespace

Summary search(const std::vector<Trial>& trials, const Search& how) {
  std::vector<std::optional<Score>> scores(trials.size());
  std::atomic<size_t> finished = 0;
  in_parallel(trials.size(), how.jobs, [&](size_t i) {
    Score score = score_of(trials[i], how);
    if (pending_interrupt() == 0) scores[i] = std::move(score);
    if (const size_t done = ++finished; done % 10 == 0) {
      how.progress(fmt::format("{} of {} trials", done, trials.size()));
    }
  });

  Summary summary;
  for (size_t i = 0; i < trials.size(); ++i) {
    const auto& score = scores[i];
    if (!score) continue;
    summary.passed += score->kind == Kind::kPassed;
    summary.unrelated += score->kind == Kind::kUnrelated;
    if (score->kind == Kind::kUnjudged) ++summary.unjudged[score->cause];
    if (score->kind == Kind::kFailed) summary.groups.push_back({score->cause, trials[i], 1});
  }
  summary.failed = summary.groups.size();

  std::vector<Group>& groups = summary.groups = merged(summary.groups);
  if (!groups.empty()) how.progress(fmt::format("shrinking {} failures", groups.size()));
  in_parallel(groups.size(), how.jobs, [&](size_t i) {
    adopt_one_of(with_simpler_input(groups[i].smallest), groups[i], how);
  });
  groups = merged(groups);
  in_parallel(groups.size(), how.jobs, [&](size_t i) {
    Group& group = groups[i];
    while (adopt_one_of(simplifications(group.smallest), group, how) ||
           adopt_one_of(with_simpler_input(group.smallest), group, how)) {
    }
  });
  groups = merged(groups);
  return summary;
}

}  // namespace crosswire::hunt
