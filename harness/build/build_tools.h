// The tools that build what links LibTorch.
#pragma once

#include <string>

namespace crosswire {

struct BuildTools {
  std::string cmake;
  std::string generator;
  std::string make_program;
  std::string compiler;      // For an environment that has none, on a machine that has none.
  std::string gtest_folder;  // Empty if there is no GoogleTest, which only C++ cases need.
  std::string json_folder;
};

// Those that built the harness, while they last: an installation outlives them, and a wheel moves
// to other machines. Then the pinned ones, or the system's. Throws Unusable.
const BuildTools& build_tools();

}  // namespace crosswire
