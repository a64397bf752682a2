#include "harness/trace/native_frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/process.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

bool is_named(std::string_view file, std::initializer_list<std::string_view> prefixes) {
  file.remove_prefix(file.rfind('/') + 1);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return file.starts_with(prefix); });
}

// nvcc puts a stub, with the kernel's own name, between a launch and the runtime.
bool is_own_line(std::string_view function, std::string_view line, const std::string& kernel) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"??", ":?", "/include/", ".stub.c", "reference_impl/crosswire/", "fixtures/case_runner/"});
  return std::ranges::none_of(kOthers, [&](auto part) { return contains(line, part); }) &&
         !contains(function, "__device_stub_") && bare_name(function) != bare_name(kernel);
}

std::string own_line(const std::vector<events::NativeFrame>& frames, const std::string& kernel,
                     const std::filesystem::path& compiler) {
  if (frames.empty()) return {};
  const Captured name =
      run_and_capture({{compiler, "-print-prog-name=addr2line"}}, Capture::kOutput);
  const auto addr2line = find_program(std::string(trim(name.output)));
  for (const events::NativeFrame& frame : frames) {
    if (!addr2line || is_framework_library(frame.file)) continue;
    const Captured answer =
        run_and_capture({{*addr2line, "--inlines", "--functions", "--demangle",
                          "--exe=" + frame.file, fmt::format("{:#x}", frame.address)}},
                        Capture::kOutputAndErrors);
    const auto lines = split(answer.output, '\n');
    for (size_t i = 0; answer.status == 0 && i + 1 < lines.size(); i += 2) {
      const std::string_view line = lines[i + 1].substr(0, lines[i + 1].find(" (discriminator"));
      if (is_own_line(lines[i], line, kernel)) return std::string(line);
    }
  }
  return {};
}

}  // namespace

bool is_below_pytorch(std::string_view file) {
  return is_named(file, {"libcrosswire_", "libcuda.", "libcudart", "libc.so", "libpthread"});
}

bool is_framework_library(std::string_view file) {
  return is_below_pytorch(file) ||
         is_named(file, {"libc10", "libcublas", "libcudnn", "libcufft", "libcusolver",
                         "libcusparse", "libgtest", "libnccl", "libnvshmem", "libpython",
                         "libstdc++", "libtorch.", "libtorch_"});
}

std::string bare_name(std::string_view demangled) {
  std::string name;
  int depth = 0;
  for (const char c : replace_all(std::string(demangled), "(anonymous namespace)::", "")) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) name += c;
    if ((c == '>' || c == ')') && depth > 0) --depth;
  }
  if (name.ends_with(" const")) name.resize(name.rfind(' '));
  return name.substr(name.rfind(' ') + 1);
}

void add_source_lines(Events& events, const std::filesystem::path& compiler) {
  // Every process makes contexts, and only those that it never uses are worth the search.
  std::set<std::pair<int, int>> used;
  for (const Event& event : events) {
    if (const auto* use = std::get_if<events::DeviceUsed>(&event.body)) {
      used.emplace(event.process, use->device.index);
    }
  }
  for (Event& event : events) {
    auto* launch = std::get_if<events::LaunchCrossed>(&event.body);
    if (launch && launch->location.empty()) {
      launch->location = own_line(launch->frames, launch->kernel, compiler);
    }
    auto* context = std::get_if<events::ContextCreated>(&event.body);
    if (context && context->location.empty() &&
        !used.contains({event.process, context->device.index})) {
      context->location = own_line(context->frames, "", compiler);
    }
  }
}

}  // namespace crosswire
