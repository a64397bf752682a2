#pragma once

#include <functional>

#include "harness/worker/protocol.h"

namespace crosswire {

// Runs `body` in a child with its own process group, no input and captured output. Reports on
// `socket`, and returns once the child and all its descendants, daemons too, are gone.
// The calling process must exist for this alone: it adopts orphans and kills all its children.
void supervise(const Request& request, Fd socket, const std::function<int()>& body);

}  // namespace crosswire
