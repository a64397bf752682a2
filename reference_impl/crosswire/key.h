#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosswire {

// A cache key: tagged components, so that a person can see what it holds and what it lacks.
class Key {
 public:
  struct Component {
    std::string tag;
    std::string value;

    bool operator==(const Component&) const = default;
  };

  // Each tag is for one component.
  Key& add(std::string tag, std::string value);

  const std::vector<Component>& components() const { return components_; }

  // A `tag: "value"` line for each component. Two keys have one text only if they are equal.
  std::string text() const;
  // 40 hexadecimal digits.
  std::string digest() const;

  bool operator==(const Key&) const = default;

 private:
  std::vector<Component> components_;
};

struct KeyDifference {
  std::string tag;
  std::optional<std::string> left;  // Nothing if that key lacks the component.
  std::optional<std::string> right;

  bool operator==(const KeyDifference&) const = default;
};

std::vector<KeyDifference> diff(const Key& left, const Key& right);

std::ostream& operator<<(std::ostream& out, const Key& key);
std::ostream& operator<<(std::ostream& out, const KeyDifference& difference);

}  // namespace crosswire
