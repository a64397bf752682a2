#include "harness/trace/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ranges>

#include "harness/base/text.h"

namespace crosswire {
namespace {

template <class Value, class Visit>
void each_device(Value& value, const Visit& visit) {
  if constexpr (std::is_same_v<Value, events::Device>) {
    visit(value);
  } else if constexpr (events::HasFields<Value>) {
    events::each_field(value, [&](std::string_view, auto& field) { each_device(field, visit); });
  } else if constexpr (requires { value.has_value(); }) {
    if (value) each_device(*value, visit);
  } else if constexpr (requires { value.emplace_back(); }) {
    for (auto& item : value) each_device(item, visit);
  }
}

template <class... Bodies>
bool is_one_of(const Event& event) {
  return (std::holds_alternative<Bodies>(event.body) || ...);
}

}  // namespace

std::string Process::name() const {
  const std::string who = rank ? fmt::format("rank {}", *rank) : "a child process";
  return command.empty() ? who : fmt::format("{} ({})", who, shortened(command, 80));
}

std::vector<std::string> Activity::device_names() const {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const int index : indices) names.push_back(events::Device{index}.str());
  return names;
}

Trace::Trace(Events events, int main_pid, Ending ending)
    : events_(std::move(events)), main_pid_(main_pid), ending_(std::move(ending)) {
  for (size_t i = 0; i < events_.size(); ++i) events_[i].sequence = i;
  list_processes();
  find_parents();
  identify_devices();
  for (Event& event : events_) event.rank = processes_[event.process].rank;
}

void Trace::list_processes() {
  const auto process_of = [&](int pid, const Event& event) -> Process& {
    // Only a child that writes nothing is first named by another, which is then its parent.
    const int parent = pid == event.process ? 0 : event.process;
    return processes_
        .try_emplace(pid, Process{.pid = pid, .parent = parent, .started = event.sequence})
        .first->second;
  };
  processes_[main_pid_].pid = main_pid_;
  for (const Event& event : events_) {
    Process& writer = process_of(event.process, event);
    if (event.rank) writer.rank = event.rank;
    writer.used_a_device |= is_one_of<events::DeviceUsed, events::TensorMade>(event);
    if (const auto* started = std::get_if<events::ProcessStarted>(&event.body)) {
      writer.command = started->command;
    } else if (const auto* raised = std::get_if<events::Exception>(&event.body)) {
      const bool ends_it =
          raised->scope == events::Scope::kProcess || raised->scope == events::Scope::kSetUp;
      if (!ends_it || writer.exception || writer.was_stopped) continue;
      writer.exception = {&event, raised};
      writer.ended = event.sequence;
    } else if (const auto* ended = std::get_if<events::ProcessEnded>(&event.body)) {
      Process& process = process_of(ended->pid, event);
      process.status = ended->status;
      process.ended = std::min(process.ended, event.sequence);
    } else if (const auto* seen = std::get_if<events::EndingSeen>(&event.body); seen && seen->pid) {
      Process& process = process_of(*seen->pid, event);
      (seen->stopped ? process.was_stopped : process.was_seen) |=
          !seen->stopped || process.ended == kAtTheEnd;
    }
  }
  Process& main = processes_[main_pid_];
  main.was_stopped = main.was_seen = false;
  main.status.reset();
  if (ending_.kind == Ending::Kind::kExited) main.status = ending_.code;
  if (ending_.kind == Ending::Kind::kSignalled) main.status = -ending_.code;
}

void Trace::find_parents() {
  for (const auto& started : all<events::ProcessStarted>()) {
    const auto parent =
        std::ranges::find_if(started->ancestors, [&](int pid) { return processes_.contains(pid); });
    if (parent != started->ancestors.end()) processes_[started.process()].parent = *parent;
  }
  for (auto& [pid, process] : processes_) {
    if (process.parent == 0) process.parent = main_pid_;
  }
  processes_[main_pid_].parent = 0;
  // A pid that is used twice can make a loop.
  for (auto& [pid, process] : processes_) {
    size_t depth = 0;
    for (int above = process.parent; above != 0; above = processes_[above].parent) {
      if (above == pid || ++depth > processes_.size()) process.parent = above = main_pid_;
    }
  }
  for (const auto& seen : all<events::EndingSeen>()) {
    if (seen->pid) continue;
    for (auto& [pid, process] : processes_) {
      process.was_seen |= process.parent == seen.process() && process.ended < seen.sequence();
    }
  }
}

void Trace::identify_devices() {
  std::map<std::pair<int, int>, std::string> identities;
  for (const auto& named : all<events::DeviceIdentified>()) {
    identities[{named.process(), named->device.index}] = named->identity;
  }
  for (Event& event : events_) {
    const auto identify = [&](events::Device& device) {
      const auto found = identities.find({event.process, device.index});
      device.identity = found == identities.end() ? device.str() : found->second;
    };
    std::visit([&](auto& body) { each_device(body, identify); }, event.body);
  }
}

size_t Trace::first_gap() const {
  const auto gap = first<events::Gap>();
  return gap ? gap.sequence() : kAtTheEnd;
}

Activity Trace::activity() const {
  Activity activity;
  const auto note = [&](const events::Device& device) {
    activity.indices.insert(device.index);
    activity.identities.insert(device.identity);
  };
  for (const auto& made : all<events::TensorMade>()) note(made->device);
  for (const auto& used : all<events::DeviceUsed>()) note(used->device);
  activity.graphs = all<events::GraphCompiled>().size();
  activity.skipped_tests = all<events::TestSkipped>().size();
  const auto rank_of = [&](const auto& entry) -> RankActivity& {
    return activity.ranks[{entry.envelope->rank.value_or(0), entry.envelope->node.value_or(0)}];
  };
  for (const auto& joined : all<events::JobJoined>()) rank_of(joined);
  for (const auto& used : all<events::CommunicatorUsed>()) {
    rank_of(used).devices.insert(used->device.index);
  }
  for (const auto& summary : all<events::RankSummary>()) {
    RankActivity& rank = rank_of(summary);
    rank.collectives = rank.collectives.value_or(0) + summary->collectives;
    rank.last_calls = summary->recent;
    for (const auto& [device, bytes] : summary->peaks) {
      rank.peak_bytes[device.index] = std::max(rank.peak_bytes[device.index], bytes);
    }
  }
  // Counting the devices may be a script's whole subject, or its reason to give up.
  const bool gave_up = first<events::ExitCalled>() || activity.skipped_tests > 0;
  activity.exercised_cuda = !activity.indices.empty() || first<events::CudaStarted>() ||
                            (first<events::DevicesCounted>() && !gave_up);
  return activity;
}

BlindProbes Trace::blind_probes() const {
  BlindProbes probes;
  for (const auto& blind : all<events::ProbeBlind>()) probes.emplace(blind->probe, blind->reason);
  return probes;
}

bool is_background(const Event& event) {
  using namespace events;
  // Outside a compilation, the entry that a hit gives is itself the program's result.
  if (const auto* use = std::get_if<CacheUsed>(&event.body)) {
    return !use->hit || !use->compile.empty();
  }
  return is_one_of<ProcessStarted, RankTaken, TestPassed, TestSkipped, Limit, ProbeBlind,
                   DevicesCounted, CudaStarted, DeviceIdentified, DeviceUsed, TensorMade,
                   PeerEnabled, GraphCompiled, Switches, GuardsInstalled, JobJoined>(event);
}

std::string error_of(const events::Exception& exception) {
  const std::string_view message = trim(exception.message);
  return message.empty() ? exception.type : fmt::format("{}: {}", exception.type, message);
}

std::string location_of(const events::Exception& exception, const std::string& script) {
  const auto merit = [&](const events::Frame& frame) {
    if (frame.file == script) return 3;
    return frame.owner == events::Owner::kUser ? 2 : frame.owner == events::Owner::kLibrary ? 1 : 0;
  };
  const auto innermost_first = std::views::reverse(exception.frames);
  const auto best = std::ranges::max_element(innermost_first, {}, merit);
  return best == innermost_first.end() || merit(*best) == 0 ? "" : best->location();
}

std::string describe_status(int status) {
  if (status >= 0) return fmt::format("exited with status {}", status);
  const int signal = -std::max(status, -NSIG);
  return fmt::format("crashed with signal {} ({}){}", signal, strsignal(signal),
                     signal == SIGKILL ? ", as when memory runs out" : "");
}

}  // namespace crosswire
