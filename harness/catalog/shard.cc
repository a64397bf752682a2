#include "harness/catalog/shard.h"

#include <fmt/format.h>

#include <regex>

#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"

namespace crosswire {

Shard parse_shard(const std::string& text) {
  if (std::smatch parts;
      text.size() < 20 && std::regex_match(text, parts, std::regex(R"((\d{1,9})/(\d{1,9}))"))) {
    const Shard shard{std::stoul(parts[1]), std::stoul(parts[2])};
    if (shard.index >= 1 && shard.index <= shard.count && shard.count <= kMaxShards) return shard;
  }
  throw UsageError(
      fmt::format("--shard takes I/N, such as 1/4, with I from 1 to N and N up to {}; not {}",
                  kMaxShards, shell_quote(text)));
}

bool is_in_shard(const std::string& id, const Shard& shard) {
  return std::stoull(digest(id), nullptr, 16) % shard.count == shard.index - 1;
}

std::string selection_digest(const std::vector<Case>& cases) {
  std::string text;
  for (const Case& subject : cases) {
    const bool is_readable = subject.defect.empty() && fs::is_regular_file(subject.path);
    text += digest(subject.id) + digest(is_readable ? read_file(subject.path) : "");
  }
  return digest(text);
}

}  // namespace crosswire
