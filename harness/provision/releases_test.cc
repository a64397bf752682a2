#include "harness/provision/releases.h"

#include <gtest/gtest.h>

#include "harness/base/errors.h"
#include "harness/provision/wheels.h"

namespace crosswire {
namespace {

TEST(Releases, NightliesAndCandidatesPrecedeTheirRelease) {
  const std::vector<std::string> order = {"2.9.1",
                                          "2.10.0.dev20251009+cpu",
                                          "2.10.0.dev20251101+cpu",
                                          "2.10.0rc2",
                                          "2.10.0rc10",
                                          "2.10.0",
                                          "2.10.1"};
  for (size_t i = 0; i < order.size(); ++i) {
    for (size_t j = 0; j < order.size(); ++j)
      EXPECT_EQ(is_earlier_release(order[i], order[j]), i < j) << order[i] << ' ' << order[j];
  }
}

TEST(Releases, AreNamedByAVersionOrAWheel) {
  EXPECT_EQ(release_named_by("2.6"), "2.6.0");
  EXPECT_EQ(release_named_by("2.10.0.dev20251009+cpu"), "2.10.0.dev20251009+cpu");
  const Wheel wheel =
      wheel_at("https://example.org/torch-2.6.0%2Bcpu-cp311-cp311-linux_x86_64.whl");
  EXPECT_EQ(wheel.version, "2.6.0+cpu");
  EXPECT_EQ(wheel.python, "3.11");
  for (const char* bad :
       {"2", "2.6.0/..", "numpy-2.0-cp311-cp311-any.whl", "torch-2.6.0-cp311-cp311-any.whl"}) {
    EXPECT_THROW(release_named_by(bad), UsageError) << bad;
  }
}

TEST(Releases, AWheelsUrlMayEndInItsDigest) {
  const std::string url =
      "https://example.org/torch-2.6.0%2Bcpu-cp312-cp312-linux_x86_64.whl#sha256=ab";
  EXPECT_TRUE(is_wheel(url));
  EXPECT_EQ(release_named_by(url), "2.6.0+cpu");
}

}  // namespace
}  // namespace crosswire
