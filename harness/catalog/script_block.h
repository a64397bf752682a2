#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace crosswire {

struct HeaderError : std::runtime_error {
  HeaderError(size_t at, const std::string& cause) : runtime_error(cause), line(at) {}

  size_t line;
};

// The TOML of a script's PEP 723 block. Blank lines stand for the text before it, so that its
// line numbers are the script's. `comment` starts each of its lines: # in Python, and // in C++.
std::string script_block(std::string_view script, const std::string& comment);

// These two are for Python. A new block goes below the lines that must stay first.
bool has_script_block(std::string_view script);
std::string replace_script_block(std::string_view script, const std::string& block);

}  // namespace crosswire
