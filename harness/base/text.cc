#include "harness/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace crosswire {
namespace {

bool is_control(char c) { return std::iscntrl(static_cast<unsigned char>(c)) != 0; }

}  // namespace

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == text.npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != text.npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string replaced;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, done)) != text.npos; done = at + from.size()) {
    replaced.append(text, done, at - done).append(to);
  }
  text.replace(0, done, replaced);
  return text;
}

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::string shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80U) --bytes;
  return std::string(text.substr(0, bytes)) + " ...";
}

std::string last_lines(std::string_view text, size_t count) {
  const auto lines = split(trim(text), '\n');
  const auto kept = static_cast<std::ptrdiff_t>(std::min(count, lines.size()));
  return fmt::format("{}", fmt::join(lines.end() - kept, lines.end(), "\n"));
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (is_control(c) && c != '\n' && c != '\t') {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      result += c;
    }
  }
  return result;
}

std::string describe_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
  double size = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMG";
  for (; size >= 1024 && units.size() > 1; units.remove_prefix(1)) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, units[0]);
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+./:,@", {&c, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  if (std::ranges::none_of(word, is_control)) {
    return "'" + replace_all(std::string(word), "'", R"('\'')") + "'";
  }
  const std::string escaped = replace_all(replace_all(std::string(word), "\\", "\\\\"), "'", "\\'");
  return "$'" + replace_all(printable(escaped), "\n", "\\n") + "'";
}

}  // namespace crosswire
