#include "harness/catalog/script_block.h"

#include <algorithm>

#include "harness/base/text.h"

namespace crosswire {
namespace {

constexpr std::string_view kOpening = "# /// script";
constexpr std::string_view kClosing = "# ///";

// Python itself accepts a byte order mark and all three kinds of line end.
std::string normalised(std::string_view script) {
  if (script.starts_with("\xFF\xFE") || script.starts_with("\xFE\xFF") ||
      contains(script, std::string_view("\0", 1))) {
    throw HeaderError(1, "the file is UTF-16 or binary; save it as UTF-8");
  }
  if (script.starts_with("\xEF\xBB\xBF")) script.remove_prefix(3);
  return replace_all(replace_all(std::string(script), "\r\n", "\n"), "\r", "\n");
}

bool is_marker(std::string_view line, std::string_view marker) {
  return line.starts_with('#') && trim(line) == marker;
}

}  // namespace

std::string script_block(std::string_view script) {
  const std::string text = normalised(script);
  const auto lines = split(text, '\n');
  const auto opens = [](std::string_view line) { return is_marker(line, kOpening); };
  const auto number = [&](auto line) { return static_cast<size_t>(line - lines.begin()) + 1; };

  const auto opening = std::ranges::find_if(lines, opens);
  if (opening == lines.end()) {
    throw HeaderError(1,
                      "no \"# /// script\" header; add one, or start the file's name with _ if it "
                      "is not a case");
  }
  std::string toml(number(opening), '\n');
  for (auto line = opening + 1; line != lines.end(); ++line) {
    if (is_marker(*line, kClosing)) {
      const auto second = std::find_if(line, lines.end(), opens);
      if (second != lines.end())
        throw HeaderError(number(second), "a second \"# /// script\" header");
      return toml;
    }
    if (!line->starts_with("# ") && trim(*line) != "#") {
      throw HeaderError(
          number(line),
          "each line of the header must start with # and a plain space, up to a closing \"# ///\"");
    }
    toml.append(line->substr(std::min<size_t>(2, line->size()))).push_back('\n');
  }
  throw HeaderError(number(opening), "the header has no closing \"# ///\"");
}

}  // namespace crosswire
