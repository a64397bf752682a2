#include "harness/base/text.h"

#include <gtest/gtest.h>

#include "harness/base/process.h"

namespace crosswire {
namespace {

TEST(Text, AQuotedWordSurvivesARealShell) {
  const std::string bash = find_program("bash").value_or("/bin/bash");
  for (const std::string word :
       {"plain/id-1", "", "a b", "it's", "$(true);`x`*", "\"é\"", "a\n'b\\\033f"}) {
    const Command echo{{bash, "-c", "printf %s " + shell_quote(word)}};
    EXPECT_EQ(run_and_capture(echo, Capture::kOutputAndErrors).output, word);
  }
}

TEST(Text, ControlCharactersAreSpelledOut) {
  EXPECT_EQ(printable(std::string("é\x1b[2J\r\0\n", 9)), "é\\x1b[2J\\x0d\\x00\n");
}

TEST(Text, TheLastLinesMayBeAllOfThem) {
  EXPECT_EQ(last_lines("a\nb\nc\n", 2), "b\nc");
  EXPECT_EQ(last_lines("a", 2), "a");
}

}  // namespace
}  // namespace crosswire
