#include "harness/catalog/catalog.h"

#include <gmock/gmock.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace crosswire {
namespace {

using testing::ElementsAre;

struct Catalog : testing::Test {
  void add(const std::string& name) const {
    fs::create_directories((folder.path() / name).parent_path());
    write_file(folder.path() / name, "# /// script\n# tool.crosswire.summary = 's'\n# ///\n");
  }

  std::vector<std::string> ids(const std::vector<std::string>& patterns) const {
    std::vector<std::string> found;
    for (const Case& one : select_cases(find_cases({folder.path()}), patterns))
      found.push_back(one.id);
    return found;
  }

  TemporaryFolder folder;
};

TEST_F(Catalog, AnIdIsThePathAndHelpersAreLeftOut) {
  for (const char* name : {"cache/no_input.py", "a.py", "_helper.py", ".venv/x.py", "notes.md"})
    add(name);
  EXPECT_THAT(ids({}), ElementsAre("a", "cache/no-input"));
}

TEST_F(Catalog, PatternsAreIdsFoldersOrGlobs) {
  for (const char* name : {"cache/a.py", "cache/b.py", "cached.py", "guard/a.py"}) add(name);
  EXPECT_THAT(ids({"cache"}), ElementsAre("cache/a", "cache/b"));
  EXPECT_THAT(ids({"*/a", "guard/a"}), ElementsAre("cache/a", "guard/a"));
  EXPECT_THROW(ids({"cache/a", "gaurd"}), UsageError);
}

TEST_F(Catalog, ACppFileIsACaseOnlyIfItHasAHeader) {
  write_file(folder.path() / "own_case.cc",
             "// /// script\n// tool.crosswire.summary = 'In C++'\n// ///\n");
  write_file(folder.path() / "helper.cc", "int helper() { return 1; }\n");
  ASSERT_THAT(ids({}), ElementsAre("own-case"));
  const Case found = find_cases({folder.path()}).at(0);
  EXPECT_EQ(found.language, Language::kCpp);
  EXPECT_EQ(found.header.summary, "In C++");
}

TEST_F(Catalog, AnExtensionInCapitalsIsADefectAndNotPassedOver) {
  add("x.PY");
  EXPECT_THAT(find_cases({folder.path()}).at(0).defect, testing::HasSubstr("lower case"));
}

TEST_F(Catalog, TwoFilesCannotShareAnId) {
  add("a_b.py");
  add("a-b.py");
  EXPECT_THROW(ids({}), UsageError);
}

}  // namespace
}  // namespace crosswire
