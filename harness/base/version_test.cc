#include "harness/base/version.h"

#include <gtest/gtest.h>

namespace crosswire {
namespace {

TEST(VersionRange, ComparesNumbersNotText) {
  EXPECT_TRUE(VersionRange(">=2.7").contains("2.13.0"));
  EXPECT_FALSE(VersionRange("<2.7").contains("2.13.0"));
}

TEST(VersionRange, NeedsEveryClause) {
  const VersionRange range(">=2.6, <2.7, !=2.6.1");
  EXPECT_TRUE(range.contains("2.6.0"));
  EXPECT_FALSE(range.contains("2.6.1"));
  EXPECT_FALSE(range.contains("2.5.9"));
  EXPECT_FALSE(range.contains("2.7"));
}

TEST(VersionRange, ReadsWildcardsAndCompatibleReleases) {
  EXPECT_TRUE(VersionRange("==2.3.*").contains("2.3.1"));
  EXPECT_FALSE(VersionRange("==2.3.*").contains("2.30.0"));
  EXPECT_FALSE(VersionRange("==2.3").contains("2.3.1"));
  EXPECT_TRUE(VersionRange("~=1.12").contains("1.14"));
  EXPECT_FALSE(VersionRange("~=1.12").contains("2.0"));
}

TEST(VersionRange, CountsANightlyAsTheReleaseItLeadsTo) {
  for (const char* build : {"2.7.0.dev20250301+cu126", "2.7.0a0+git1234", "2.7.0+cpu"}) {
    EXPECT_TRUE(VersionRange("==2.7.0").contains(build)) << build;
  }
}

TEST(VersionRange, RefusesWhatIsNotARange) {
  for (const char* text : {"2.6", "=2.6", ">=", ">=2.6 <2.7", ">=2.*", "~=2", ">=2.6,", ">=2.6x"}) {
    EXPECT_THROW(VersionRange{text}, std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace crosswire
