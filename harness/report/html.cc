#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/report/document.h"
#include "harness/report/formats.h"

namespace crosswire {

std::string format_html(const Json& report, const fs::path& root) {
  const fs::path page = root / "reports/page";
  std::string script;
  for (const char* name : {"dom.js", "findings.js", "builds.js", "page.js"})
    script += read_file(page / name);
  std::string html =
      replace_all(read_file(page / "page.html"), "/*STYLE*/", read_file(page / "page.css"));
  html = replace_all(std::move(html), "/*SCRIPT*/", script);

  Json shown = report;
  shown["heading"] = {{"setting", setting_of(report)}, {"counts", counts_of(report)}};
  for (Json& result : shown.at("results")) {
    make_relative(result, {root});
    result["title"] = title_of(result);
    result["fails_run"] = fails_run(result, report);
  }
  // Last, so that no text of the report is taken for a slot. With no <, it cannot end its element.
  return replace_all(std::move(html), "/*REPORT*/",
                     replace_all(serialised(shown, -1), "<", "\\u003c"));
}

}  // namespace crosswire
