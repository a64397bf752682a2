#pragma once

#include <string>
#include <string_view>

namespace crosswire {

// 16 hexadecimal digits, the same on every machine and in every release.
std::string digest(std::string_view text);

}  // namespace crosswire
