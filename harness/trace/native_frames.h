// The native stack in the launch probe's events, and the C++ names on it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/trace/log.h"

namespace crosswire {

// Whether this path or file name is CUDA's, PyTorch's, the system's or our own.
bool is_framework_library(std::string_view file);
// CUDA's or our own.
bool is_below_pytorch(std::string_view file);

// A demangled name with no result type, template arguments or parameters.
std::string bare_name(std::string_view demangled);

// Gives a location to each event that has a native stack and no Python line: the innermost line of
// the program's own C++. That needs line tables, and the files that were running.
void add_source_lines(Events& events, const std::filesystem::path& compiler);

}  // namespace crosswire
