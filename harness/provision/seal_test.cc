#include "harness/provision/seal.h"

#include <gtest/gtest.h>

#include <functional>

#include "harness/base/files.h"

namespace crosswire {
namespace {

bool survives(const std::function<void(const fs::path&)>& change) {
  const TemporaryFolder folder;
  fs::create_directories(folder.path() / "site/__pycache__");
  write_file(folder.path() / "site/a.py", "code");
  seal(folder.path());
  change(folder.path());
  return is_intact(folder.path());
}

TEST(Seal, AnyChangeButPythonsOwnBreaksIt) {
  EXPECT_TRUE(survives([](const fs::path& at) { write_file(at / "site/__pycache__/a.pyc", ""); }));
  EXPECT_FALSE(survives([](const fs::path& at) { write_file(at / "site/a.py", "cod"); }));
  EXPECT_FALSE(survives([](const fs::path& at) { write_file(at / "site/b.py", ""); }));
  EXPECT_FALSE(survives([](const fs::path& at) { fs::rename(at / "site/a.py", at / "a.py"); }));
  EXPECT_FALSE(survives([](const fs::path& at) { fs::remove(at / ".seal"); }));
  EXPECT_FALSE(survives([](const fs::path& at) { fs::remove_all(at); }));
}

}  // namespace
}  // namespace crosswire
