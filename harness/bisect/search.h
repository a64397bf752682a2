// Decides which builds to try, and reads the answer off those that were tried.
#pragma once

#include <cstddef>
#include <cstdint>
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

}  // namespace crosswire::bisect
