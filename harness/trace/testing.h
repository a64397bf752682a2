// Makes traces for unit tests.
#pragma once

#include "harness/trace/trace.h"

namespace crosswire {

inline constexpr int kMain = 1;

inline Event from(int process, events::Body body) {
  return {{.process = process}, std::move(body)};
}

// An event, or the body of one of the main process's.
struct AnyEvent : Event {
  AnyEvent(Event event) : Event(std::move(event)) {}
  template <class Body>
  AnyEvent(Body body) : Event(from(kMain, std::move(body))) {}
};

inline Trace trace_of(const std::vector<AnyEvent>& events,
                      Ending ending = {Ending::Kind::kExited}) {
  return {Events(events.begin(), events.end()), kMain, std::move(ending)};
}

}  // namespace crosswire
