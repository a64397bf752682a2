// /// script
// [tool.crosswire]
// summary = "A trace is not reused for other strides or another grad mode"
//
// [[tool.crosswire.faults]]
// name = "guard-ignores-strides"
// signature = { message = "is not contiguous" }
//
// [[tool.crosswire.faults]]
// name = "guard-ignores-grad-mode"
// signature = { message = "values differ" }
// ///
#include <c10/core/GradMode.h>

#include "cases/reference/_checks.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(LayoutGuard, KeepsAShortcutForContiguousInputsFromOthers) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  // Tensor::contiguous calls no operator on a tensor that is so already.
  const auto dense = compile([](const at::Tensor& x) { return x.contiguous(); });
  const at::Tensor x = at::randn({3, 3}, gpu(1));
  dense(x);
  if (!dense(x.t()).is_contiguous())
    FAIL() << "the result for a transposed input is not contiguous";
}

TEST(ModeGuard, KeepsABranchOnGradModeFromTheOtherMode) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto branch = [](const at::Tensor& x) {
    return c10::GradMode::is_enabled() ? x + 1 : x - 1;
  };
  const auto compiled = compile(branch);
  const at::Tensor x = at::randn({3}, gpu(1));
  for (const bool grad : {true, false, true, false}) {
    const c10::AutoGradMode mode(grad);
    EXPECT_CLOSE(compiled(x), branch(x));
  }
}

}  // namespace crosswire::cases
