#include "harness/provision/eviction.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace crosswire {
namespace {

// Four folders of a megabyte each, the first of which was used longest ago.
class Eviction : public testing::Test {
 protected:
  Eviction() {
    setenv("CROSSWIRE_CACHE_DIR", cache_.path().c_str(), 1);
    auto used = fs::file_time_type::clock::now() - std::chrono::hours(9);
    for (const fs::path& folder : folders_) {
      fs::create_directories(folder);
      write_file(folder / ".complete", std::string(1'000'000, 'x'));
      fs::last_write_time(folder, used += std::chrono::hours(1));
    }
  }
  ~Eviction() override {
    let_go();
    for (const char* name : {"CROSSWIRE_CACHE_DIR", "CROSSWIRE_CACHE_GB"}) unsetenv(name);
  }

  std::string left_within(const char* gigabytes) {
    setenv("CROSSWIRE_CACHE_GB", gigabytes, 1);
    trim_cache();
    std::string left;
    for (const fs::path& folder : folders_)
      left += fs::exists(folder) ? folder.string().back() : '-';
    return left;
  }

  TemporaryFolder cache_;
  std::vector<fs::path> folders_ = {
      cache_.path() / "envs/torch-2.13.0-a", cache_.path() / "runtimes/torch-2.6.0-b",
      cache_.path() / "packages/torch-2.13.0-c", cache_.path() / "envs/torch-2.3.1-d"};
};

TEST_F(Eviction, TakesTheLeastRecentlyUsedUntilTheRestFits) {
  EXPECT_EQ(left_within("0.005"), "abcd");
  EXPECT_EQ(left_within("0.0025"), "--cd");
}

TEST_F(Eviction, AHoldCountsAsAUse) {
  ASSERT_TRUE(hold(folders_[0]));
  let_go();
  EXPECT_EQ(left_within("0.0025"), "a--d");
}

TEST_F(Eviction, NeverTakesWhatIsHeldOrBeingMade) {
  ASSERT_TRUE(hold(folders_[1]));
  fs::remove(folders_[3] / ".complete");
  EXPECT_EQ(left_within("0"), "-b-d");
  EXPECT_FALSE(hold(folders_[0]));
}

TEST_F(Eviction, ABadLimitIsRefused) {
  for (const char* limit : {"lots", "-1", "4GB", "nan"}) {
    EXPECT_THROW(left_within(limit), UsageError) << limit;
  }
  EXPECT_EQ(left_within(""), "abcd");
}

}  // namespace
}  // namespace crosswire
