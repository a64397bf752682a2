// Keeps users' text from being read as markup.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crosswire {

// One line of Markdown that shows `text` as it is, in a table's cell too.
std::string markdown_text(std::string_view text);

// A fenced block that `text` cannot close.
std::string markdown_block(std::string_view text);

// Of cells that are Markdown already. The first row is the heading.
std::string markdown_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace crosswire
