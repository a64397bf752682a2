#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

using events::Argument;
using events::OperatorFailed;

// These may take tensors of several devices, so their failure has another cause.
bool may_span_devices(const std::string& op) {
  const std::string name = op.substr(0, op.find('.'));
  return !name.starts_with("aten::") || name.starts_with("aten::_foreach_") ||
         name.ends_with("_as") || name.ends_with("_as_") || name == "aten::copy_" ||
         name == "aten::copy" || name == "aten::to" || name == "aten::bernoulli_" ||
         name == "aten::broadcast_tensors";
}

// Fills fetch a scalar from whichever device has it.
bool is_scalar_value(const Argument& argument) {
  return argument.dim == 0 && argument.name.starts_with("value");
}

bool is_index_on_host(const Argument& argument) {
  return argument.device.index < 0 && argument.name.starts_with("indices[");
}

// Whether the exception is the operator's own, or was raised while that was being handled.
bool came_from(const events::Exception& exception, const OperatorFailed& failure,
               const Argument& stray) {
  const std::string text = exception.message + exception.earlier_messages;
  const auto is_there = [&](const auto& frame) { return frame.location() == failure.raised_at; };
  return (contains(text, stray.device.str()) || contains(text, "same device")) &&
         (failure.raised_at.empty() || std::ranges::any_of(exception.frames, is_there) ||
          std::ranges::any_of(exception.earlier_frames, is_there));
}

Finding describe_failure(const Entry<OperatorFailed>& failure, const Argument& stray,
                         const Argument& settled) {
  using Json = nlohmann::ordered_json;
  const std::string expected = settled.device.str();
  const std::string actual = stray.device.str();
  Finding finding{.message = fmt::format("cross-device {}: argument {} is on {}, but {} is on {}",
                                         failure->op, stray.name, actual, settled.name, expected),
                  .location = failure->location,
                  .facts = {{"operator", failure->op},
                            {"argument", stray.name},
                            {"expected", expected},
                            {"actual", actual},
                            {"replica", failure->replica ? Json(*failure->replica) : Json()},
                            {"made_at", stray.made_at.empty() ? Json() : Json(stray.made_at)}},
                  .steps = {{actual, "holds the argument " + stray.name},
                            {expected, fmt::format("ran {} with it", failure->op), true}},
                  .shown_by = *failure.envelope};
  std::vector<std::string>& details = finding.details;
  if (failure->replica && failure->replica_device) {
    details.push_back(
        fmt::format("in replica {}, on {}", *failure->replica, failure->replica_device->str()));
  }
  if (!failure->location.empty()) details.push_back("called at " + failure->location);
  if (failure->traced) details.emplace_back("found while tracing");
  if (!stray.made_at.empty()) details.push_back("the stray tensor was made at " + stray.made_at);
  return finding;
}

}  // namespace

Findings find_cross_device_operators(const Trace& trace) {
  const auto exceptions = trace.all<events::Exception>();
  Findings findings;
  std::map<std::string, int64_t> times_caught;
  for (const auto& failure : trace.all<OperatorFailed>()) {
    if (may_span_devices(failure->op)) continue;
    std::vector<Argument> arguments = failure->arguments;
    std::erase_if(arguments, is_scalar_value);
    std::erase_if(arguments, is_index_on_host);
    // The right device is the replica's, and otherwise the first GPU among the arguments.
    auto settled = std::ranges::find_if(
        arguments, [&](const Argument& one) { return one.device == failure->replica_device; });
    if (settled == arguments.end()) {
      settled = std::ranges::find_if(arguments,
                                     [](const Argument& one) { return one.device.index >= 0; });
    }
    if (settled == arguments.end()) continue;
    const auto stray = std::ranges::find_if(
        arguments, [&](const Argument& one) { return one.device != settled->device; });
    if (stray == arguments.end()) continue;

    Finding& finding = findings.emplace_back(describe_failure(failure, *stray, *settled));
    const auto escape = std::ranges::find_if(exceptions, [&](const auto& exception) {
      return exception.sequence() > failure.sequence() && came_from(*exception, *failure, *stray);
    });
    if (escape != exceptions.end()) continue;
    finding.severity = Severity::kNote;
    times_caught[finding.message + finding.location] += failure->times;
  }
  for (Finding& finding : findings) {
    if (finding.severity != Severity::kNote) continue;
    const int64_t times = times_caught[finding.message + finding.location];
    finding.facts["times"] = times;
    finding.details.push_back(times == 1
                                  ? "the script caught the error"
                                  : fmt::format("the script caught the error {} times", times));
  }
  return findings;
}

}  // namespace crosswire
