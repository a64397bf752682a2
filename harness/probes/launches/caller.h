// How the launch probe, which links no Python, learns which Python line is running.
#pragma once

#include <array>

namespace crosswire::probes {

// No std::string, as the two sides have their own C++ libraries.
struct PythonCaller {
  std::array<char, 4200> location;  // "file:line", outside PyTorch.
  std::array<char, 256> call;       // PyTorch's Python function that the line called, if any.
};

using FindPythonCaller = void (*)(PythonCaller*);

extern "C" [[gnu::visibility("default")]] void crosswire_set_python_caller(FindPythonCaller find);

}  // namespace crosswire::probes
