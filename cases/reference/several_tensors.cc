// /// script
// [tool.crosswire]
// summary = "DataParallel scatters and gathers several tensors along any dim, and shares the rest"
//
// [[tool.crosswire.faults]]
// name = "copy-ignores-index"
// signature = { message = "same device", finding = "cross-device-op" }
// ///
#include "cases/reference/_models.h"

namespace crosswire::cases {

// Not Cloneable, as most modules are not.
struct Scorer : torch::nn::Module {
  Scorer() : weight(register_parameter("weight", at::randn({3, 1}))) {}

  std::tuple<at::Tensor, at::Tensor> forward(const at::Tensor& x, double scale,
                                             const Tensors& terms,
                                             const std::optional<at::Tensor>& mask) {
    const at::Tensor score = x * weight * scale + terms[0] - terms[1];
    return {mask ? score * *mask : score, score.argmax(0, /*keepdim=*/true)};
  }

  at::Tensor weight;
};

TEST(SeveralTensors, TravelAlongTheSecondDim) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<Scorer>(gpu(0));
  DataParallel parallel(model, {.make_replica = [] { return std::make_shared<Scorer>(); }},
                        /*dim=*/1);
  const at::Tensor x = random_on(gpu(0), {3, 7}).requires_grad_();
  const Tensors terms = {random_on(gpu(0), {1, 7}), random_on(gpu(0), {})};
  for (const std::optional<at::Tensor>& mask :
       {std::optional(x.gt(0)), std::optional<at::Tensor>()}) {
    const auto [score, best] = parallel(x, 0.5, terms, mask);
    const auto [expected_score, expected_best] = model->forward(x, 0.5, terms, mask);
    EXPECT_CLOSE(score, expected_score);
    EXPECT_CLOSE(best, expected_best);
    expect_all_close(gradients_of(score, {x, model->weight}),
                     gradients_of(expected_score, {x, model->weight}));
  }
}

}  // namespace crosswire::cases
