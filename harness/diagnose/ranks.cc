// Ranks that share a device, and memory that a rank left on another's.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

using events::Choice;
using events::CommunicatorUsed;
using Membership = Entry<CommunicatorUsed>;

struct Reason {
  std::string text;
  std::string location;
};

// The first use of a device makes its context, so that is where it was chosen.
Reason reason_for_device(const Trace& trace, const Membership& member) {
  if (member->how == Choice::kArgument) return {"it was named for the group", member->location};
  if (member->how == Choice::kGuess) {
    return {"no line chose it: barrier() takes the rank, modulo the devices", member->location};
  }
  for (const auto& unnamed : trace.all<events::UnnamedMemory>()) {
    if (unnamed.process() != member.process() || unnamed->device != member->device) continue;
    if (unnamed->was_loaded) return {"a loaded tensor came back on it", unnamed->location};
    return {"no line chose it: \"cuda\" means cuda:0 until torch.cuda.set_device is called",
            unnamed->location};
  }
  for (const auto& context : trace.all<events::ContextCreated>()) {
    if (context.process() != member.process() || context->device != member->device) continue;
    return {selects_a_device(context->call) ? context->call + " chose it" : "it was first used",
            context->location};
  }
  return {"it was first used", member->location};
}

Finding shared_device(const Trace& trace, std::vector<Membership> members) {
  const events::Envelope shown_by = *members[1].envelope;
  std::ranges::sort(members, {}, [](const Membership& one) { return one.envelope->rank; });
  Finding finding{.shown_by = shown_by};
  for (const Membership& member : members) {
    const int rank = member.envelope->rank.value_or(0);
    const Reason reason = reason_for_device(trace, member);
    const std::string text =
        reason.text + (reason.location.empty() ? "" : " at " + reason.location);
    finding.ranks.insert(rank);
    finding.details.push_back(fmt::format("rank {}, {}: {}", rank, member->device.str(), text));
    finding.steps.push_back(
        {fmt::format("rank {}", rank), member->device.str() + ": " + text, true});
    // Of a device that is rightly the first rank's, the last rank's choice is the wrong one.
    finding.location = reason.location;
  }
  const events::Device& device = members[0]->device;
  finding.message = fmt::format("ranks {} of one NCCL communicator are on one device, {}",
                                fmt::join(finding.ranks, ", "), device.str());
  finding.facts = {{"actual", device.str()}, {"identity", device.identity}};
  return finding;
}

}  // namespace

Findings find_shared_devices(const Trace& trace) {
  // By job, communicator and device.
  std::map<std::array<std::string, 3>, std::vector<Membership>> members;
  for (const Membership& used : trace.all<CommunicatorUsed>()) {
    if (used->how == Choice::kShared || !used->device.is_identified()) continue;
    members[{used->job, used->communicator, used->device.identity}].push_back(used);
  }
  Findings findings;
  for (const auto& [key, sharers] : members) {
    if (sharers.size() > 1) findings.push_back(shared_device(trace, sharers));
  }
  return findings;
}

Findings find_stray_memory(const Trace& trace) {
  std::map<int, std::set<std::string>> jobs;                  // By process.
  std::map<int, std::set<std::string>> devices;               // By process.
  std::map<std::pair<std::string, std::string>, int> owners;  // By job and device.
  for (const Membership& used : trace.all<CommunicatorUsed>()) {
    jobs[used.process()].insert(used->job);
    devices[used.process()].insert(used->device.identity);
    owners.try_emplace({used->job, used->device.identity}, used.envelope->rank.value_or(0));
  }
  Findings findings;
  for (const auto& memory : trace.all<events::UnnamedMemory>()) {
    const std::string& identity = memory->device.identity;
    if (devices[memory.process()].contains(identity)) continue;
    for (const std::string& job : jobs[memory.process()]) {
      const auto owner = owners.find({job, identity});
      if (owner == owners.end()) continue;
      const std::string device = memory->device.str();
      const std::string size = describe_bytes(memory->bytes);
      findings.push_back(
          {.message =
               fmt::format("{} went to {}, which is rank {}'s, from a rank that never named it",
                           size, device, owner->second),
           .details = {memory->was_loaded
                           ? "a loaded tensor goes to the device that it was saved from; pass "
                             "map_location, or move it to the CPU before it is saved or sent"
                           : "\"cuda\" means cuda:0 until this thread calls torch.cuda.set_device",
                       "each such rank also keeps a context there, of several hundred MB"},
           .location = memory->location,
           .facts = {{"actual", device}, {"owner", owner->second}, {"bytes", memory->bytes}},
           .steps = {{device, fmt::format("rank {} works here", owner->second)},
                     {device, fmt::format("another rank allocated {}", size), true}},
           .shown_by = *memory.envelope});
      break;
    }
  }
  return findings;
}

}  // namespace crosswire
