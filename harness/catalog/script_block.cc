#include "harness/catalog/script_block.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <optional>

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

using Lines = std::vector<std::string_view>;

struct Block {
  size_t opening;
  size_t closing;  // Or where the comments end, if it is not closed.
  bool is_closed = false;
};

// As PEP 723 has it, the last closer in the run of comments ends the block.
std::optional<Block> find_block(const Lines& lines, const std::string& comment, size_t from = 0) {
  const std::string opener = comment + " /// script";
  const auto opening =
      std::find_if(lines.begin() + static_cast<std::ptrdiff_t>(from), lines.end(), [&](auto line) {
        return line.starts_with(comment) &&
               strcasecmp(std::string(trim(line)).c_str(), opener.c_str()) == 0;
      });
  if (opening == lines.end()) return std::nullopt;
  Block block{static_cast<size_t>(opening - lines.begin()), 0};
  if (!is_marker(*opening, opener)) {
    throw HeaderError(block.opening + 1, fmt::format("write \"{}\" in lower case", opener));
  }
  size_t i = block.opening + 1;
  for (; i < lines.size() && (lines[i].starts_with(comment + ' ') || trim(lines[i]) == comment);
       ++i) {
    if (is_marker(lines[i], opener)) {
      throw HeaderError(i + 1, fmt::format("a second \"{}\" header", opener));
    }
    if (is_marker(lines[i], comment + " ///")) block = {block.opening, i, true};
  }
  if (!block.is_closed) block.closing = i;
  return block;
}

// PEP 723 ignores a block that is not closed. One that was meant for us must not be lost so.
std::optional<Block> find_meant_block(const Lines& lines) {
  for (size_t from = 0; const auto block = find_block(lines, "#", from); from = block->closing) {
    const auto is_ours = [](std::string_view line) { return contains(line, "[tool.crosswire"); };
    if (block->is_closed ||
        std::any_of(&lines[block->opening], lines.data() + block->closing, is_ours)) {
      return block;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string script_block(std::string_view script, const std::string& comment) {
  const std::string text = normalised(script);
  const Lines lines = split(text, '\n');
  auto block = comment == "#" ? find_meant_block(lines) : std::nullopt;
  if (!block) block = find_block(lines, comment);
  if (!block) {
    throw HeaderError(1,
                      fmt::format("no \"{} /// script\" header; add one, or start the file's name "
                                  "with _ if it is not a case",
                                  comment));
  }
  if (!block->is_closed && block->closing < lines.size()) {
    throw HeaderError(block->closing + 1,
                      fmt::format("each line of the header must start with {0} and a plain space, "
                                  "up to a closing \"{0} ///\"",
                                  comment));
  }
  if (!block->is_closed) {
    throw HeaderError(block->opening + 1,
                      fmt::format("the header has no closing \"{} ///\"", comment));
  }
  if (const auto second = find_block(lines, comment, block->closing); second && second->is_closed) {
    throw HeaderError(second->opening + 1,
                      fmt::format("a second \"{} /// script\" header", comment));
  }
  std::string toml(block->opening + 1, '\n');
  for (size_t i = block->opening + 1; i < block->closing; ++i) {
    toml.append(lines[i].substr(std::min(comment.size() + 1, lines[i].size()))).push_back('\n');
    if (toml.size() - block->opening - 1 > kMaxHeaderKibibytes << 10U) {
      throw HeaderError(i + 1,
                        fmt::format("the header is longer than {} KiB", kMaxHeaderKibibytes));
    }
  }
  return toml;
}

bool has_script_block(std::string_view script) {
  const std::string text = normalised(script);
  return find_meant_block(split(text, '\n')).has_value();
}

std::string replace_script_block(std::string_view script, const std::string& block) {
  const std::string text = normalised(script);
  const Lines lines = split(text, '\n');
  auto begin = lines.begin();
  auto end = begin;
  if (const auto old = find_meant_block(lines)) {
    begin += static_cast<std::ptrdiff_t>(old->opening);
    end += static_cast<std::ptrdiff_t>(old->closing + (old->is_closed ? 1 : 0));
  } else {
    for (size_t i = 0; i < std::min<size_t>(2, lines.size()) && lines[i].starts_with('#'); ++i) {
      if (lines[i].starts_with("#!") || contains(lines[i], "coding")) {
        begin = end = lines.begin() + static_cast<std::ptrdiff_t>(i) + 1;
      }
    }
  }
  // Comments that followed at once could be read as a part of the block.
  const bool needs_a_break = begin == end && end != lines.end() && end->starts_with('#');
  return fmt::format("{}{}{}{}{}", fmt::join(lines.begin(), begin, "\n"),
                     begin == lines.begin() ? "" : "\n", block, needs_a_break ? "\n" : "",
                     fmt::join(end, lines.end(), "\n"));
}

}  // namespace crosswire
