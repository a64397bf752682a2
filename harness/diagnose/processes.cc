// Children that failed unseen, and processes that did not get the devices they asked for.
#include <fmt/format.h>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

// A failure is passed up through parents that fail in turn, such as a shell or a launcher.
bool was_noticed(const Trace& trace, const Process& child) {
  for (const Process* process = &child; process->parent != 0;) {
    if (process->was_seen) return true;
    process = &trace.processes().at(process->parent);
    // A program that fails later has the child's failure as its cause, unless a gap came between.
    if (process->parent == 0) return process->has_failed() && trace.first_gap() == kAtTheEnd;
    if (!process->has_failed()) return false;
  }
  return true;
}

}  // namespace

Findings find_failed_processes(const Trace& trace) {
  using Json = nlohmann::ordered_json;
  Findings findings;
  for (const auto& [pid, process] : trace.processes()) {
    if (!process.used_a_device || !process.has_failed() || was_noticed(trace, process)) continue;
    const auto& exception = process.exception;
    const int status = process.status.value_or(1);
    const std::string how = exception
                                ? "died of " + shortened(first_line(error_of(*exception)), 300)
                                : describe_status(status);
    findings.push_back(
        {.message = fmt::format("{} {}", process.name(), how),
         .details = {"it had used a device, and its parent never looked at how it ended"},
         .location = exception ? location_of(*exception) : "",
         .facts = {{"command", process.command},
                   {"error", exception ? Json(error_of(*exception)) : Json()},
                   {"status", process.status && status > 0 ? Json(status) : Json()},
                   {"signal", status < 0 ? Json(-status) : Json()}},
         .shown_by = {.process = pid, .rank = process.rank, .sequence = process.ended}});
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& one) { return one.shown_by.sequence; });
  return findings;
}

Findings find_ignored_visible_devices(const Trace& trace) {
  Findings findings;
  for (const auto& change : trace.all<events::VisibleDevicesIgnored>()) {
    findings.push_back(
        {.severity = Severity::kNote,
         .message =
             fmt::format("CUDA_VISIBLE_DEVICES={} came too late for this process", change->value),
         .details = {"the list of devices froze when CUDA first counted them, as in "
                     "torch.cuda.is_available(); only child processes get the new one"},
         .location = change->location,
         .facts = {{"value", change->value}},
         .shown_by = *change.envelope});
  }
  return findings;
}

}  // namespace crosswire
