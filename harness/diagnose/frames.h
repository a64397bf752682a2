// The native stack in the launch probe's events, and the C++ names on it.
#pragma once

#include <string>
#include <string_view>

namespace crosswire {

// Whether this path or file name is CUDA's, PyTorch's, the system's or our own.
bool is_framework_library(std::string_view file);
// CUDA's or our own.
bool is_below_pytorch(std::string_view file);

// A demangled name with no result type, template arguments or parameters.
std::string bare_name(std::string_view demangled);

}  // namespace crosswire
