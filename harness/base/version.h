#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosswire {

// The release numbers of a version. What follows them is dropped, so that 2.14.0.dev1 and
// 2.14.0a0+git count as 2.14.0: a nightly has the bugs and fixes of the release that it leads to.
class Version {
 public:
  static std::optional<Version> parse(std::string_view text);

  bool starts_with(const Version& prefix) const;
  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  friend class VersionRange;
  int at(size_t position) const { return position < numbers_.size() ? numbers_[position] : 0; }

  std::vector<int> numbers_;
};

// A PEP 440 specifier set, such as ">=2.6,<2.7", "==2.3.*" or "~=1.14". Empty means any version.
class VersionRange {
 public:
  // Throws std::invalid_argument.
  explicit VersionRange(std::string_view text = "");

  bool contains(std::string_view version) const;
  const std::string& text() const { return text_; }

 private:
  struct Clause {
    std::string comparison;
    Version version;
    bool wildcard = false;
  };

  static Clause parse_clause(std::string_view text);
  static bool holds(const Clause& clause, const Version& version);

  std::string text_;
  std::vector<Clause> clauses_;
};

}  // namespace crosswire
