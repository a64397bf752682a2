#include "harness/run/source_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/diagnose/diagnose.h"
#include "harness/diagnose/frames.h"

namespace crosswire {
namespace {

// nvcc puts a stub, with the kernel's own name, between a launch and the runtime.
bool is_own_line(std::string_view function, std::string_view line, const std::string& kernel) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"??", ":?", "/include/", ".stub.c", "reference_impl/crosswire/", "fixtures/case_runner/"});
  return std::ranges::none_of(kOthers, [&](auto part) { return contains(line, part); }) &&
         !contains(function, "__device_stub_") && bare_name(function) != bare_name(kernel);
}

std::string own_line(const Event& event, const std::string& addr2line) {
  for (const Event& frame : field_of(event, "frames")) {
    const std::string file = text_of(frame, "file");
    const Event& address = field_of(frame, "address");
    if (is_framework_library(file) || !address.is_number_unsigned()) continue;
    const Captured answer =
        run_and_capture({{addr2line, "--inlines", "--functions", "--demangle", "--exe=" + file,
                          fmt::format("{:#x}", address.get<uint64_t>())}},
                        Capture::kOutputAndErrors);
    const auto lines = split(answer.output, '\n');
    for (size_t i = 0; answer.status == 0 && i + 1 < lines.size(); i += 2) {
      const std::string_view line = lines[i + 1].substr(0, lines[i + 1].find(" (discriminator"));
      if (is_own_line(lines[i], line, text_of(event, "kernel"))) return std::string(line);
    }
  }
  return {};
}

std::optional<std::filesystem::path> find_addr2line(const Environment& environment) {
  const Captured answer =
      run_and_capture({{environment.compiler, "-print-prog-name=addr2line"}}, Capture::kOutput);
  return find_program(std::string(trim(answer.output)));
}

}  // namespace

void add_source_lines(Events& events, const Environment& environment) {
  // Every process makes contexts, and only those that are reported are worth the search.
  const bool has_stray = !find_stray_contexts(events).empty();
  for (Event& event : events) {
    if (!event.contains("frames") || !text_of(event, "location").empty()) continue;
    if (!has_stray && text_of(event, "event") == "context-created") continue;
    if (const auto addr2line = find_addr2line(environment)) {
      event["location"] = own_line(event, *addr2line);
    }
  }
}

}  // namespace crosswire
