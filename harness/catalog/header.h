#pragma once

#include <string_view>

#include "harness/catalog/case.h"
#include "harness/catalog/script_block.h"

namespace crosswire {

// Throws HeaderError. An unknown key is one, since a typo would silently drop an expectation.
Header parse_header(std::string_view script, Language language = Language::kPython);

}  // namespace crosswire
