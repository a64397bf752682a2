// The library, and the files that are made from it.
#include <gtest/gtest.h>

#include <algorithm>

#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/catalog/catalog.h"
#include "harness/catalog/shard.h"
#include "harness/provision/folders.h"
#include "harness/report/builds.h"
#include "harness/report/catalogue.h"
#include "harness/report/document.h"
#include "harness/report/formats.h"

namespace crosswire {
namespace {

std::vector<Case> whole_library() { return find_cases({source_root() / "cases"}); }

TEST(Library, EveryCaseLinksItsReportAndSaysHowItCanFail) {
  ASSERT_FALSE(whole_library().empty());
  for (const Case& one : whole_library()) {
    EXPECT_EQ(one.defect, "");
    // The reference's cases also test what no report is about.
    EXPECT_TRUE(!one.header.links.empty() || one.id.starts_with("reference/")) << one.id;
    EXPECT_FALSE(one.header.known.empty() && one.header.faults.empty()) << one.id;
  }
}

TEST(Library, TheCatalogueIsCurrent) {
  EXPECT_EQ(read_file(source_root() / "docs/catalogue.md"), format_catalogue(whole_library()))
      << "run: ./crosswire list --markdown docs/catalogue.md";
}

void expect_header_to_agree(const Case& one, const Result& result, const std::string& torch) {
  bool is_recorded = false;
  bool has_signature = false;
  for (const KnownFailure& known : one.header.known) {
    if (known.affects.package == "torch" && !known.affects.versions.contains(torch)) continue;
    is_recorded = true;
    has_signature = has_signature || contains(result.message, known.signature.message);
  }
  if (result.verdict == Verdict::kSkip) return;
  EXPECT_EQ(result.verdict, is_recorded ? Verdict::kKnown : Verdict::kPass)
      << one.id << " on " << torch;
  EXPECT_EQ(has_signature, is_recorded) << one.id << " on " << torch;
}

TEST(Library, TheMeasuredMatrixAgreesWithTheHeaders) {
  const Json matrix = read_report(source_root() / "reports/matrix.json");
  EXPECT_EQ(read_file(source_root() / "reports/matrix.md"), format_markdown(matrix));
  std::vector<Case> cases = whole_library();
  std::erase_if(cases, [](const Case& one) {
    return one.id.starts_with("reference/") || is_from_the_field(one);
  });
  int minor = 3;
  for (const BuildReport& column : split_builds(matrix)) {
    EXPECT_TRUE(column.name.starts_with("2." + std::to_string(minor++) + '.')) << column.name;
    const Json& results = column.report["results"];
    ASSERT_EQ(results.size(), cases.size()) << "measure the new case with `matrix --keep`";
    for (size_t i = 0; i < cases.size(); ++i) {
      ASSERT_EQ(results[i]["case"], cases[i].id);
      expect_header_to_agree(cases[i], result_from(results[i]), column.report["torch"]);
    }
  }
  EXPECT_GT(minor, 13);
}

TEST(Library, ShardsAreDisjointCompleteAndFixed) {
  for (const Case& one : whole_library()) {
    for (const size_t count : {1, 2, 3, 7, 100}) {
      size_t homes = 0;
      for (size_t index = 1; index <= count; ++index)
        homes += is_in_shard(one.id, {index, count}) ? 1 : 0;
      EXPECT_EQ(homes, 1) << one.id;
    }
  }
  EXPECT_TRUE(is_in_shard("cache/no-input-graph", {38, 100}));
}

}  // namespace
}  // namespace crosswire
