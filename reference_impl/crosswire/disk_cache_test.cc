#include "crosswire/disk_cache.h"

#include <sys/wait.h>

#include <fstream>

#include "cases/reference/_checks.h"
#include "crosswire/compile.h"
#include "crosswire/compile_cache.h"

namespace crosswire::cases {
namespace {

namespace fs = std::filesystem;

Key numbered_key(int number) { return Key().add("number", std::to_string(number)); }

TEST(Key, PrintsAndDiffsByTag) {
  const Key left = Key().add("graph", "a \"b\"").add("device", "cuda:0").add("old", "");
  const Key right = Key().add("graph", "a \"b\"").add("device", "cuda:1").add("new", "1");
  EXPECT_EQ(c10::str(left), "graph: \"a \\\"b\\\"\"\ndevice: \"cuda:0\"\nold: \"\"\n");
  EXPECT_EQ(c10::Join("; ", diff(left, right)),
            "device: cuda:0 -> cuda:1; old:  -> (absent); new: (absent) -> 1");
}

TEST(Key, CannotBeForgedThroughAValue) {
  EXPECT_NE(Key().add("a", "1\"\nb: \"2").digest(), Key().add("a", "1").add("b", "2").digest());
}

class OnDisk : public testing::Test {
 protected:
  ~OnDisk() override { fs::remove_all(folder); }

  std::uintmax_t bytes_in_folder() const {
    std::uintmax_t bytes = 0;
    for (const auto& file : fs::directory_iterator(folder)) bytes += file.file_size();
    return bytes;
  }

  const fs::path folder = c10::str(testing::TempDir(), "crosswire cache ", getpid());
};

TEST_F(OnDisk, AnEntryOfTheFirstFormatIsRead) {
  const DiskCache cache(folder);
  std::ofstream(folder / "c42f661abd89c496a79a1b1a6a83da3cbc2b5901.artifact")
      << "crosswire artifact 1\n2de4fe5acf3f0a5a596743f91f0f079d27c06851\n12\nnumber: \"1\"\ncode";
  EXPECT_EQ(cache.load(numbered_key(1)), "code");
}

TEST_F(OnDisk, AnEntryThatIsCutOrAlteredAtAnyByteIsAMiss) {
  const DiskCache cache(folder);
  const Key key = numbered_key(1);
  const std::string code("some\0code\n", 10);
  ASSERT_TRUE(cache.store(key, code));
  const std::string whole = c10::str(std::ifstream(cache.path_of(key)).rdbuf());
  const auto load_from = [&](const std::string& bytes) {
    std::ofstream(cache.path_of(key)) << bytes;
    return cache.load(key);
  };
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string altered = whole;
    ++altered[at];
    EXPECT_EQ(load_from(whole.substr(0, at)), std::nullopt) << at;
    EXPECT_EQ(load_from(altered), std::nullopt) << at;
  }
  EXPECT_EQ(load_from(whole + 'x'), std::nullopt);
  EXPECT_EQ(load_from(whole), code);
  fs::rename(cache.path_of(key), cache.path_of(numbered_key(2)));
  EXPECT_EQ(cache.load(numbered_key(2)), std::nullopt);
}

TEST_F(OnDisk, TheLeastRecentlyUsedGoesAndOtherFilesStay) {
  const std::string code(1000, 'x');
  const DiskCache cache(folder, 2500);
  std::ofstream(folder / "mine.artifact") << "notes";
  for (const int number : {1, 2}) {
    cache.store(numbered_key(number), code);
    fs::last_write_time(cache.path_of(numbered_key(number)),
                        fs::file_time_type::clock::now() - std::chrono::hours(3 - number));
  }
  cache.load(numbered_key(1));
  EXPECT_TRUE(cache.store(numbered_key(3), code));
  EXPECT_FALSE(cache.store(numbered_key(4), std::string(2500, 'x')));
  EXPECT_TRUE(cache.load(numbered_key(1)) && cache.load(numbered_key(3)));
  EXPECT_FALSE(cache.load(numbered_key(2)));
  EXPECT_TRUE(fs::exists(folder / "mine.artifact"));
}

TEST_F(OnDisk, ProcessesSeeWholeEntriesAndKeepTheCap) {
  constexpr int kProcesses = 4;
  constexpr size_t kCap = 20'000;
  const auto code_of = [](int number) {
    return std::string(3000, static_cast<char>('a' + number));
  };
  for (int process = 0; process < kProcesses; ++process) {
    if (fork() != 0) continue;
    const DiskCache cache(folder, kCap);
    int hits = 0;
    for (int round = 0; round < 100; ++round) {
      const int number = (round + process) % 9;
      if (!cache.store(numbered_key(number), code_of(number))) _exit(1);
      const auto code = cache.load(numbered_key(number));
      if (code && *code != code_of(number)) _exit(2);
      hits += code ? 1 : 0;
    }
    _exit(hits > 0 ? 0 : 3);
  }
  for (int process = 0; process < kProcesses; ++process) {
    int status = -1;
    wait(&status);
    EXPECT_EQ(status, 0);
  }
  EXPECT_LE(bytes_in_folder(), kCap);
}

TEST_F(OnDisk, AFolderThatCannotBeTrustedOrMadeIsRefused) {
  const DiskCache cache(folder);
  std::ofstream(folder / "file") << "";
  EXPECT_ERROR(DiskCache(folder / "file/inside").load({}), "cannot make the folder");
  fs::permissions(folder, fs::perms::all);
  EXPECT_ERROR(DiskCache(folder).load({}), "others can write");
  fs::remove_all(folder);
  EXPECT_FALSE(cache.store(numbered_key(1), "code"));
}

TEST_F(OnDisk, OneDevicesArtifactServesAnotherAndADamagedOneIsRemade) {
  const auto stats_on = [&](int index) {
    const c10::DeviceGuard current(gpu(index));
    const auto ones = compile([] { return at::ones({2}, gpu()) + 1; },
                              {.cache = std::make_shared<CompileCache>(DiskCache(folder))});
    ones();
    EXPECT_ON(ones(), gpu(index));
    return std::pair(ones.stats().compiles, ones.stats().disk_hits);
  };
  EXPECT_THAT(stats_on(0), testing::Pair(1, 0));
  EXPECT_THAT(stats_on(1), testing::Pair(0, 1));
  fs::resize_file(*fs::directory_iterator(folder), bytes_in_folder() - 1);
  EXPECT_THAT(stats_on(1), testing::Pair(1, 0));
  EXPECT_THAT(stats_on(0), testing::Pair(0, 1));
}

}  // namespace
}  // namespace crosswire::cases
