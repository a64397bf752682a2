#pragma once

#include <functional>

#include "crosswire/compiler/recorder.h"

namespace crosswire::detail {

// Calls `function` for real, once, and records the operators that it calls itself, above autograd
// and autocast. `outputs` are right whether or not the trace can be replayed.
Trace trace_call(const std::function<Tensors(const Tensors&)>& function, at::TensorList inputs,
                 Tensors& outputs);

// Whether this thread is inside a trace_call.
bool is_tracing();

}  // namespace crosswire::detail
