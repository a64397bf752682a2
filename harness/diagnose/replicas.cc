#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

Finding written_through(const Entry<events::OriginalOverwritten>& write) {
  return {
      .message = fmt::format("replicating overwrote {} of the original {}", write->attribute,
                             write->module),
      .details = {write->before == write->after
                      ? fmt::format("it holds other objects under [{}]",
                                    fmt::join(write->after, ", "))
                      : fmt::format("it held [{}], and now holds [{}]",
                                    fmt::join(write->before, ", "), fmt::join(write->after, ", "))},
      .location = write->location,
      .facts = {{"attribute", write->attribute},
                {"use", "written"},
                {"module", write->module},
                {"replica", nullptr}},
      .shown_by = *write.envelope};
}

Finding reached_through(const Entry<events::ReplicaAlias>& alias, const std::string& original) {
  const std::string device = alias->replica_device.str();
  return {.severity = alias->called ? Severity::kError : Severity::kNote,
          .message =
              fmt::format("replica {} {} the original {} through its attribute {}", alias->replica,
                          alias->called ? "called" : "can reach", alias->module, alias->attribute),
          .details = {fmt::format("the replica is on {}, and the original's tensors are on {}",
                                  device, original)},
          .location = alias->location,
          .facts = {{"attribute", alias->attribute},
                    {"use", alias->called ? "called" : "held"},
                    {"module", alias->module},
                    {"replica", alias->replica},
                    {"expected", device},
                    {"actual", original}},
          .steps = {{original, "holds the original " + alias->module},
                    {device, "a replica reaches it by " + alias->attribute, true}},
          .shown_by = *alias.envelope};
}

std::string alias_identity(const events::ReplicaAlias& alias) {
  return alias.location + alias.attribute + alias.replica_device.str();
}

}  // namespace

Findings find_replica_aliases(const Trace& trace) {
  Findings findings;
  for (const auto& write : trace.all<events::OriginalOverwritten>()) {
    findings.push_back(written_through(write));
  }
  const auto aliases = trace.all<events::ReplicaAlias>();
  std::set<std::string> called;
  for (const auto& alias : aliases) {
    if (alias->called) called.insert(alias_identity(*alias));
  }
  for (const auto& alias : aliases) {
    if (!alias->called && called.contains(alias_identity(*alias))) continue;
    // Reaching the original is harmless if it has no tensor on another device.
    const auto other = std::ranges::find_if(
        alias->module_devices, [&](const auto& device) { return device != alias->replica_device; });
    if (other != alias->module_devices.end()) {
      findings.push_back(reached_through(alias, other->str()));
    }
  }
  return findings;
}

}  // namespace crosswire
