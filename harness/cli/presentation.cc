#include "harness/cli/presentation.h"

#include <fmt/format.h>

#include "harness/base/files.h"
#include "harness/base/text.h"

namespace crosswire {

ConsoleStyle console_style(const Environment& environment) {
  Variables variables = inherited_variables();
  return {
      fmt::format("torch {}, {} x{}", environment.python.torch_version, environment.provider.name,
                  environment.devices),
      {environment.python.torch_root.parent_path(), fs::current_path()},
      isatty(STDOUT_FILENO) != 0 && variables["NO_COLOR"].empty() && variables["TERM"] != "dumb"};
}

void show(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

std::string repeated_options(const Options& options, const Environment& environment) {
  std::string text;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) text += fmt::format(" {} {}", flag, shell_quote(value));
  };
  const EnvironmentChoice& choice = options.environment;
  add("--torch", choice.torch);
  add("--python", choice.python);
  if (choice.provider != "auto") add("--devices", choice.provider);
  add("--peer-access", choice.peer_access);
  if (choice.memory) add("--memory", std::to_string(*choice.memory));
  if (environment.devices != kMinDevices) add("--count", std::to_string(environment.devices));
  if (options.run.timeout_seconds) add("--timeout", fmt::to_string(*options.run.timeout_seconds));
  for (const std::string& folder : options.case_folders) add("--cases", folder);
  for (const std::string& kernel : options.run.allowed_kernels) add("--allow-kernel", kernel);
  return text;
}

}  // namespace crosswire
