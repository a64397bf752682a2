#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

// These may take tensors of several devices, so their failure has another cause.
bool may_span_devices(const std::string& op) {
  const std::string name = op.substr(0, op.find('.'));
  return !name.starts_with("aten::") || name.starts_with("aten::_foreach_") ||
         name.ends_with("_as") || name.ends_with("_as_") || name == "aten::copy_" ||
         name == "aten::copy" || name == "aten::to" || name == "aten::bernoulli_" ||
         name == "aten::broadcast_tensors";
}

// Fills fetch a scalar from whichever device has it.
bool is_scalar_value(const Event& argument) {
  return field_of(argument, "dim") == 0 && text_of(argument, "name").starts_with("value");
}

// Whether an exception that ended a process or a thread, after this failure, came from it.
// The traceback's text is searched because DataParallel and multiprocessing pass on only that.
bool escaped(const Event* failure, const std::vector<const Event*>& exceptions,
             const std::string& stray) {
  return std::ranges::any_of(exceptions, [&](const Event* exception) {
    const std::string traceback = text_of(*exception, "traceback");
    const bool names_device = contains(traceback, stray) || contains(traceback, "same device");
    return exception > failure && names_device && contains(traceback, text_of(*failure, "frame"));
  });
}

Finding describe_failure(const Event& failure, const Event& stray, const Event& settled) {
  const std::string op = text_of(failure, "operator");
  const std::string made_at = text_of(stray, "made_at");
  const std::string location = text_of(failure, "location");
  Finding finding{kCrossDeviceOp,
                  Severity::kError,
                  fmt::format("cross-device {}: argument {} is on {}, but {} is on {}", op,
                              text_of(stray, "name"), text_of(stray, "device"),
                              text_of(settled, "name"), text_of(settled, "device")),
                  {},
                  {{"operator", op},
                   {"argument", text_of(stray, "name")},
                   {"expected", text_of(settled, "device")},
                   {"actual", text_of(stray, "device")},
                   {"replica", field_of(failure, "replica")},
                   {"made_at", made_at.empty() ? Event() : Event(made_at)},
                   {"location", location}}};
  if (const Event& replica = field_of(failure, "replica"); replica.is_number()) {
    finding.details.push_back(
        fmt::format("in replica {}, on {}", replica.dump(), text_of(failure, "replica_device")));
  }
  if (!location.empty()) finding.details.push_back("called at " + location);
  if (field_of(failure, "traced") == true) finding.details.emplace_back("found while tracing");
  if (!made_at.empty()) finding.details.push_back("the stray tensor was made at " + made_at);
  return finding;
}

}  // namespace

Findings find_cross_device_operators(const Events& events) {
  const auto exceptions = events_named(events, "exception");
  Findings findings;
  for (const Event* failure : events_named(events, "operator-failed")) {
    if (may_span_devices(text_of(*failure, "operator"))) continue;
    std::vector<Event> arguments;
    std::ranges::remove_copy_if(field_of(*failure, "arguments"), std::back_inserter(arguments),
                                is_scalar_value);
    // The right device is the replica's, and otherwise the first argument's.
    auto settled = std::ranges::find_if(arguments, [&](const Event& argument) {
      return text_of(argument, "device") == text_of(*failure, "replica_device");
    });
    if (settled == arguments.end()) settled = arguments.begin();
    const auto stray = std::ranges::find_if(arguments, [&](const Event& argument) {
      return text_of(argument, "device") != text_of(*settled, "device");
    });
    if (stray == arguments.end()) continue;

    Finding finding = describe_failure(*failure, *stray, *settled);
    if (!escaped(failure, exceptions, text_of(*stray, "device"))) {
      finding.severity = Severity::kNote;
      finding.details.emplace_back("the script caught the error");
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace crosswire
