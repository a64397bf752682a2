// The machine's GPUs, and CTest's way of sharing them out.
#pragma once

#include <string>
#include <vector>

#include "harness/base/process.h"

namespace crosswire {

struct Gpu {
  std::string uuid;
  std::string name;
};

struct Machine {
  std::vector<Gpu> gpus;                              // Those that this process may use.
  int cuda_major = 0;                                 // The newest that its driver runs.
  std::string absence = "there is no NVIDIA driver";  // Why there are none, if so.
  bool is_split = false;   // They are the devices of an outer `crosswire exec`.
  bool is_broken = false;  // It has GPUs, and the driver does not give them.
};

// Honours CUDA_VISIBLE_DEVICES and CTest's allotment. Call it before any thread starts.
Machine survey_machine();

// Keeps the GPUs that CTest's variables name, if it has allotted any. Throws Unusable.
std::vector<Gpu> allotted_by_ctest(const std::vector<Gpu>& gpus, Variables variables);

// For `ctest --resource-spec-file`.
std::string resource_file(const std::vector<Gpu>& gpus);

}  // namespace crosswire
