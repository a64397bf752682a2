// All that was observed of one execution: its events in order, and each of its processes.
#pragma once

#include <limits>
#include <map>
#include <set>

#include "fixtures/worker/protocol.h"
#include "harness/trace/log.h"

namespace crosswire {

// The sequence of what comes after every event.
inline constexpr size_t kAtTheEnd = std::numeric_limits<size_t>::max();

// An event of one kind, in its envelope.
template <class Body>
struct Entry {
  const events::Envelope* envelope = nullptr;
  const Body* body = nullptr;

  const Body* operator->() const { return body; }
  const Body& operator*() const { return *body; }
  explicit operator bool() const { return body != nullptr; }
  int process() const { return envelope->process; }
  size_t sequence() const { return envelope->sequence; }
};

struct Process {
  int pid = 0;
  int parent = 0;  // The nearest ancestor that is in the trace. 0 for the main process.
  std::optional<int> rank = {};
  std::string command = {};
  size_t started = 0;
  bool used_a_device = false;

  Entry<events::Exception> exception = {};  // That ended it.
  std::optional<int> status = {};           // Or the signal, negated. None if nobody saw it end.
  size_t ended = kAtTheEnd;                 // The first sign of that.
  bool was_stopped = false;                 // By another of the program's processes.
  bool was_seen = false;                    // Its parent looked at how it ended.

  bool has_failed() const { return exception || (status.value_or(0) != 0 && !was_stopped); }
  std::string name() const;  // Such as "rank 1 (train.py)".
};

// Over all the jobs that had a rank of this number on this node.
struct RankActivity {
  std::set<int> devices;               // Those of its communicators.
  std::map<int, int64_t> peak_bytes;   // By device.
  std::optional<int64_t> collectives;  // None if it was killed before it could say.
  std::vector<events::Call> last_calls;
};

// What a program exercised, in all of its processes.
struct Activity {
  bool exercised_cuda = false;
  std::set<int> indices;             // As each process counts its devices.
  std::set<std::string> identities;  // As the machine does.
  size_t graphs = 0;
  size_t skipped_tests = 0;
  std::map<std::pair<int, int>, RankActivity> ranks;  // By rank and node.

  std::vector<std::string> device_names() const;
};

// Why each probe that saw nothing did not, by its name.
using BlindProbes = std::map<std::string, std::string>;

class Trace {
 public:
  // Numbers the events, and gives each its process's rank and each device its identity.
  Trace(Events events, int main_pid, Ending ending);
  Trace(Trace&&) = default;  // Never copied, as its processes point at its events.

  template <class Body>
  std::vector<Entry<Body>> all() const {
    std::vector<Entry<Body>> entries;
    for (const Event& event : events_) {
      if (const auto* body = std::get_if<Body>(&event.body)) entries.push_back({&event, body});
    }
    return entries;
  }

  template <class Body>
  Entry<Body> first() const {
    const auto entries = all<Body>();
    return entries.empty() ? Entry<Body>() : entries[0];
  }

  const std::map<int, Process>& processes() const { return processes_; }
  const Process& main() const { return processes_.at(main_pid_); }
  const Ending& ending() const { return ending_; }  // Of the main process.

  // Where the first gap is, or kAtTheEnd.
  size_t first_gap() const;
  Activity activity() const;
  BlindProbes blind_probes() const;

  Events release() && { return std::move(events_); }

 private:
  void list_processes();
  void find_parents();
  void identify_devices();

  Events events_;
  int main_pid_;
  Ending ending_;
  std::map<int, Process> processes_;
};

// It may explain a later event, or count as activity, but shows no fault by itself.
bool is_background(const Event& event);

// "Type: message".
std::string error_of(const events::Exception& exception);

// The innermost line in `script`, or else of the user's code, or else of a library's.
std::string location_of(const events::Exception& exception, const std::string& script = "");

// Such as "crashed with signal 6 (Aborted)", for a Process::status.
std::string describe_status(int status);

}  // namespace crosswire
