#include <fmt/format.h>

#include <algorithm>

#include "config.h"
#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/bisect/answer.h"
#include "harness/catalog/shard.h"
#include "harness/cli/bisect_subject.h"
#include "harness/cli/commands.h"
#include "harness/cli/prefetch.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/cli/range.h"
#include "harness/provision/eviction.h"
#include "harness/provision/folders.h"
#include "harness/report/builds.h"
#include "harness/report/document.h"

namespace crosswire {
namespace {

std::string command_that_repeats(const Options& options, const std::vector<Build>& builds,
                                 int devices) {
  Environment counted;
  counted.devices = devices;
  std::string command = "crosswire bisect";
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) command += fmt::format(" {} {}", flag, shell_quote(value));
  };
  add("--from", builds.front().name);
  add("--to", builds.back().name);
  add("--builds", options.range.builds);
  for (const std::string& release : options.range.releases) add("--releases", public_url(release));
  add("--signature", options.bisect.signature);
  if (options.run.repeat > 1) add("--repeat", std::to_string(options.run.repeat));
  command += repeated_options(options, counted);
  if (options.command.size() > 1 || options.command[0].starts_with('-')) command += " --";
  for (const std::string& word : options.command) command += ' ' + shell_quote(word);
  return command;
}

// Steps are resumed only for the same command, on the same file, in the same folder.
fs::path journal_file(const bisect::Bisection& bisection, const Case& subject) {
  const std::string key = fmt::format("{}\n{}\n{}\n{}", config::kVersion, bisection.command,
                                      selection_digest({subject}), fs::current_path().string());
  return cache_root() / "bisections" / (digest(key) + ".json");
}

// The environments are set up, and then run side by side. `meanwhile` is called between the two.
void take_steps(
    const std::vector<const Build*>& builds, const BisectSubject& chosen, int devices,
    bisect::Steps& steps, const std::function<void()>& meanwhile = [] {}) {
  let_go();
  std::vector<std::pair<const Build*, Environment>> ready;
  for (const Build* build : builds) {
    std::string obstacle;
    if (auto environment = prepare_build(*build, {chosen.subject}, devices, obstacle)) {
      ready.emplace_back(build, std::move(*environment));
    } else {
      steps[build->name] = {unusable_report({chosen.subject}, obstacle), {}};
    }
  }
  meanwhile();
  // Two runs must not share real GPUs, or the caller's folder.
  const bool together =
      !chosen.is_script && !ready.empty() && !ready[0].second.provider.has(Capability::kRealCuda);
  std::mutex mutex;
  defer_interrupts();
  in_parallel(ready.size(), together ? static_cast<int>(ready.size()) : 1, [&](size_t i) {
    bisect::Step step = observe(chosen, ready[i].second, ready[i].first->options);
    const std::scoped_lock lock(mutex);
    if (pending_interrupt() == 0) steps[ready[i].first->name] = std::move(step);
  });
}

void search(bisect::Bisection& bisection, const std::vector<Build>& builds,
            const BisectSubject& chosen, int devices, const fs::path& journal) {
  Prefetch prefetch(devices);
  while (true) {
    bisect::Points points = bisection.points();
    for (size_t i = 0; i < points.size(); ++i) points[i].cost = static_cast<int>(builds[i].cost);
    std::vector<size_t> next = bisect::next_points(points);
    if (next.empty()) return;
    next.resize(
        std::min({next.size(), size_t{2}, static_cast<size_t>(builds[0].options.run.jobs)}));
    std::vector<const Build*> chosen_builds;
    std::string names;
    for (const size_t i : next) {
      chosen_builds.push_back(&builds[i]);
      names += (names.empty() ? "" : " and ") + builds[i].name;
    }
    fmt::print(stderr, "crosswire: trying {} (steps left: about {})\n", printable(names),
               bisect::steps_left(points));
    prefetch.keep_only(chosen_builds);
    if (next.size() > 1) prefetch.start(*chosen_builds[1]);
    // A mere guess waits for this step's own set-up, so that little is fetched in vain.
    const auto later = bisect::forecast(points, next);
    if (later && later->is_certain) prefetch.start(builds[later->point]);
    take_steps(chosen_builds, chosen, devices, bisection.steps, [&] {
      if (later) prefetch.start(builds[later->point]);
    });
    write_journal(journal, bisection.steps);
    if (pending_interrupt() != 0)
      fmt::print(stderr, "crosswire: interrupted; the same command resumes\n");
    deliver_interrupt();
    for (const size_t i : next) {
      fmt::print(stderr, "crosswire:   {}\n",
                 printable(builds[i].name + ' ' +
                           describe(bisection.points()[i], bisection.behaviours()[i])));
    }
  }
}

// Two packagers' builds differ in more than the release. So where a change lies between them, the
// conda-forge side is tried again from PyPI, which has every release. Returns whether one was.
bool retry_from_one_packager(bisect::Bisection& bisection, const std::vector<Build>& builds,
                             const BisectSubject& chosen, int devices) {
  const auto packager = [&](size_t i) {
    const Json& report = bisection.steps.at(builds[i].name).report;
    return string_at(member(report, "torch_build"), "packager");
  };
  for (const bisect::Change& change : bisect::changes_in(bisection.points())) {
    const auto position =
        bisect::odd_one_out(change, packager(change.last_old), packager(change.first_new));
    if (!position) continue;
    Build build = builds[*position];
    build.options.environment.index = kPypi;
    fmt::print(stderr, "crosswire: trying {} again, from PyPI as its neighbour is\n", build.name);
    // If that cannot be had, the release is unjudged, and the search goes round it.
    take_steps({&build}, chosen, devices, bisection.steps);
    deliver_interrupt();
    return true;
  }
  return false;
}

}  // namespace

int bisect_command(const Options& given) {
  Options options = given;
  if (!options.environment.seed) options.environment.seed = 0;
  const BisectSubject chosen = bisect_subject(options);
  const Publisher publisher("bisect", options);
  const int devices = devices_for({chosen.subject}, options);
  const std::vector<Build> builds = builds_in_range(options, devices);
  if (builds.size() < 2) throw UsageError("bisect needs two builds or more, and the range has one");

  bisect::Bisection bisection{chosen.subject.id,
                              command_that_repeats(options, builds, devices),
                              options.bisect.signature,
                              {},
                              {}};
  for (const Build& build : builds) bisection.builds.push_back(build.name);
  const fs::path journal = journal_file(bisection, chosen.subject);
  if (!options.bisect.restart) bisection.steps = bisect::read_journal(journal);
  if (!bisection.steps.empty()) {
    fmt::print(stderr, "crosswire: resuming after {} steps; --restart forgets them\n",
               bisection.steps.size());
  }
  do {
    search(bisection, builds, chosen, devices, journal);
  } while (retry_from_one_packager(bisection, builds, chosen, devices));

  const Json report = publisher.complete(report_of(bisection));
  show(bisect::format_answer(report.at("bisect")));
  publisher.publish(report);
  fs::remove(journal);
  if (!report.at("bisect").at("change").is_null()) return kExitAsExpected;
  const auto judged = std::ranges::count_if(bisection.points(), [](const bisect::Point& point) {
    return point.state >= bisect::Point::State::kPassed;
  });
  return judged < 2 ? kExitNothingJudged : kExitFailed;
}

}  // namespace crosswire
