// Decides which builds to try, and reads the answer off those that were tried.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace crosswire::bisect {

// A build, in a list that has the oldest first.
struct Point {
  enum class State : std::uint8_t { kUntried, kUnjudged, kPassed, kFailed };

  State state = State::kUntried;
  int failure = 0;  // Which way it failed. 0 is the one that is followed.
  int cost = 0;     // Of trying it. Near the middle of a gap, the cheapest is taken.
};

using Points = std::vector<Point>;

// None when the search is over. Several can be tried at once.
std::vector<size_t> next_points(const Points& points);

// The build that is most likely tried after those in `trying`, and whether it is whatever they
// give.
struct Forecast {
  size_t point;
  bool is_certain;
};
std::optional<Forecast> forecast(Points points, const std::vector<size_t>& trying);

// At most, if no further change turns up.
size_t steps_left(const Points& points);

struct Change {
  enum class Kind : std::uint8_t { kFixed, kBroken, kChanged };

  size_t last_old;
  size_t first_new;
  Kind kind;

  bool operator==(const Change&) const = default;
};

// Where the followed failure comes and goes. Only if it never gives way to a pass, where one
// failure gives way to another.
std::vector<Change> changes_in(const Points& points);

// The side of a change that is conda-forge's, if the other is a wheel.
inline std::optional<size_t> odd_one_out(const Change& change, std::string_view old_packager,
                                         std::string_view new_packager) {
  if (old_packager.empty() || new_packager.empty() || old_packager == new_packager) return {};
  return old_packager == "conda-forge" ? change.last_old : change.first_new;
}

}  // namespace crosswire::bisect
