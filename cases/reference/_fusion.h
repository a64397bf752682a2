#pragma once

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include <set>

#include "cases/reference/_checks.h"
#include "crosswire/backend.h"
#include "crosswire/compile.h"
#include "fixtures/case_runner/stand_in_driver.h"

namespace crosswire::cases {

// Whether the action calls that operator, as a fused replay does not.
template <class Action>
bool dispatches(const char* name, const Action& action) {
  static thread_local std::set<std::string> seen;
  seen.clear();
  const auto handle = at::addThreadLocalCallback(at::RecordFunctionCallback(
      [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
        seen.insert(call.name());
        return nullptr;
      }));
  const auto cleanup = c10::make_scope_exit([&] { at::removeCallback(handle); });
  action();
  return seen.contains(name);
}

}  // namespace crosswire::cases

#define CROSSWIRE_REQUIRES_GPU_BACKEND(count) \
  CROSSWIRE_REQUIRES_MULTIGPU(count);         \
  stand_in_for_an_absent_driver();            \
  if (!gpu_backend()) GTEST_SKIP() << "needs LibTorch's NVRTC"
