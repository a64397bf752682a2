// Kernels that crossed devices, and contexts that nothing needed.
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"
#include "harness/diagnose/frames.h"

namespace crosswire {
namespace {

constexpr size_t kLongestName = 100;

std::string device_in(const Event& event, const char* field) {
  return "cuda:" + field_of(event, field).dump();
}

// An event of this name, about the same device in the same process, that also satisfies `fits`.
template <class Fits>
bool goes_with(const Events& events, const char* name, const Event& other, const Fits& fits) {
  return std::ranges::any_of(events_named(events, name), [&](const Event* event) {
    return field_of(*event, "pid") == field_of(other, "pid") &&
           field_of(*event, "device") == field_of(other, "device") && fits(*event);
  });
}

bool is_a_copy(const Event& launch) {
  return contains(text_of(launch, "kernel"), "copy_kernel_cuda") ||
         std::ranges::any_of(field_of(launch, "frames"), [](const Event& frame) {
           return text_of(frame, "function").starts_with("at::native::copy_(");
         });
}

// PyTorch turns peer access on at its first copy, which says nothing of what the program means.
bool is_deliberate(const Events& events, const Event& launch) {
  if (text_of(launch, "through") != "memory") return false;
  return is_a_copy(launch) || bare_name(text_of(launch, "kernel")).starts_with("nccl") ||
         goes_with(events, "peer-enabled", launch, [&](const Event& enabled) {
           return field_of(enabled, "peer") == field_of(launch, "owner") &&
                  !is_framework_library(text_of(enabled, "by"));
         });
}

Finding foreign_launch(const Event& launch) {
  const std::string kernel = text_of(launch, "kernel");
  const std::string through = text_of(launch, "through");
  const std::string device = device_in(launch, "device");
  const std::string owner = device_in(launch, "owner");
  const std::string location = text_of(launch, "location");
  const Event& parameter = field_of(launch, "parameter");
  std::vector<std::string> details;
  if (field_of(launch, "failed") == true) {
    details.emplace_back("the driver refused it");
  } else if (parameter.is_null()) {
    details.emplace_back("this driver took it, but others refuse it");
  } else {
    details.push_back(
        fmt::format("parameter {} points there; that needs peer access, and is not "
                    "ordered with the work of {}",
                    parameter.dump(), owner));
  }
  if (!location.empty()) details.push_back("launched at " + location);
  return {kForeignLaunch,
          Severity::kError,
          fmt::format("kernel {} was launched on {} with {} of {}",
                      kernel.size() > kLongestName ? bare_name(kernel) : kernel, device,
                      through == "memory" ? through : "a " + through, owner),
          details,
          {{"kernel", kernel},
           {"through", through},
           {"parameter", parameter},
           {"expected", owner},
           {"actual", device},
           {"location", location}}};
}

bool is_a_selection(const std::string& call) {
  return call == "torch.cuda.set_device" || call == "torch.accelerator.set_device_index" ||
         ((call.starts_with("torch.cuda.") || call.starts_with("torch.accelerator.")) &&
          call.ends_with(".__enter__"));
}

// The Python function, or else the innermost native one that has a name and is more than a guard.
std::string call_behind(const Event& creation) {
  if (std::string call = text_of(creation, "call"); !call.empty()) return call;
  for (const Event& frame : field_of(creation, "frames")) {
    const std::string function = text_of(frame, "function");
    const bool is_a_guard = function.starts_with("c10::cuda::") && contains(function, "Device(");
    if (function.empty() || is_a_guard || is_below_pytorch(text_of(frame, "file"))) continue;
    return bare_name(function);
  }
  return "an unnamed function";
}

enum class Use : std::uint8_t { kNone, kByCompiler, kByScript };

Use use_of(const Events& events, const Event& creation) {
  const auto made_tensor = [&](bool compiling) {
    return goes_with(events, "tensor-made", creation, [&](const Event& made) {
      return (field_of(made, "compiling") == true) == compiling;
    });
  };
  const bool is_in_a_graph =
      std::ranges::any_of(events_named(events, "graph-compiled"), [&](const Event* graph) {
        return field_of(*graph, "pid") == field_of(creation, "pid") &&
               std::ranges::count(field_of(*graph, "devices"), field_of(creation, "device")) > 0;
      });
  if (is_in_a_graph || made_tensor(false)) return Use::kByScript;
  if (made_tensor(true)) return Use::kByCompiler;
  const auto any = [](const Event&) { return true; };
  return goes_with(events, "device-used", creation, any) ? Use::kByScript : Use::kNone;
}

}  // namespace

Findings find_foreign_launches(const Events& events) {
  Findings findings;
  for (const Event* launch : events_named(events, "launch-crossed")) {
    if (!is_deliberate(events, *launch)) findings.push_back(foreign_launch(*launch));
  }
  return findings;
}

Findings find_stray_contexts(const Events& events) {
  Findings findings;
  for (const Event* creation : events_named(events, "context-created")) {
    const std::string call = call_behind(*creation);
    const Use use = use_of(events, *creation);
    if (use == Use::kByScript || is_a_selection(call)) continue;
    const std::string device = device_in(*creation, "device");
    const std::string location = text_of(*creation, "location");
    findings.push_back(
        {kStrayContext,
         Severity::kNote,
         fmt::format(
             "{} got a context, but {}", device,
             use == Use::kNone ? "no memory and no kernel" : "only for the compiler's own tensors"),
         {fmt::format("made by {}{}{}", call, location.empty() ? "" : " at ", location)},
         {{"actual", device}, {"call", call}, {"location", location}}});
  }
  return findings;
}

void drop_launches_of(const std::vector<std::string>& patterns, Events& events) {
  std::erase_if(events, [&](const Event& event) {
    if (text_of(event, "event") != "launch-crossed") return false;
    const std::string kernel = text_of(event, "kernel");
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return pattern == kernel || fnmatch(pattern.c_str(), kernel.c_str(), 0) == 0 ||
             fnmatch(pattern.c_str(), bare_name(kernel).c_str(), 0) == 0;
    });
  });
}

}  // namespace crosswire
