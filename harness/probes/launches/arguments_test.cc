#include "harness/probes/launches/arguments.h"

#include <gmock/gmock.h>

namespace crosswire::probes {
namespace {

using testing::ElementsAre;
using Words = std::vector<uint64_t>;

// Device 0's memory ends where device 1's begins.
constexpr uint64_t kSpan = 1U << 20U;
constexpr uint64_t kBase = uint64_t{0x7f} << 40U;
constexpr uint64_t kOn0 = kBase + 4096;
constexpr uint64_t kOn1 = kOn0 + kSpan;
constexpr uint64_t kPinned = kOn1 + kSpan;

int owner_of(uint64_t address) {
  constexpr std::array kOwners = {0, 1, kEveryDevice};
  return address - kBase < 3 * kSpan ? kOwners[(address - kBase) / kSpan] : kNoOwner;
}

std::vector<size_t> pointers(const char* name, const std::vector<size_t>& sizes) {
  std::vector<Parameter> parameters;
  for (const size_t size : sizes) parameters.push_back({0, size});
  mark_pointers(name, parameters);
  std::vector<size_t> counts;
  for (const Parameter& parameter : parameters) counts.push_back(parameter.pointers);
  return counts;
}

// The parameter that is blamed in a launch on device 0, or -1.
int blamed(const char* name, const std::vector<Words>& arguments) {
  std::vector<Parameter> parameters;
  std::vector<const void*> values;
  for (const Words& words : arguments) {
    parameters.push_back({0, words.size() * 8});
    values.push_back(words.data());
  }
  mark_pointers(name, parameters);
  const auto found = find_foreign_argument(parameters, values.data(), 0, owner_of);
  return found && found->owner == 1 ? static_cast<int>(found->parameter) : -1;
}

TEST(Parameters, ArePointersByTheirTypes) {
  EXPECT_THAT(pointers("k(float const*, long, Pair<int*, int>)", {8, 8, 16}), ElementsAre(1, 0, 0));
  EXPECT_THAT(pointers("void k<f(A&)::{lambda(float, int)#1}>(int, f(A&)::{lambda(float, int)#1}, "
                       "std::array<char*, 3ul>)",
                       {4, 8, 24}),
              ElementsAre(0, 0, 3));
  EXPECT_THAT(pointers("k(at::GenericPackedTensorAccessor<float, 1ul, P, int>)", {16}),
              ElementsAre(1));
  EXPECT_THAT(pointers("k(std::array<long, 2ul>)", {16}), ElementsAre(0));
  EXPECT_THAT(pointers("triton_kernel", {8, 4, 128}), ElementsAre(1, 0, 0));
  EXPECT_THAT(pointers("k(A<(1>2)>, float*)", {8, 8}), ElementsAre(0, 0));
  EXPECT_THAT(pointers("k()", {}), ElementsAre());
}

TEST(Arguments, AForeignPointerCountsBesideTheLaunchsOwn) {
  EXPECT_EQ(blamed("k(float*, float*)", {{kOn0}, {kOn1}}), 1);
  EXPECT_EQ(blamed("k(float*, float*)", {{kOn0}, {kPinned}}), -1);
}

TEST(Arguments, AStructureCountsOnlyWhenNothingIsTheLaunchsOwn) {
  EXPECT_EQ(blamed("k(long, Table)", {{7}, {0, kOn1}}), 1);
  EXPECT_EQ(blamed("k(long, Table)", {{7}, {kOn1, kOn0}}), -1);
  EXPECT_EQ(blamed("k(float*, Table)", {{kOn0}, {0, kOn1}}), -1);
  EXPECT_EQ(blamed("k(float*, Table)", {{kPinned}, {0, kOn1}}), -1);
}

TEST(Arguments, TheEndOfAnArrayIsNotItsNeighbours) {
  EXPECT_EQ(blamed("k(float*, float*)", {{kOn0}, {kBase + kSpan}}), -1);
  EXPECT_EQ(blamed("k(float*)", {{kBase + kSpan}}), 0);
}

}  // namespace
}  // namespace crosswire::probes
