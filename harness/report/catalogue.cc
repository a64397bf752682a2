#include "harness/report/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "harness/env/provider.h"
#include "harness/report/markup.h"

namespace crosswire {
namespace {

// Of the needs that only a GPU can meet.
std::string purposes_of(const Header& header) {
  const Provider emulated{kEmulated, {}, {}};
  std::string text;
  for (const Need& need : header.needs) {
    if (!emulated.has(need.capability)) text += (text.empty() ? "" : ", ") + need.purpose;
  }
  return text;
}

std::string link_to(const std::string& url) {
  static const std::regex kPlain(R"(https?://[\w./#%=?+-]+)");
  static const std::regex kThread(R"(https://github\.com/[^/]+/([^/]+)/(?:issues|pull)/(\d+))");
  if (url.size() > 500 || !std::regex_match(url, kPlain)) return markdown_text(url);
  std::smatch thread;
  const std::string name = std::regex_match(url, thread, kThread)
                               ? thread.str(1) + '#' + thread.str(2)
                               : url.substr(url.find_last_of('/', url.size() - 2) + 1);
  return fmt::format("[{}]({})", markdown_text(name), url);
}

std::vector<std::string> row_of(const Case& one) {
  const Header& header = one.header;
  std::vector<std::string> failures;
  for (const KnownFailure& known : header.known) {
    const std::string range = known.affects.package + known.affects.versions.text();
    failures.push_back(known.intended.empty() ? markdown_text(range)
                                              : "*Intended:* " + markdown_text(known.intended));
  }
  for (const Fault& fault : header.faults) failures.push_back("fault " + markdown_text(fault.name));
  std::vector<std::string> links(header.links.size());
  std::ranges::transform(header.links, links.begin(), link_to);
  return {markdown_text(one.id), markdown_text(one.defect.empty() ? header.summary : one.defect),
          markdown_text(purposes_of(header)), fmt::format("{}", fmt::join(failures, "; ")),
          fmt::format("{}", fmt::join(links, ", "))};
}

bool records_a_bug(const Case& one) {
  return std::ranges::any_of(one.header.known,
                             [](const KnownFailure& known) { return known.intended.empty(); });
}

}  // namespace

std::string format_catalogue(const std::vector<Case>& cases) {
  std::map<std::string, std::vector<std::vector<std::string>>> folders;
  for (const Case& one : cases) {
    auto& rows = folders[std::filesystem::path(one.id).parent_path()];
    if (rows.empty()) rows.push_back({"Case", "Checks", "Needs a GPU for", "Fails on", "Upstream"});
    rows.push_back(row_of(one));
  }
  std::string page = fmt::format(
      "# Catalogue\n\n`crosswire list --markdown FILE` writes this page from the cases' headers.\n"
      "Of {} cases, {} need no GPU, and {} record a bug of a real release.\n",
      cases.size(),
      std::ranges::count_if(cases, [](const Case& one) { return purposes_of(one.header).empty(); }),
      std::ranges::count_if(cases, records_a_bug));
  for (const auto& [folder, rows] : folders) {
    page += fmt::format("\n## {}\n\n{}", folder.empty() ? "In no folder" : markdown_text(folder),
                        markdown_table(rows));
  }
  return page;
}

}  // namespace crosswire
