#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

Finding written_through(const Event& alias) {
  const std::string attribute = text_of(alias, "attribute");
  const auto before = strings_of(alias, "before");
  const auto after = strings_of(alias, "after");
  return {
      kReplicaAliasesOriginal,
      Severity::kError,
      fmt::format("replicating overwrote {} of the original {}", attribute,
                  text_of(alias, "module")),
      {before == after ? fmt::format("it holds other objects under [{}]", fmt::join(after, ", "))
                       : fmt::format("it held [{}], and now holds [{}]", fmt::join(before, ", "),
                                     fmt::join(after, ", "))},
      {{"attribute", attribute},
       {"use", "written"},
       {"module", text_of(alias, "module")},
       {"replica", nullptr},
       {"location", text_of(alias, "location")}}};
}

Finding reached_through(const Event& alias, const std::string& original_device) {
  const bool called = text_of(alias, "use") == "called";
  const std::string attribute = text_of(alias, "attribute");
  const std::string device = text_of(alias, "replica_device");
  return {kReplicaAliasesOriginal,
          called ? Severity::kError : Severity::kNote,
          fmt::format("replica {} {} the original {} through its attribute {}",
                      field_of(alias, "replica").dump(), called ? "called" : "can reach",
                      text_of(alias, "module"), attribute),
          {fmt::format("the replica is on {}, and the original's tensors are on {}", device,
                       original_device)},
          {{"attribute", attribute},
           {"use", text_of(alias, "use")},
           {"module", text_of(alias, "module")},
           {"replica", field_of(alias, "replica")},
           {"expected", device},
           {"actual", original_device},
           {"location", text_of(alias, "location")}}};
}

std::string alias_identity(const Event& alias) {
  return text_of(alias, "location") + text_of(alias, "attribute") +
         text_of(alias, "replica_device");
}

}  // namespace

Findings find_replica_aliases(const Events& events) {
  const auto aliases = events_named(events, "replica-alias");
  std::set<std::string> called;
  for (const Event* alias : aliases) {
    if (text_of(*alias, "use") == "called") called.insert(alias_identity(*alias));
  }
  Findings findings;
  for (const Event* alias : aliases) {
    const std::string use = text_of(*alias, "use");
    if (use == "written") {
      findings.push_back(written_through(*alias));
    } else if (use == "called" || !called.contains(alias_identity(*alias))) {
      // Reaching the original is harmless if it has no tensor on another device.
      const auto devices = strings_of(*alias, "module_devices");
      const auto other = std::ranges::find_if(
          devices, [&](const auto& device) { return device != text_of(*alias, "replica_device"); });
      if (other != devices.end()) findings.push_back(reached_through(*alias, *other));
    }
  }
  return findings;
}

}  // namespace crosswire
