#include "harness/env/environment.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/build/runtime.h"
#include "harness/provision/eviction.h"
#include "harness/provision/folders.h"
#include "harness/provision/releases.h"
#include "harness/provision/store.h"

namespace crosswire {
namespace {

fs::path choose_interpreter(const EnvironmentChoice& choice, bool with_cuda) {
  if (choice.python.empty()) {
    return hold_environment(
        [&] { return provision_release(choice.torch, choice.index, with_cuda); });
  }
  if (const auto found = find_program(choice.python)) {
    const fs::path prefix = found->parent_path().parent_path();
    if (std::error_code absent; fs::equivalent(prefix.parent_path(), cache_root() / "envs", absent))
      hold(prefix);
    return *found;
  }
  throw Unusable(
      fmt::format("--python {}: there is no such program; name an interpreter, such as "
                  ".venv/bin/python",
                  choice.python));
}

EnvironmentChoice with_default(EnvironmentChoice choice) {
  if (!choice.torch.empty() || !choice.python.empty()) return choice;
  // The command that pip installs sets this, if its own environment has PyTorch.
  if (choice.index.empty()) choice.python = inherited_variables()["CROSSWIRE_DEFAULT_PYTHON"];
  if (choice.python.empty()) choice.torch = default_release();
  return choice;
}

Machine machine_for(const EnvironmentChoice& choice) {
  return choice.provider == kEmulated ? Machine() : survey_machine();
}

// It is named as the release's other folders are, so that it is counted and removed with them.
fs::path hold_inductor_folder(const Python& python) {
  fs::path folder =
      cache_root() / "builds" / fmt::format("torch-{}-inductor", python.torch_version);
  std::error_code read_only;
  while (!hold(folder) && !read_only) fs::create_directories(folder, read_only);
  return folder;
}

// Gives the variables what sitecustomize.py, load_provider.h and the split library look for.
void add_provider(const Environment& environment, const EnvironmentChoice& choice,
                  Variables& variables) {
  const Provider& provider = environment.provider;
  variables["CROSSWIRE_PROVIDER"] = provider.name;
  variables["CROSSWIRE_PROVIDER_LIBRARY"] =
      provider.has(Capability::kRealCuda)
          ? environment.python.torch_root / "lib/libtorch_cuda.so"
          : environment.runtime / "site/crosswire_emulated/libcrosswire_emulated.so";
  variables["CROSSWIRE_LAUNCH_LIBRARY"] =  // For the pytest plugin.
      provider.has(Capability::kRealCuda) ? library_folder() / "libcrosswire_launches.so" : "";
  variables["CROSSWIRE_TRITON_LIBRARY"] = library_folder() / "libcrosswire_triton.so";
  variables["CROSSWIRE_DEVICE_COUNT"] = std::to_string(environment.devices);
  variables["CROSSWIRE_TORCH_LIBRARY"] = environment.python.torch_root / "lib/libtorch_cpu.so";
  const fs::path shared_builds = hold_inductor_folder(environment.python);
  variables["CROSSWIRE_HEADER_DIR"] = shared_builds / "headers";
  variables["CROSSWIRE_KERNEL_DIR"] = shared_builds / "kernels";
  if (choice.memory && provider.has(Capability::kRealCuda)) {
    throw UsageError("--memory is the emulated provider's option; add --devices emulated");
  }
  if (choice.memory) variables["CROSSWIRE_DEVICE_MEMORY"] = std::to_string(*choice.memory);
  // The caller's settings have chosen the real GPUs.
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CROSSWIRE_LEASE"}) variables.erase(name);
  if (provider.name == kNative) {
    lease_gpus({provider.gpus.begin(), provider.gpus.begin() + environment.devices}, variables);
    preload("libcrosswire_lease.so", variables);
  } else if (provider.name == kSplit) {
    variables["CROSSWIRE_SPLIT"] =
        fmt::format("{},{},{}", provider.gpus.at(0).uuid, environment.devices,
                    choice.peer_access != "off" ? "peer" : "no-peer");
    // Its ranks are all on this machine. The bridge orders streams as soon as a call returns.
    for (const auto& [name, value] : Variables{{"NCCL_COMM_BLOCKING", "1"},
                                               {"NCCL_IB_DISABLE", "1"},
                                               {"NCCL_NET", "Socket"},
                                               {"NCCL_RAS_ENABLE", "0"},
                                               {"NCCL_SOCKET_IFNAME", "lo"}}) {
      variables[name] = value;
    }
    preload("libcrosswire_split.so", variables);
  }
}

}  // namespace

bool wants_cuda(const EnvironmentChoice& choice, int devices) {
  return choose_provider(choice.provider, devices, machine_for(choice), {})
      .has(Capability::kRealCuda);
}

Environment prepare_environment(const EnvironmentChoice& given, int devices, Variables variables) {
  const EnvironmentChoice choice = with_default(given);
  hold_cache();
  cache_limit();  // A bad one is refused before anything is fetched.
  if (!choice.peer_access.empty() && choice.provider != kSplit) {
    throw UsageError("--peer-access is the split provider's option; add --devices split");
  }
  const Machine machine = machine_for(choice);
  const bool with_cuda =
      choose_provider(choice.provider, devices, machine, {}).has(Capability::kRealCuda);
  Environment environment;
  environment.devices = devices;
  if (choice.python.empty()) {
    environment.release = release_named_by(choice.torch);
    variables["PYTHONNOUSERSITE"] = "1";
  }
  const Variables plain = without_provider(variables);
  environment.python = inspect_python(choose_interpreter(choice, with_cuda), plain);
  // A CPU build that was provisioned for want of a GPU is not the reason.
  const auto torch_cuda = with_cuda ? std::optional(environment.python.torch_cuda) : std::nullopt;
  environment.provider = choose_provider(choice.provider, devices, machine, torch_cuda);
  environment.python.packages["crosswire"] = config::kVersion;  // Built when a case needs it.
  environment.compiler = choose_compiler(environment.python);
  environment.runtime = ensure_runtime(environment.python, environment.compiler, plain);

  add_provider(environment, choice, variables);
  prepend_to_list(variables["PYTHONPATH"], environment.runtime / "site");
  prepend_to_list(variables["PATH"], environment.python.executable.parent_path());
  variables["CROSSWIRE_COMMAND"] = fs::read_symlink("/proc/self/exe");  // For the pytest plugin.
  // Both are for Inductor. conda-forge's finds its headers through the second.
  variables["CXX"] = environment.compiler;
  if (environment.python.is_conda()) {
    variables["CONDA_PREFIX"] = environment.python.prefix;
  }
  environment.seed = choice.seed;
  if (choice.seed) {
    variables["CROSSWIRE_SEED"] = variables["PYTHONHASHSEED"] = std::to_string(*choice.seed);
  }
  environment.variables = std::move(variables);
  return environment;
}

Variables without_provider(Variables variables) {
  for (const char* name : {"CROSSWIRE_PROVIDER", "CROSSWIRE_EVENTS", "CROSSWIRE_PROBES"}) {
    variables.erase(name);
  }
  return variables;
}

Variables callers_variables() {
  Variables variables = inherited_variables();
  for (const char* name : {"CROSSWIRE_EVENTS", "CROSSWIRE_PROBES", "CROSSWIRE_FAULT",
                           "CROSSWIRE_FORCE_MISS", "CROSSWIRE_SEED"}) {
    variables.erase(name);
  }
  return variables;
}

Variables neutral_variables() {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"TORCH", "PYTORCH", "PYTHON", "TRITON", "INDUCTOR", "AOT_", "GTEST_", "CROSSWIRE_"});
  Variables variables = inherited_variables();
  std::erase_if(variables, [&](const auto& variable) {
    // An outer crosswire's split devices are this one's GPUs.
    return variable.first != "CROSSWIRE_SPLIT" && std::ranges::any_of(kPrefixes, [&](auto prefix) {
             return variable.first.starts_with(prefix);
           });
  });
  return variables;
}

}  // namespace crosswire
