#include "harness/base/suggestion.h"

#include <algorithm>
#include <numeric>

#include "harness/base/text.h"

namespace crosswire {
namespace {

size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  word = word.substr(0, 200);
  size_t fewest = std::max<size_t>(2, word.size() / 4) + 1;
  std::string best;
  for (const std::string& candidate : candidates) {
    // A part of a name, or a name inside a path, is as good as two slips.
    const bool overlaps = std::min(word.size(), candidate.size()) > 3 &&
                          (contains(candidate, word) || contains(word, candidate));
    const size_t edits = std::min(edits_between(word, candidate), overlaps ? size_t{2} : fewest);
    if (edits < fewest && edits < word.size()) {
      fewest = edits;
      best = candidate;
    }
  }
  return best.empty() ? "" : "; did you mean " + best + '?';
}

}  // namespace crosswire
