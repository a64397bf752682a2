#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

// The kinds alone, except for Dynamo's tensors: the other sources are only bookkeeping.
std::string brief(const std::vector<std::string>& guards) {
  constexpr size_t kShown = 6;
  std::vector<std::string> names;
  for (const std::string& guard : guards) {
    const bool tensor = guard.starts_with("TENSOR_MATCH");
    const std::string name = tensor ? guard : guard.substr(0, guard.find(' '));
    if (std::ranges::find(names, name) == names.end()) {
      names.insert(tensor ? names.begin() : names.end(), name);
    }
  }
  if (names.size() > kShown) {
    names.resize(kShown);
    names.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

Finding missing_guard(const Entry<events::GraphMisplaced>& graph, const events::Texts& passed) {
  constexpr std::array kSigns = {"the result is on", "its work ran on", "it failed on a tensor on"};
  const std::string traced = graph->traced.str();
  const std::string expected = graph->expected.str();
  const std::string outcome =
      fmt::format("{} {}", kSigns.at(static_cast<size_t>(graph->sign)), graph->actual.str());
  const std::string absent =
      graph->follows_current ? "the current device index" : "the device index of " + graph->source;
  Finding finding{.message = fmt::format("missing guard in {}(): {}", graph->function, absent),
                  .location = graph->location,
                  .facts = {{"function", graph->function},
                            {"absent", absent},
                            {"source", graph->source},
                            {"expected", expected},
                            {"actual", graph->actual.str()},
                            {"traced_on", traced},
                            {"guards_passed", passed}},
                  .steps = {{traced, fmt::format("traced {}()", graph->function)},
                            {expected, "every guard passed, so it was reused; " + outcome, true}},
                  .shown_by = *graph.envelope};
  if (graph->follows_current) {
    finding.details.push_back(fmt::format("{} uses \"cuda\" with no index{}{}", graph->source,
                                          graph->location.empty() ? "" : ", at ", graph->location));
  }
  finding.details.push_back(
      fmt::format("traced with {0} {1}, reused with {0} {2}; {3}",
                  graph->follows_current ? "current device" : graph->source + " on", traced,
                  expected, outcome));
  if (!passed.empty()) {
    finding.details.push_back(
        fmt::format("all {} guards passed: {}", passed.size(), brief(passed)));
  }
  return finding;
}

}  // namespace

Findings find_failed_guards(const Trace& trace) {
  Findings findings;
  for (const auto& failure : trace.all<events::GuardFailed>()) {
    const std::string expected = failure->expected.str();
    const std::string actual = failure->actual.str();
    findings.push_back(
        {.severity = Severity::kNote,
         .message = fmt::format("guard {} on {} failed on the device index: expected {}, got {}",
                                failure->guard, failure->source, expected, actual),
         .location = failure->location,
         .facts = {{"guard", failure->guard},
                   {"source", failure->source},
                   {"expected", expected},
                   {"actual", actual},
                   {"function", failure->function}},
         .steps = {{expected, fmt::format("traced with {} here", failure->source)},
                   {actual, failure->guard + " failed, so it traced again"}},
         .shown_by = *failure.envelope});
  }
  return findings;
}

Findings find_missing_guards(const Trace& trace) {
  std::map<std::string, events::Texts> guards;
  const auto graphs = trace.all<events::GraphMisplaced>();
  if (graphs.empty()) return {};
  for (const auto& installed : trace.all<events::GuardsInstalled>()) {
    guards[installed->compile] = installed->guards;
  }
  Findings findings;
  for (const auto& graph : graphs) {
    // If the device has not changed since tracing, no guard could have helped.
    if (graph->expected != graph->traced) {
      findings.push_back(missing_guard(graph, guards[graph->compile]));
    }
  }
  return findings;
}

}  // namespace crosswire
