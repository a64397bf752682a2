// /// script
// [tool.crosswire]
// summary = "Replicas inherit grad mode, inference mode and the autocast dtype"
//
// [[tool.crosswire.faults]]
// name = "workers-forget-modes"
// signature = { message = "a replica ran with" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/modes.h"

namespace crosswire::cases {

TEST(WorkerModes, AreTheCallersAtEachCall) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  Modes expected;
  const auto model = make_on<Probed>(gpu(0), [&](Probed&, const at::Tensor& y) {
    if (Modes::current() != expected)
      ADD_FAILURE() << "a replica ran with " << Modes::current().str() << ", not "
                    << expected.str();
    return y;
  });
  model->to(at::kFloat);
  DataParallel parallel(model);
  const at::Tensor x = at::randn({6, 4}, gpu(0));
  // Inference comes first: the replicas that it makes must be able to train.
  for (const Modes& modes :
       {Modes{.grad = false, .inference = true}, Modes{}, Modes{.grad = false},
        Modes{.autocast = at::kBFloat16}, Modes{.autocast = at::kHalf}, Modes{}}) {
    const ModesGuard guard(expected = modes);
    const at::Tensor output = parallel(x);
    EXPECT_EQ(output.requires_grad(), modes.grad);
    EXPECT_EQ(output.is_inference(), modes.inference);
    EXPECT_EQ(output.scalar_type(),
              modes.autocast == at::ScalarType::Undefined ? at::kFloat : modes.autocast);
    if (output.requires_grad()) output.sum().backward();
  }
}

TEST(WorkerModes, DoNotKeepAutocastsCopyOfAWeight) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Probed>(gpu(0));
  model->to(at::kFloat);
  DataParallel parallel(model);
  const at::Tensor x = at::randn({6, 4}, gpu(0));
  const auto in_half = [&] {
    const ModesGuard guard({.autocast = at::kHalf});
    return parallel(x).to(at::kFloat);
  };
  in_half();
  model->layer->weight.data().neg_();
  EXPECT_CLOSE(in_half(), model->forward(x));
}

}  // namespace crosswire::cases
