// What the commands share in showing results.
#pragma once

#include "harness/cli/options.h"
#include "harness/report/console.h"

namespace crosswire {

ConsoleStyle console_style(const Environment& environment);

// Output that nobody reads any more must not cost the run its JSON report.
void show(const std::string& text);

// A line of progress on standard error, which is rewritten in place. Only on a terminal.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  void set(const std::string& text) const;
  void clear() const { set(""); }

 private:
  bool is_live_;
};

// A command that runs one case again, as it was run.
std::string rerun_command(const std::string& id, const Options& options,
                          const Environment& environment);

// The options that shape a result, for a command that reruns it. Each starts with a space.
std::string repeated_options(const Options& options, const Environment& environment);

// Less any user and password, which must not reach a report.
std::string public_url(const std::string& url);

}  // namespace crosswire
