#include "harness/bisect/search.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

namespace crosswire::bisect {
namespace {

using State = Point::State;
using Indices = std::vector<size_t>;

bool is_judged(const Point& point) { return point.state >= State::kPassed; }

bool differ(const Point& one, const Point& other) {
  return one.state != other.state || (one.state == State::kFailed && one.failure != other.failure);
}

template <class Keep>
Indices indices_where(const Points& points, const Keep& keep) {
  Indices kept;
  for (size_t i = 0; i < points.size(); ++i) {
    if (keep(points[i])) kept.push_back(i);
  }
  return kept;
}

// An end that cannot be judged gives way to its neighbour.
Indices untried_ends(const Points& points) {
  Indices ends =
      indices_where(points, [](const Point& point) { return point.state != State::kUnjudged; });
  if (ends.size() > 2) ends = {ends.front(), ends.back()};
  std::erase_if(ends, [&](size_t end) { return points[end].state != State::kUntried; });
  return ends;
}

struct Gaps {
  std::vector<Indices> untried;
  bool is_scan = false;  // Nothing differs yet, so any build might.
};

Gaps open_gaps(const Points& points) {
  const Indices judged = indices_where(points, is_judged);
  const auto is_followed = [&](size_t i) {
    return points[i].state == State::kFailed && points[i].failure == 0;
  };
  Gaps gaps;
  gaps.is_scan =
      std::ranges::none_of(judged, is_followed) ||
      std::ranges::none_of(judged, [&](size_t i) { return differ(points[judged[0]], points[i]); });
  for (size_t n = 1; n < judged.size(); ++n) {
    if (!gaps.is_scan && !differ(points[judged[n - 1]], points[judged[n]])) continue;
    Indices gap;
    for (size_t i = judged[n - 1] + 1; i < judged[n]; ++i) {
      if (points[i].state == State::kUntried) gap.push_back(i);
    }
    if (!gap.empty()) gaps.untried.push_back(std::move(gap));
  }
  std::ranges::stable_sort(gaps.untried, std::greater(), &Indices::size);
  return gaps;
}

size_t near_middle(const Indices& gap, const Points& points) {
  const size_t margin = gap.size() / 4;
  const auto rank = [&](size_t n) {
    const size_t after = gap.size() - 1 - n;
    return std::pair(points[gap[n]].cost, std::max(n, after));
  };
  size_t best = margin;
  for (size_t n = margin; n < gap.size() - margin; ++n) {
    if (rank(n) < rank(best)) best = n;
  }
  return gap[best];
}

std::vector<Change> changes_among(const Indices& chosen, const Points& points) {
  std::vector<Change> changes;
  for (size_t n = 1; n < chosen.size(); ++n) {
    const Point& old = points[chosen[n - 1]];
    const Point& young = points[chosen[n]];
    if (!differ(old, young)) continue;
    changes.push_back({chosen[n - 1], chosen[n],
                       young.state == State::kPassed ? Change::Kind::kFixed
                       : old.state == State::kPassed ? Change::Kind::kBroken
                                                     : Change::Kind::kChanged});
  }
  return changes;
}

}  // namespace

Indices next_points(const Points& points) {
  Indices next = untried_ends(points);
  if (!next.empty()) return next;
  for (const Indices& gap : open_gaps(points).untried) next.push_back(near_middle(gap, points));
  return next;
}

std::optional<Forecast> forecast(Points points, const Indices& trying) {
  const size_t outcomes = size_t{1} << trying.size();
  std::map<size_t, size_t> votes;
  for (size_t outcome = 0; outcome < outcomes; ++outcome) {
    for (size_t n = 0; n < trying.size(); ++n) {
      points[trying[n]].state = (outcome >> n & 1U) != 0 ? State::kFailed : State::kPassed;
    }
    if (const Indices next = next_points(points); !next.empty()) ++votes[next[0]];
  }
  if (votes.empty()) return std::nullopt;
  const auto most =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return Forecast{most->first, most->second == outcomes};
}

size_t steps_left(const Points& points) {
  if (const size_t ends = untried_ends(points).size(); ends > 0) {
    const Indices untried =
        indices_where(points, [](const Point& point) { return point.state == State::kUntried; });
    return ends + std::bit_width(untried.size() - ends);
  }
  const Gaps gaps = open_gaps(points);
  size_t steps = 0;
  for (const Indices& gap : gaps.untried)
    steps += gaps.is_scan ? gap.size() : std::bit_width(gap.size());
  return steps;
}

std::vector<Change> changes_in(const Points& points) {
  const auto is_followed = [](const Point& point) {
    return point.state == State::kFailed && point.failure == 0;
  };
  if (std::ranges::none_of(points, is_followed)) return {};
  const auto changes = changes_among(
      indices_where(
          points,
          [&](const Point& point) { return point.state == State::kPassed || is_followed(point); }),
      points);
  return changes.empty() ? changes_among(indices_where(points, is_judged), points) : changes;
}

}  // namespace crosswire::bisect
