#include "harness/bisect/answer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "harness/base/text.h"
#include "harness/report/builds.h"
#include "harness/report/document.h"
#include "harness/report/markup.h"

namespace crosswire::bisect {
namespace {

using Lines = std::vector<std::string>;

// Upstream's name for the build, or nothing.
std::string revision_of(const std::string& name, const Json& report) {
  static const std::regex kTagged(R"((\d+\.\d+\.\d+)(\+(cpu|cu\d+))?)");
  static const std::regex kCommit("[0-9a-f]{40}");
  if (std::smatch parts; name.size() < 40 && std::regex_match(name, parts, kTagged))
    return 'v' + parts.str(1);
  const std::string commit = string_at(member(report, "torch_build"), "commit").substr(0, 41);
  return std::regex_match(commit, kCommit) ? commit : "";
}

Json change_json(const Change& change, const Bisection& bisection,
                 const std::vector<Behaviour>& behaviours) {
  constexpr std::array kKinds = {"fixed", "broken", "changed"};
  const std::string& old_name = bisection.builds[change.last_old];
  const std::string& new_name = bisection.builds[change.first_new];
  const Step& old = bisection.steps.at(old_name);
  const Step& young = bisection.steps.at(new_name);
  Differences differences = compare(old.evidence, young.evidence);
  const std::string& was = behaviours[change.last_old].symptom.name();
  const std::string& is = behaviours[change.first_new].symptom.name();
  if (!is.empty()) differences.telling.push_back("a failure appeared: " + is);
  if (!was.empty()) differences.telling.push_back("a failure went: " + was);
  const std::string from = revision_of(old_name, old.report);
  const std::string to = revision_of(new_name, young.report);
  const auto first = bisection.builds.begin();
  return {{"last_old", old_name},
          {"first_new", new_name},
          {"change", kKinds.at(static_cast<size_t>(change.kind))},
          {"between", Lines(first + static_cast<std::ptrdiff_t>(change.last_old) + 1,
                            first + static_cast<std::ptrdiff_t>(change.first_new))},
          {"compare",
           from.empty() || to.empty()
               ? Json()
               : Json(fmt::format("https://github.com/pytorch/pytorch/compare/{}...{}", from, to))},
          {"evidence", differences.telling},
          {"other_evidence", differences.others}};
}

std::string sentence_for(const Json& change) {
  const std::string kind = change.at("change");
  const char* verb = kind == "fixed"    ? "was fixed"
                     : kind == "broken" ? "broke"
                                        : "began to fail in another way";
  const std::string old = change.at("last_old");
  const std::string young = change.at("first_new");
  const Lines between = change.at("between");
  if (between.empty()) return fmt::format("{} in {}, which follows {}", verb, young, old);
  return fmt::format("{} after {}, and by {} ({} cannot tell)", verb, old, young,
                     fmt::join(between, ", "));
}

std::string answer_for(const Json& changes, const Bisection& bisection, const Points& points) {
  Lines parts;
  for (const Json& change : changes) parts.push_back(sentence_for(change));
  if (!parts.empty()) return fmt::format("{} {}", bisection.subject, fmt::join(parts, "; it "));
  const auto count = [&](Point::State state) {
    return std::ranges::count(points, state, &Point::state);
  };
  const auto passed = count(Point::State::kPassed);
  const auto failed = count(Point::State::kFailed);
  if (passed + failed < 2)
    return fmt::format("{} could be judged on {} builds, which is too few to compare",
                       bisection.subject, passed + failed);
  const bool is_followed = std::ranges::any_of(points, [](const Point& point) {
    return point.state == Point::State::kFailed && point.failure == 0;
  });
  return fmt::format("no change: {} {} all {} builds that could be judged", bisection.subject,
                     failed == 0   ? "passes on"
                     : is_followed ? "fails alike on"
                                   : "lacks that signature on",
                     passed + failed);
}

std::string issue_text(const Json& answer, const Json& report) {
  std::string text =
      fmt::format("### Bisection: {}\n\n", markdown_text(string_at(answer, "answer")));
  std::vector<std::vector<std::string>> rows = {{"PyTorch", "Result"}};
  for (const Json& step : answer.at("steps")) {
    rows.push_back(
        {markdown_text(string_at(step, "build")), markdown_text(string_at(step, "outcome"))});
  }
  text += markdown_table(rows);
  for (const Json& change : answer.at("changes")) {
    const std::string span =
        markdown_text(string_at(change, "last_old") + " to " + string_at(change, "first_new"));
    const std::string link = string_at(change, "compare");
    text +=
        fmt::format("\nFrom {}:\n\n", link.empty() ? span : fmt::format("[{}]({})", span, link));
    for (const Json& line : change.at("evidence"))
      text += "- " + markdown_text(line.get<std::string>()) + '\n';
  }
  return text + fmt::format("\nMeasured with crosswire ({}):\n\n{}",
                            markdown_text(setting_of(report)),
                            markdown_block(string_at(answer, "command")));
}

}  // namespace

std::vector<Behaviour> Bisection::behaviours() const {
  std::vector<Behaviour> all(builds.size());
  for (size_t i = 0; i < builds.size(); ++i) {
    if (steps.contains(builds[i])) all[i] = behaviour_in(steps.at(builds[i]), signature);
  }
  return all;
}

Json report_of(const Bisection& bisection) {
  const std::vector<Behaviour> behaviours = bisection.behaviours();
  const Points points = bisection.points();
  std::vector<BuildReport> tried;
  Json steps = Json::array();
  for (size_t i = 0; i < points.size(); ++i) {
    if (points[i].state == Point::State::kUntried) continue;
    const std::string& name = bisection.builds[i];
    tried.push_back({name, bisection.steps.at(name).report});
    steps.push_back({{"build", name}, {"outcome", describe(points[i], behaviours[i])}});
  }
  Json changes = Json::array();
  for (const Change& change : changes_in(points))
    changes.push_back(change_json(change, bisection, behaviours));

  Json answer = {{"last_old", nullptr}, {"first_new", nullptr}, {"change", nullptr}};
  if (!changes.empty()) answer.update(changes[0]);
  answer.update(Json{{"answer", answer_for(changes, bisection, points)},
                     {"changes", changes},
                     {"steps", steps},
                     {"candidates", bisection.builds},
                     {"command", bisection.command}});
  Json report = join_builds(tried);
  answer["markdown"] = issue_text(answer, report);
  report["bisect"] = std::move(answer);
  return report;
}

std::string format_answer(const Json& answer) {
  size_t width = 0;
  for (const Json& step : answer.at("steps"))
    width = std::max(width, string_at(step, "build").size());
  std::string text;
  for (const Json& step : answer.at("steps")) {
    text +=
        fmt::format("{:<{}}  {}\n", string_at(step, "build"), width, string_at(step, "outcome"));
  }
  text += '\n' + string_at(answer, "answer") + '\n';
  for (const Json& change : answer.at("changes")) {
    text += fmt::format("from {} to {}:\n", string_at(change, "last_old"),
                        string_at(change, "first_new"));
    for (const Json& line : change.at("evidence")) text += "  " + line.get<std::string>() + '\n';
    if (const size_t others = change.at("other_evidence").size(); others > 0) {
      text += fmt::format("  other differences, in the JSON report: {}\n", others);
    }
    if (!change.at("compare").is_null()) text += "  " + string_at(change, "compare") + '\n';
  }
  return printable(text + "\nFor an issue:\n\n" + string_at(answer, "markdown"));
}

}  // namespace crosswire::bisect
