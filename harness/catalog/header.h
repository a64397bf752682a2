#pragma once

#include <string_view>

#include "harness/catalog/case.h"
#include "harness/catalog/script_block.h"

namespace crosswire {

// Throws HeaderError. An unknown key is one, since a typo would silently drop an expectation.
Header parse_header(std::string_view script, Language language = Language::kPython);

// The same for any script, which need have no header, or one for other tools alone.
Header parse_script_header(std::string_view script);

}  // namespace crosswire
