#pragma once

#include <string>
#include <vector>

#include "harness/catalog/case.h"

namespace crosswire {

// A Markdown page of the cases' headers, with a table for each folder.
std::string format_catalogue(const std::vector<Case>& cases);

}  // namespace crosswire
