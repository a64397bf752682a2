// Kernels that crossed devices, and contexts that nothing needed.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"
#include "harness/trace/native_frames.h"

namespace crosswire {
namespace {

using events::ContextCreated;
using events::LaunchCrossed;

constexpr size_t kLongestName = 100;

bool is_a_copy(const LaunchCrossed& launch) {
  return contains(launch.kernel, "copy_kernel_cuda") ||
         std::ranges::any_of(launch.frames, [](const events::NativeFrame& frame) {
           return frame.function.starts_with("at::native::copy_(");
         });
}

// PyTorch turns peer access on at its first copy, which says nothing of what the program means.
bool is_deliberate(const Trace& trace, const Entry<LaunchCrossed>& launch) {
  if (launch->through != events::Through::kMemory) return false;
  return is_a_copy(*launch) || bare_name(launch->kernel).starts_with("nccl") ||
         std::ranges::any_of(trace.all<events::PeerEnabled>(), [&](const auto& enabled) {
           return enabled.process() == launch.process() && enabled->device == launch->device &&
                  enabled->peer.value_or(launch->owner) == launch->owner &&
                  !is_framework_library(enabled->by);
         });
}

Finding foreign_launch(const Entry<LaunchCrossed>& launch) {
  const std::string name =
      launch->kernel.size() > kLongestName ? bare_name(launch->kernel) : launch->kernel;
  const std::string through = events::name_of(launch->through);
  const std::string device = launch->device.str();
  const std::string owner = launch->owner.str();
  Finding finding{
      .message = fmt::format("kernel {} was launched on {} with {} of {}", name, device,
                             through == "memory" ? through : "a " + through, owner),
      .location = launch->location,
      .facts = {{"kernel", launch->kernel},
                {"through", through},
                {"parameter",
                 launch->parameter ? nlohmann::ordered_json(*launch->parameter) : nullptr},
                {"expected", owner},
                {"actual", device}},
      .steps = {{owner, "owns the " + through},
                {device, fmt::format("launched {} with it", name), true}},
      .shown_by = *launch.envelope};
  if (launch->through == events::Through::kContext) {
    finding.message = fmt::format("kernel {} was launched from a thread that has no context", name);
    finding.steps = {{owner, "loaded " + name}, {device, "launched it from a new thread", true}};
    finding.details.push_back(fmt::format(
        "{} counts as current in a new thread, so no guard made its context current", device));
  } else if (launch->failed) {
    finding.details.emplace_back("the driver refused it");
  } else if (!launch->parameter) {
    finding.details.emplace_back("this driver took it, but others refuse it");
  } else {
    finding.details.push_back(fmt::format(
        "parameter {} points there; that needs peer access, and is not ordered with the work of {}",
        *launch->parameter, owner));
  }
  if (!launch->location.empty()) finding.details.push_back("launched at " + launch->location);
  return finding;
}

// The Python function, or else the innermost native one that has a name and is more than a guard.
std::string call_behind(const ContextCreated& creation) {
  if (!creation.call.empty()) return creation.call;
  for (const events::NativeFrame& frame : creation.frames) {
    const std::string& function = frame.function;
    const bool is_a_guard = function.starts_with("c10::cuda::") && contains(function, "Device(");
    if (!function.empty() && !is_a_guard && !is_below_pytorch(frame.file))
      return bare_name(function);
  }
  return "an unnamed function";
}

enum class Use : std::uint8_t { kNone, kByCompiler, kByScript };

// By process and index. Each loop overrides the one before, as it knows better who asked.
std::map<std::pair<int, int>, Use> uses_of_devices(const Trace& trace) {
  std::map<std::pair<int, int>, Use> uses;
  for (const auto& used : trace.all<events::DeviceUsed>()) {
    uses[{used.process(), used->device.index}] = Use::kByScript;
  }
  for (const bool compiling : {true, false}) {
    for (const auto& made : trace.all<events::TensorMade>()) {
      if (made->compiling != compiling) continue;
      uses[{made.process(), made->device.index}] = compiling ? Use::kByCompiler : Use::kByScript;
    }
  }
  for (const auto& graph : trace.all<events::GraphCompiled>()) {
    for (const auto& device : graph->devices)
      uses[{graph.process(), device.index}] = Use::kByScript;
  }
  return uses;
}

}  // namespace

bool selects_a_device(const std::string& call) {
  return call == "torch.cuda.set_device" || call == "torch.accelerator.set_device_index" ||
         ((call.starts_with("torch.cuda.") || call.starts_with("torch.accelerator.")) &&
          call.ends_with(".__enter__"));
}

Findings find_foreign_launches(const Trace& trace) {
  Findings findings;
  for (const auto& launch : trace.all<LaunchCrossed>()) {
    if (!is_deliberate(trace, launch)) findings.push_back(foreign_launch(launch));
  }
  return findings;
}

Findings find_stray_contexts(const Trace& trace) {
  auto uses = uses_of_devices(trace);
  Findings findings;
  for (const auto& creation : trace.all<ContextCreated>()) {
    const std::string call = call_behind(*creation);
    const Use use = uses[{creation.process(), creation->device.index}];
    if (use == Use::kByScript || selects_a_device(call)) continue;
    const std::string device = creation->device.str();
    const std::string& location = creation->location;
    findings.push_back(
        {.severity = Severity::kNote,
         .message = fmt::format(
             "{} got a context, but {}", device,
             use == Use::kNone ? "no memory and no kernel" : "only for the compiler's own tensors"),
         .details = {fmt::format("made by {}{}{}", call, location.empty() ? "" : " at ", location)},
         .location = location,
         .facts = {{"actual", device}, {"call", call}},
         .steps = {{device, call + " made a context here"}},
         .shown_by = *creation.envelope});
  }
  return findings;
}

void drop_launches_of(const std::vector<std::string>& patterns, Events& events) {
  std::erase_if(events, [&](const Event& event) {
    const auto* launch = std::get_if<LaunchCrossed>(&event.body);
    return launch && std::ranges::any_of(patterns, [&](const std::string& pattern) {
             const std::string& kernel = launch->kernel;
             return pattern == kernel || fnmatch(pattern.c_str(), kernel.c_str(), 0) == 0 ||
                    fnmatch(pattern.c_str(), bare_name(kernel).c_str(), 0) == 0;
           });
  });
}

}  // namespace crosswire
