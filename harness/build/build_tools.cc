#include "harness/build/build_tools.h"

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/provision/folders.h"
#include "harness/provision/provision.h"

namespace crosswire {
namespace {

BuildTools find_build_tools() {
  BuildTools tools{config::kCMake,    config::kGenerator,   config::kMakeProgram,
                   config::kCompiler, config::kGTestFolder, config::kJsonFolder};
  if (find_program(tools.cmake) && find_program(tools.make_program)) return tools;
  if (const auto pinned = provision({"tools", "--file", source_root() / "harness/env/tools.txt"})) {
    return {*pinned / "bin/cmake",       "Ninja",
            *pinned / "bin/ninja",       *pinned / "bin/g++",
            *pinned / "lib/cmake/GTest", *pinned / "share/cmake/nlohmann_json"};
  }
  const auto cmake = find_program("cmake");
  const auto ninja = find_program("ninja");
  const auto make = ninja ? ninja : find_program("make");
  if (!cmake || !make) {
    throw Unusable(
        "building the emulator needs cmake and ninja or make; install them (pip install cmake "
        "ninja), or micromamba, which fetches them");
  }
  tools.cmake = *cmake;
  tools.generator = ninja ? "Ninja" : "Unix Makefiles";
  tools.make_program = *make;
  if (!fs::exists(tools.gtest_folder)) tools.gtest_folder.clear();
  return tools;
}

}  // namespace

const BuildTools& build_tools() {
  static const BuildTools tools = find_build_tools();
  return tools;
}

}  // namespace crosswire
