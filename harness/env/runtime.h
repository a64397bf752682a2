// The runtime: the worker, the probes and the emulator, built for one environment.
// LibTorch has no stable ABI, so it is cached under a key of the PyTorch build, the Python ABI, the
// compiler and our sources.
#pragma once

#include <filesystem>

#include "harness/env/python.h"

namespace crosswire {

// The environment's own compiler if it has one, since that suits its libstdc++.
std::filesystem::path choose_compiler(const Python& python);

// The folder that holds bin/ and site/. It is never changed once it exists.
std::filesystem::path ensure_runtime(const Python& python, const std::filesystem::path& compiler,
                                     const Variables& variables);

}  // namespace crosswire
