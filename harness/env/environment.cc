#include "harness/env/environment.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/env/releases.h"
#include "harness/env/runtime.h"

namespace crosswire {
namespace {

// A provider that was asked for never falls back to another.
std::string choose_provider(const std::string& requested) {
  if (requested == "auto" || requested == "emulated") return "emulated";
  throw Unusable(fmt::format("this version of crosswire has no {} provider; use --devices emulated",
                             requested));
}

fs::path choose_interpreter(const EnvironmentChoice& choice) {
  if (choice.python.empty()) {
    return provision_release(choice.torch.empty() ? default_release() : choice.torch);
  }
  if (const auto found = find_program(choice.python)) return *found;
  throw Unusable(
      fmt::format("--python {}: there is no such program; name an interpreter, such as "
                  ".venv/bin/python",
                  choice.python));
}

void prepend(std::string& list, const fs::path& folder) {
  list = list.empty() ? folder.string() : folder.string() + ':' + list;
}

}  // namespace

Environment prepare_environment(const EnvironmentChoice& choice, int devices, Variables variables) {
  Environment environment;
  environment.provider = choose_provider(choice.provider);
  environment.devices = devices;
  if (choice.python.empty()) variables["PYTHONNOUSERSITE"] = "1";
  const Variables plain = without_provider(variables);
  environment.python = inspect_python(choose_interpreter(choice), plain);
  environment.python.packages["crosswire"] = config::kVersion;  // Built when a case needs it.
  environment.compiler = choose_compiler(environment.python);
  environment.runtime = ensure_runtime(environment.python, environment.compiler, plain);

  variables["CROSSWIRE_PROVIDER"] = environment.provider;
  variables["CROSSWIRE_PROVIDER_LIBRARY"] =
      environment.runtime / "site/crosswire_emulated/libcrosswire_emulated.so";
  variables["CROSSWIRE_DEVICE_COUNT"] = std::to_string(devices);
  variables.erase("CUDA_VISIBLE_DEVICES");  // The caller's setting is about its real GPUs.
  prepend(variables["PYTHONPATH"], environment.runtime / "site");
  prepend(variables["PATH"], environment.python.executable.parent_path());
  // Both are for Inductor. conda-forge's finds its headers through the second.
  variables["CXX"] = environment.compiler;
  if (fs::exists(environment.python.prefix / "conda-meta")) {
    variables["CONDA_PREFIX"] = environment.python.prefix;
  }
  environment.variables = std::move(variables);
  return environment;
}

Variables without_provider(Variables variables) {
  variables.erase("CROSSWIRE_PROVIDER");
  return variables;
}

Variables neutral_variables() {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"TORCH", "PYTORCH", "PYTHON", "TRITON", "INDUCTOR", "AOT_", "GTEST_", "CROSSWIRE_"});
  Variables variables = inherited_variables();
  std::erase_if(variables, [&](const auto& variable) {
    return std::ranges::any_of(kPrefixes,
                               [&](auto prefix) { return variable.first.starts_with(prefix); });
  });
  return variables;
}

}  // namespace crosswire
