// Assertions on tensors, worded as a report should show them.
#pragma once

#include <ATen/ATen.h>
#include <c10/core/DeviceGuard.h>
#include <gmock/gmock.h>

#include "crosswire/device.h"
#include "crosswire/testing.h"

namespace crosswire::cases {

inline c10::Device gpu(int index = -1) {
  return {accelerator_type(), static_cast<c10::DeviceIndex>(index)};
}

inline testing::AssertionResult is_on(const char*, const char*, const at::Tensor& tensor,
                                      c10::Device expected) {
  if (tensor.defined() && tensor.device() == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected a result on " << expected << ", got "
                                     << (tensor.defined() ? tensor.device().str() : "none");
}

// Loose enough for TF32 convolutions in float, and tight in double.
inline testing::AssertionResult is_close(const char* text, const char*, const at::Tensor& actual,
                                         const at::Tensor& expected) {
  auto failure = testing::AssertionFailure() << "wrong " << text << ": ";
  if (!actual.defined() || !expected.defined()) return failure << "a tensor is undefined";
  if (actual.sizes() != expected.sizes() || actual.dtype() != expected.dtype()) {
    return failure << c10::str("expected ", expected.dtype(), expected.sizes(), ", got ",
                               actual.dtype(), actual.sizes());
  }
  const double tolerance = actual.scalar_type() == at::kDouble ? 1e-8 : 2e-3;
  const at::Tensor found = actual.detach().cpu().to(at::kComplexDouble);
  const at::Tensor wanted = expected.detach().cpu().to(at::kComplexDouble);
  if (found.allclose(wanted, tolerance, tolerance)) return testing::AssertionSuccess();
  return failure << "values differ by " << (found - wanted).abs().max().item<double>();
}

// Of any exception, without LibTorch's backtrace. Empty if nothing is thrown.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace crosswire::cases

#define EXPECT_ON(tensor, device) EXPECT_PRED_FORMAT2(::crosswire::cases::is_on, tensor, device)
#define EXPECT_CLOSE(actual, expected) \
  EXPECT_PRED_FORMAT2(::crosswire::cases::is_close, actual, expected)
#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT(::crosswire::cases::error_of([&] { statement; }), ::testing::HasSubstr(text))
