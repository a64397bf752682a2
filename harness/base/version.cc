#include "harness/base/version.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <regex>
#include <stdexcept>

#include "harness/base/text.h"

namespace crosswire {

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  for (const std::string_view part : split(text, '.')) {
    int number = 0;
    const char* const end = std::to_address(part.end());
    const auto [stop, error] = std::from_chars(std::to_address(part.begin()), end, number);
    if (error != std::errc() || number < 0) break;
    version.numbers_.push_back(number);
    if (stop != end) break;
  }
  if (version.numbers_.empty()) return std::nullopt;
  return version;
}

bool Version::starts_with(const Version& prefix) const {
  for (size_t i = 0; i < prefix.numbers_.size(); ++i) {
    if (at(i) != prefix.at(i)) return false;
  }
  return true;
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  for (size_t i = 0; i < std::max(numbers_.size(), other.numbers_.size()); ++i) {
    if (at(i) != other.at(i)) return at(i) <=> other.at(i);
  }
  return std::strong_ordering::equal;
}

VersionRange::VersionRange(std::string_view text) : text_(trim(text)) {
  if (text_.empty()) return;
  for (const std::string_view clause : split(text_, ','))
    clauses_.push_back(parse_clause(trim(clause)));
}

VersionRange::Clause VersionRange::parse_clause(std::string_view text) {
  static const std::regex kClause(
      R"((==|!=|<=|>=|~=|<|>) *(\d+(?:\.\d+)*)(\.\*|\.?(?:a|b|rc|dev|post)\d*)?(\+[\w.]+)?)");
  const std::string clause(text.substr(0, 100));
  std::smatch parts;
  const auto version =
      std::regex_match(clause, parts, kClause) ? Version::parse(parts.str(2)) : std::nullopt;
  if (version) {
    const bool wildcard = parts[3] == ".*";
    const bool is_equality = parts[1] == "==" || parts[1] == "!=";
    if ((!wildcard || is_equality) && (parts[1] != "~=" || version->numbers_.size() > 1)) {
      return {parts[1], *version, wildcard};
    }
  }
  throw std::invalid_argument(fmt::format(
      R"("{}" is not a version range; write one such as ">=2.6,<2.7" or "==2.3.*")", text));
}

bool VersionRange::holds(const Clause& clause, const Version& version) {
  const bool equal =
      clause.wildcard ? version.starts_with(clause.version) : version == clause.version;
  if (clause.comparison == "==") return equal;
  if (clause.comparison == "!=") return !equal;
  if (clause.comparison == "<") return version < clause.version;
  if (clause.comparison == "<=") return version <= clause.version;
  if (clause.comparison == ">") return version > clause.version;
  if (clause.comparison == ">=") return version >= clause.version;
  Version series = clause.version;
  series.numbers_.pop_back();
  return version >= clause.version && version.starts_with(series);
}

bool VersionRange::contains(std::string_view version) const {
  const auto parsed = Version::parse(version);
  return std::ranges::all_of(
      clauses_, [&](const Clause& clause) { return parsed && holds(clause, *parsed); });
}

}  // namespace crosswire
