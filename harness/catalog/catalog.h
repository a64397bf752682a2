#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/catalog/case.h"

namespace crosswire {

// Every .py file under the folders and every .cc file with a header, by id, less those whose file
// or folder starts with _ or a dot.
std::vector<Case> find_cases(const std::vector<std::filesystem::path>& folders);

// A pattern is an id, a folder of ids or a glob. No pattern selects all. One that selects nothing
// is a UsageError, since it is a typo that would shrink the run unnoticed.
std::vector<Case> select_cases(const std::vector<Case>& cases,
                               const std::vector<std::string>& patterns);

// The library's cases of other projects' bugs, each of which installs its project.
bool is_from_the_field(const Case& one);

}  // namespace crosswire
