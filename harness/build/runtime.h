// Whatever links LibTorch, built for one environment. LibTorch has no stable ABI, so it is cached
// under a key of the PyTorch build, the Python ABI, the compiler and our sources.
#pragma once

#include <filesystem>
#include <set>

#include "harness/base/errors.h"
#include "harness/provision/python.h"

namespace crosswire {

// The environment's own compiler if it has one, since that suits its libstdc++.
std::filesystem::path choose_compiler(const Python& python);

// One of the things that CMakeLists.txt can build and install.
struct Part {
  std::string description;
  std::string target;
  std::string component;
  std::set<std::filesystem::path> sources;  // Files, and folders of them.
  std::vector<std::string> definitions = {};
};

struct BuildFailure : Unusable {
  BuildFailure(std::string what_failed, std::string errors);

  std::string summary;
  std::string output;
};

// The folder that it is installed in, which is never changed once it exists. Throws BuildFailure.
std::filesystem::path ensure_part(const Part& part, const Python& python,
                                  const std::filesystem::path& compiler,
                                  const Variables& variables);

// The part that every run needs: the worker, the probes and the emulator, in bin/ and site/.
std::filesystem::path ensure_runtime(const Python& python, const std::filesystem::path& compiler,
                                     const Variables& variables);

}  // namespace crosswire
