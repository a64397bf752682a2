#pragma once

#include <filesystem>
#include <string>

#include "harness/base/process.h"
#include "harness/env/python.h"

namespace crosswire {

struct EnvironmentChoice {
  std::string torch;   // A release to provision.
  std::string python;  // Or an interpreter. With neither, the default release.
  std::string provider = "auto";
};

// Everything that is needed to run code on a provider's devices.
struct Environment {
  Python python;
  std::filesystem::path compiler;
  std::filesystem::path runtime;
  std::string provider;
  int devices = 0;
  Variables variables;  // The whole process environment that gives an interpreter the devices.
};

// Provisions and builds whatever is missing. Throws Unusable or UsageError.
Environment prepare_environment(const EnvironmentChoice& choice, int devices, Variables variables);

// Ours, less whatever would make a verdict depend on the shell that crosswire was started from.
Variables neutral_variables();

}  // namespace crosswire
