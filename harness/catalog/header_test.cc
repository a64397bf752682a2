#include "harness/catalog/header.h"

#include <gmock/gmock.h>

#include "harness/base/text.h"
#include "harness/env/dependencies.h"

namespace crosswire {
namespace {

constexpr const char* kFullHeader = R"(#!/usr/bin/env python
# /// script
# requires-python = ">=3.10"
# dependencies = ["Linear_Operator[dev] >=0.5", "torch"]
#
# [tool.crosswire]
# summary = "A summary"
# links = ["https://example.org/1"]
# devices = 3
# timeout = 5
# env = { A = "1" }
# [[tool.crosswire.known]]
# versions = ">=2.6,<2.7"
# signature = { message = "wrong", finding = "cache-key-collision", layer = "FXGraphCache" }
# [[tool.crosswire.faults]]
# name = "a-fault"
# signature.message = "also wrong"
# ///
print()
)";

// The table starts on line 2, so `lines` start on line 4.
std::string header_with(const std::string& lines) {
  return "# /// script\n# [tool.crosswire]\n# summary = 's'\n" + lines + "\n# ///\n";
}

std::string refusal_of(const std::string& script) {
  try {
    parse_header(script);
  } catch (const HeaderError& error) {
    return std::to_string(error.line) + ": " + error.what();
  }
  return "accepted";
}

TEST(Header, EveryFieldIsReadWhateverTheLineEnds) {
  for (const std::string& script :
       {std::string(kFullHeader), "\xEF\xBB\xBF" + replace_all(kFullHeader, "\n", "\r\n"),
        replace_all(kFullHeader, "\n", "\r"), replace_all(kFullHeader, "\n", " \n")}) {
    const Header header = parse_header(script);
    EXPECT_EQ(header.summary, "A summary");
    EXPECT_EQ(header.links.at(0), "https://example.org/1");
    EXPECT_EQ(header.python_versions.text(), ">=3.10");
    EXPECT_EQ(header.dependencies.at(0).package, "linear-operator");
    EXPECT_EQ(header.dependencies.at(0).versions.text(), ">=0.5");
    EXPECT_EQ(header.devices, 3);
    EXPECT_EQ(header.timeout_seconds, 5.0);
    EXPECT_EQ(header.environment.at("A"), "1");
    EXPECT_EQ(header.known.at(0).affects.package, "torch");
    EXPECT_EQ(header.known.at(0).signature.layer, "FXGraphCache");
    EXPECT_EQ(header.faults.at(0).signature.message, "also wrong");
  }
}

TEST(Header, AMistakeIsRefusedWithItsLineAndCause) {
  const auto dotted = [](size_t parts) {
    std::string key = "a";
    while (--parts > 0) key += ".a";
    return key;
  };
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"# devics = 2", "4: unknown key `devics`"},
      {"# devices = 17", "4: `devices` must be"},
      {"# devices = '2'", "4: `devices` must be"},
      {"# timeout = nan", "4: `timeout` must be"},
      {"# links = 'x'", "4: `links` must be a list"},
      {"# env = { A = 1 }", "4: `env.A` must be a string"},
      {"# env = { PYTHONOPTIMIZE = '1' }", "4: a case cannot set PYTHONOPTIMIZE"},
      {"#\n# links = [", "5: "},
      {"# é = 1", "4: Error while parsing root table"},
      {"# [[:a]]", "4: Error while parsing key"},
      {"# " + dotted(32'000) + " = 1", "4: unknown key `a`"},
      {"# " + dotted(1'000'000) + " = 1", "4: the header is longer than 64 KiB"},
      {"#devices = 2", "4: each line of the header must start"},
      {"# [[tool.crosswire.known]]\n# versions = '>=2'", "4: `signature` is missing"},
      {"# [[tool.crosswire.known]]\n# versions = '2.6'", "5: \"2.6\" is not a version range"},
      {"# faults = [{ name = 'f', signature = { message = '' } }]", "4: `message` is empty"},
      {"# faults = [{ name = 'f', signature = { message = 'm', finding = 'x' } }]",
       "4: unknown finding \"x\""},
      {"# [tool.crosswyre]", "accepted"},  // Another tool's table.
      {"# ///\n# /// script", "5: a second"},
  };
  for (const auto& [lines, refusal] : mistakes) {
    EXPECT_THAT(refusal_of(header_with(lines)), testing::StartsWith(refusal)) << lines;
  }
}

TEST(Header, AScriptWithoutOneIsRefused) {
  EXPECT_THAT(refusal_of("print()\n"), testing::HasSubstr("no \"# /// script\" header"));
  EXPECT_THAT(refusal_of("# /// script\n# ///\n"), testing::HasSubstr("no [tool.crosswire]"));
  EXPECT_THAT(refusal_of("\xFF\xFE#"), testing::HasSubstr("save it as UTF-8"));
}

TEST(Header, AFileCutBeforeItsClosingLineIsNeverAccepted) {
  const std::string script = kFullHeader;
  for (size_t size = 0; size < script.rfind("# ///") + 5; ++size) {
    EXPECT_NE(refusal_of(script.substr(0, size)), "accepted") << size;
  }
}

TEST(Header, AsPep723HasItAnUnclosedBlockIsIgnoredAndTheLastCloserEndsOne) {
  EXPECT_TRUE(
      parse_script_header("# /// script\n# never closed\nimport torch\n").requirements.empty());
  EXPECT_THROW(parse_script_header("# /// script\n# [tool.crosswire]\nimport torch\n"),
               HeaderError);
  const char* quoting =
      "# /// script\n# [tool.crosswire]\n# summary = \"\"\"a\n# ///\n# b\"\"\"\n# ///\n# A "
      "comment.\n";
  EXPECT_EQ(parse_header(quoting).summary, "a\n///\nb");
}

TEST(Header, InTheWrongCaseIsRefusedNotIgnored) {
  EXPECT_THROW(parse_script_header("# /// SCRIPT\n# dependencies = []\n# ///\n"), HeaderError);
  EXPECT_THROW(parse_script_header("# /// script\n# [tool.Crosswire]\n# ///\n"), HeaderError);
}

TEST(Header, APinWithALocalVersionChoosesItsRelease) {
  const char* script = "# /// script\n# dependencies = ['torch==2.6.0+cu124']\n# ///\n";
  EXPECT_EQ(pinned_release(parse_script_header(script)), "2.6.0");
}

}  // namespace
}  // namespace crosswire
