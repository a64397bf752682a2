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

StatusLine::StatusLine()
    : is_live_(isatty(STDERR_FILENO) != 0 && inherited_variables()["TERM"] != "dumb") {}

void StatusLine::set(const std::string& text) const {
  if (is_live_) std::fprintf(stderr, "\r\033[K%s", text.c_str());
}

std::string public_url(const std::string& url) {
  const size_t scheme = url.find("://");
  if (scheme == url.npos) return url;
  const size_t at = url.rfind('@', url.find('/', scheme + 3));
  return at == url.npos || at < scheme ? url : url.substr(0, scheme + 3) + url.substr(at + 1);
}

std::string rerun_command(const std::string& id, const Options& options,
                          const Environment& environment) {
  const std::string flags =
      repeated_options(options, environment) + (options.run.faults ? " --faults" : "");
  return id.starts_with('-') ? fmt::format("crosswire run{} -- {}", flags, shell_quote(id))
                             : fmt::format("crosswire run {}{}", shell_quote(id), flags);
}

std::string repeated_options(const Options& options, const Environment& environment) {
  std::string text;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) text += fmt::format(" {} {}", flag, shell_quote(value));
  };
  const EnvironmentChoice& choice = options.environment;
  add("--torch", public_url(choice.torch));
  add("--index", public_url(choice.index));
  add("--python", choice.python);
  if (choice.provider != "auto") add("--devices", choice.provider);
  add("--peer-access", choice.peer_access);
  if (choice.seed.value_or(0) != 0) add("--seed", std::to_string(choice.seed.value_or(0)));
  if (choice.memory) add("--memory", std::to_string(*choice.memory));
  if (environment.devices != kMinDevices) add("--count", std::to_string(environment.devices));
  if (options.run.timeout_seconds) add("--timeout", fmt::to_string(*options.run.timeout_seconds));
  if (options.run.no_fork) text += " --no-fork";
  for (const std::string& folder : options.case_folders) add("--cases", folder);
  for (const std::string& kernel : options.run.allowed_kernels) add("--allow-kernel", kernel);
  return text;
}

}  // namespace crosswire
