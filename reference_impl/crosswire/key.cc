#include "crosswire/key.h"

#include <c10/util/hash.h>

#include <iomanip>
#include <map>
#include <sstream>

namespace crosswire {

Key& Key::add(std::string tag, std::string value) {
  TORCH_CHECK_VALUE(tag.find_first_of(":\n") == tag.npos,
                    "crosswire::Key: expected a tag with no colon or line break, got ", tag);
  components_.push_back({std::move(tag), std::move(value)});
  return *this;
}

std::string Key::text() const {
  std::ostringstream out;
  for (const auto& [tag, value] : components_) out << tag << ": " << std::quoted(value) << '\n';
  return out.str();
}

// c10::sha1 leaves its state unset for an empty text.
std::string Key::digest() const { return c10::sha1("key\n" + text()).str(); }

std::vector<KeyDifference> diff(const Key& left, const Key& right) {
  std::vector<KeyDifference> all;
  std::map<std::string_view, size_t> positions;
  for (const auto& [tag, value] : left.components()) {
    positions[tag] = all.size();
    all.push_back({tag, value, std::nullopt});
  }
  for (const auto& [tag, value] : right.components()) {
    const auto [position, is_new] = positions.try_emplace(tag, all.size());
    if (is_new) all.push_back({tag, std::nullopt, std::nullopt});
    all[position->second].right = value;
  }
  std::erase_if(all, [](const KeyDifference& one) { return one.left == one.right; });
  return all;
}

std::ostream& operator<<(std::ostream& out, const Key& key) { return out << key.text(); }

std::ostream& operator<<(std::ostream& out, const KeyDifference& difference) {
  return out << difference.tag << ": " << difference.left.value_or("(absent)") << " -> "
             << difference.right.value_or("(absent)");
}

}  // namespace crosswire
