#include "harness/report/markup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/text.h"

namespace crosswire {

std::string markdown_text(std::string_view text) {
  constexpr std::string_view kActive = "\\`*_[]<>|&~#$";
  std::string escaped;
  for (const char c : printable(trim(text))) {
    if (kActive.find(c) != kActive.npos) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string markdown_block(std::string_view text) {
  size_t longest = 2;
  size_t run = 0;
  for (const char c : text) longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  return fmt::format("{0}text\n{1}\n{0}\n", std::string(longest + 1, '`'), printable(trim(text)));
}

std::string markdown_table(const std::vector<std::vector<std::string>>& rows) {
  std::string table;
  for (const auto& row : rows) {
    const bool is_heading = table.empty();
    table += fmt::format("| {} |\n", fmt::join(row, " | "));
    if (is_heading) {
      table += fmt::format("|{}|\n", fmt::join(std::vector<std::string>(row.size(), "---"), "|"));
    }
  }
  return table;
}

}  // namespace crosswire
