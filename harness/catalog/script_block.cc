#include "harness/catalog/script_block.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/limits.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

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
  return line.starts_with(marker[0]) && trim(line) == marker;
}

}  // namespace

std::string script_block(std::string_view script, const std::string& comment) {
  const std::string opener = comment + " /// script";
  const std::string closer = comment + " ///";
  const std::string text = normalised(script);
  const auto lines = split(text, '\n');
  const auto opens = [&](std::string_view line) { return is_marker(line, opener); };
  const auto number = [&](auto line) { return static_cast<size_t>(line - lines.begin()) + 1; };

  const auto opening = std::ranges::find_if(lines, opens);
  if (opening == lines.end()) {
    throw HeaderError(
        1, fmt::format(
               "no \"{}\" header; add one, or start the file's name with _ if it is not a case",
               opener));
  }
  std::string toml(number(opening), '\n');
  for (auto line = opening + 1; line != lines.end(); ++line) {
    if (is_marker(*line, closer)) {
      const auto second = std::find_if(line, lines.end(), opens);
      if (second != lines.end())
        throw HeaderError(number(second), fmt::format("a second \"{}\" header", opener));
      return toml;
    }
    if (!line->starts_with(comment + ' ') && trim(*line) != comment) {
      throw HeaderError(number(line), fmt::format("each line of the header must start with {} and "
                                                  "a plain space, up to a closing \"{}\"",
                                                  comment, closer));
    }
    toml.append(line->substr(std::min(comment.size() + 1, line->size()))).push_back('\n');
    if (toml.size() - number(opening) > kMaxHeaderKibibytes << 10U) {
      throw HeaderError(number(line),
                        fmt::format("the header is longer than {} KiB", kMaxHeaderKibibytes));
    }
  }
  throw HeaderError(number(opening), fmt::format("the header has no closing \"{}\"", closer));
}

bool has_script_block(std::string_view script) {
  const std::string text = normalised(script);
  return std::ranges::any_of(split(text, '\n'),
                             [](std::string_view line) { return is_marker(line, "# /// script"); });
}

std::string replace_script_block(std::string_view script, const std::string& block) {
  const std::string text = normalised(script);
  const auto lines = split(text, '\n');
  const auto find = [&](auto from, std::string_view marker) {
    return std::find_if(from, lines.end(), [&](auto line) { return is_marker(line, marker); });
  };
  auto begin = find(lines.begin(), "# /// script");
  auto end = find(begin, "# ///");
  if (end != lines.end()) {
    ++end;
  } else {
    end = lines.begin();
    for (size_t i = 0; i < std::min<size_t>(2, lines.size()) && lines[i].starts_with('#'); ++i) {
      if (lines[i].starts_with("#!") || contains(lines[i], "coding")) {
        end = lines.begin() + static_cast<std::ptrdiff_t>(i) + 1;
      }
    }
    begin = end;
  }
  return fmt::format("{}{}{}{}", fmt::join(lines.begin(), begin, "\n"),
                     begin == lines.begin() ? "" : "\n", block, fmt::join(end, lines.end(), "\n"));
}

}  // namespace crosswire
