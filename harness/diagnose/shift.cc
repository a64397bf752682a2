// Code that was moved to device 1, and what its libraries left on device 0 or took from there.
#include "harness/diagnose/shift.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/base/text.h"

namespace crosswire {
namespace {

using events::MemoryPlaced;
using events::OldTensorUsed;

template <class Body>
std::vector<Entry<Body>> during(const ShiftedRun& run, const Trace& trace) {
  std::vector<Entry<Body>> found;
  for (const auto& entry : trace.all<Body>()) {
    if (run.holds(entry.sequence())) found.push_back(entry);
  }
  return found;
}

std::string file_of(const std::string& location) { return location.substr(0, location.rfind(':')); }

std::string why_it_stayed(const ShiftedRun& run, const Trace& trace) {
  for (const auto& memory : during<MemoryPlaced>(run, trace)) {
    if (run.is_tests(memory->location)) return "the test uses cuda:0 at " + memory->location;
  }
  for (const auto& old : during<OldTensorUsed>(run, trace)) {
    if (run.is_tests(old->made_at) || run.is_tests(old->file + ':')) {
      return "the test keeps a tensor on cuda:0, from " + old->made_at;
    }
  }
  return {};
}

// Where the tensors were made that were on device 0, in operators that failed for that.
std::set<std::string> mixed_in(const ShiftedRun& run, const Trace& trace) {
  std::set<std::string> lines;
  for (const auto& failure : during<events::OperatorFailed>(run, trace)) {
    for (const events::Argument& argument : failure->arguments) {
      if (argument.device.index == 0) lines.insert(argument.made_at);
    }
  }
  return lines;
}

std::string first_error_in(const ShiftedRun& run, const Trace& trace) {
  const auto errors = during<events::Exception>(run, trace);
  if (errors.empty()) return {};
  return fmt::format("{} ({})", shortened(first_line(error_of(*errors[0])), 200),
                     location_of(*errors[0]));
}

void add_how_it_ended(const ShiftedRun& run, Finding& finding) {
  if (!run.error.empty()) finding.details.push_back("then " + run.error);
}

Finding left_behind(const Entry<MemoryPlaced>& memory, Severity severity, std::string_view though) {
  const std::string size = describe_bytes(memory->bytes);
  return {.severity = severity,
          .message = fmt::format("a library put {} on cuda:0, though {}", size, though),
          .details = {"allocated at " + memory->location},
          .location = memory->location,
          .facts = {{"actual", "cuda:0"}, {"owner", nullptr}, {"bytes", memory->bytes}},
          .steps = {{"cuda:0", fmt::format("a library allocated {}", size), true}},
          .shown_by = *memory.envelope};
}

}  // namespace

bool ShiftedRun::is_tests(const std::string& location) const {
  const std::string file = file_of(location);
  const std::string name = file.substr(std::min(file.rfind('/'), file.size()));
  return std::ranges::any_of(tests, [&](const std::string& pattern) {
    const bool is_a_name = pattern.starts_with('/') && pattern.rfind('/') == 0;
    return fnmatch(pattern.c_str(), (is_a_name ? name : file).c_str(), FNM_NOESCAPE) == 0;
  });
}

std::vector<ShiftedRun> shifted_runs(const Trace& trace) {
  std::vector<ShiftedRun> runs;
  for (const auto& began : trace.all<events::ShiftBegan>()) {
    runs.push_back({began.sequence(), kAtTheEnd, began->tests});
  }
  for (const auto& ended : trace.all<events::ShiftEnded>()) {
    const auto next = std::ranges::upper_bound(runs, ended.sequence(), {}, &ShiftedRun::first);
    if (next == runs.begin()) continue;
    std::prev(next)->last = ended.sequence();
    if (!ended->own_device.empty()) {
      std::prev(next)->obstacle = ended->own_device + " is given no device, and chooses its own";
    }
    if (!ended->has_moved) std::prev(next)->obstacle = "it names no GPU";
  }
  for (ShiftedRun& run : runs) {
    if (run.obstacle.empty()) run.obstacle = why_it_stayed(run, trace);
    run.error = first_error_in(run, trace);
  }
  return runs;
}

Findings find_memory_left_behind(const Trace& trace) {
  Findings findings;
  const std::vector<ShiftedRun> runs = shifted_runs(trace);
  for (const ShiftedRun& run : runs) {
    for (const auto& memory : during<MemoryPlaced>(run, trace)) {
      add_how_it_ended(
          run, findings.emplace_back(left_behind(memory, Severity::kError, "it was given cuda:1")));
    }
  }
  if (!runs.empty()) return findings;
  std::set<int> meant_it;  // Processes.
  for (const auto& memory : trace.all<MemoryPlaced>()) {
    if (!memory->is_library) meant_it.insert(memory.process());
  }
  for (const auto& memory : trace.all<MemoryPlaced>()) {
    if (meant_it.contains(memory.process())) continue;
    findings.push_back(
        left_behind(memory, Severity::kNote, "the program's own tensors are elsewhere"));
  }
  return findings;
}

Findings find_kept_tensors(const Trace& trace) {
  Findings findings;
  for (const ShiftedRun& run : shifted_runs(trace)) {
    const std::set<std::string> mixed = mixed_in(run, trace);
    const bool has_other_cause = !during<MemoryPlaced>(run, trace).empty();
    std::set<std::string> blamed;
    for (const auto& old : during<OldTensorUsed>(run, trace)) {
      // A library may well keep a tensor on one device, and copy it to where it is needed.
      const bool did_harm = mixed.contains(old->made_at) || run.is_tests(old->location) ||
                            (!mixed.empty() && !has_other_cause);
      if (!did_harm || !blamed.insert(old->made_at).second) continue;
      const std::string holder = old->holder.empty() ? "something" : old->holder;
      const std::string key = old->key.empty() ? "" : ", under the key " + old->key;
      Finding& finding = findings.emplace_back(Finding{
          .message = fmt::format("{} gave back a tensor of cuda:0 for cuda:1{}", holder, key),
          .details = {"filled at " + old->made_at,
                      fmt::format("used by {} at {}", old->operation, old->location)},
          .location = old->made_at,
          .facts = {{"layer", "user"},
                    {"holder", old->holder},
                    {"key", old->key},
                    {"expected", "cuda:1"},
                    {"actual", "cuda:0"},
                    {"used_at", old->location},
                    {"confirmed", nullptr}},
          .steps = {{"cuda:0", "filled " + holder}, {"cuda:1", "got that tensor back", true}},
          .shown_by = *old.envelope});
      add_how_it_ended(run, finding);
    }
  }
  return findings;
}

void keep_what_libraries_did(const Trace& trace, Findings& findings) {
  const std::vector<ShiftedRun> runs = shifted_runs(trace);
  std::vector<size_t> launches;
  for (const Finding& finding : findings) {
    if (finding.kind == "foreign-launch") launches.push_back(finding.shown_by.sequence);
  }
  std::erase_if(findings, [&](const Finding& finding) {
    const auto run = std::ranges::find_if(
        runs, [&](const ShiftedRun& one) { return one.holds(finding.shown_by.sequence); });
    if (run == runs.end()) return false;
    // Devices that mix are the effect of a tensor that stayed, and that has its own finding.
    if (!run->obstacle.empty() || finding.kind == "cross-device-op") return true;
    // So are the races of a kernel that went to the wrong device's stream.
    const auto is_in_run = [&](size_t sequence) { return run->holds(sequence); };
    if (finding.kind == "stream-race" && std::ranges::any_of(launches, is_in_run)) return true;
    const auto is_a_librarys = [&](const std::string& line) {
      return !line.empty() && !run->is_tests(line);
    };
    const auto earlier = finding.facts.find("earlier");
    const bool began_in_one = earlier != finding.facts.end() &&
                              (*earlier)["location"].is_string() &&
                              is_a_librarys((*earlier)["location"]);
    return !is_a_librarys(finding.location) && !began_in_one;
  });
}

}  // namespace crosswire
