#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/base/process.h"
#include "harness/env/provider.h"
#include "harness/provision/python.h"

namespace crosswire {

struct EnvironmentChoice {
  std::string torch;   // A release or a wheel to provision.
  std::string python;  // Or an interpreter. With neither, the default.
  std::string index;   // Where the release comes from: a URL, kPypi, or empty for anywhere.
  std::string provider = "auto";
  std::string peer_access;         // Between split devices: "on", "off", or empty for on.
  std::optional<uint64_t> memory;  // Of each emulated device, in bytes.
  std::optional<uint32_t> seed;
};

// Something that is built only for the runs that need it.
struct Built {
  std::filesystem::path path;  // Empty if it could not be.
  std::string obstacle = {};
  bool failed = false;  // The build broke, as against lacking something that it needs.
  std::string log = {};
};

// The packages that were installed for one case.
struct Additions {
  std::filesystem::path site;
  Python python;         // The environment's, with them.
  std::string obstacle;  // Why they could not be.
};

// Everything that is needed to run code on a provider's devices.
struct Environment {
  std::string release;  // Empty for the user's own interpreter.
  Python python;
  std::filesystem::path compiler;
  std::filesystem::path runtime;
  Provider provider;
  int devices = 0;
  std::optional<uint32_t> seed;
  Variables variables;   // The whole process environment that gives an interpreter the devices.
  Built python_package;  // The reference's.
  std::map<std::filesystem::path, Built> programs;  // For each folder of C++ cases.
  std::map<std::string, Additions> additions;       // By the case's id.

  const Python& python_for(const std::string& id) const {
    return additions.contains(id) ? additions.at(id).python : python;
  }
};

// Whether a CUDA build is called for. Throws Unusable if the provider cannot serve.
bool wants_cuda(const EnvironmentChoice& choice, int devices);

// Provisions and builds whatever is missing. Throws Unusable or UsageError.
Environment prepare_environment(const EnvironmentChoice& given, int devices, Variables variables);

// For the interpreters that crosswire itself runs, which must start plain.
Variables without_provider(Variables variables);

// Ours, less whatever would make a verdict depend on the shell that crosswire was started from.
Variables neutral_variables();

// Ours, less what would hide the script from the probes.
Variables callers_variables();

}  // namespace crosswire
