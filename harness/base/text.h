#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace crosswire {

bool contains(std::string_view text, std::string_view part);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::string first_line(std::string_view text);
std::string last_lines(std::string_view text, size_t count);

// Cuts between characters, not inside one, and marks the cut.
std::string shortened(std::string_view text, size_t bytes);

// Spells out control characters other than newlines, so that a terminal does not act on them.
std::string printable(std::string_view text);

// Such as "16.3 KiB".
std::string describe_bytes(int64_t bytes);

// One word for a POSIX shell, on one line.
std::string shell_quote(std::string_view word);

}  // namespace crosswire
