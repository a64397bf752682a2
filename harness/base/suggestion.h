#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crosswire {

// "; did you mean X?" for the candidate that `word` is most likely a slip for, or else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace crosswire
