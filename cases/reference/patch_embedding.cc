// /// script
// [tool.crosswire]
// summary = "A compiled 14x14 patch embedding runs on every device, and the model stays intact"
// links = ["https://github.com/TissueImageAnalytics/tiatoolbox/issues/889"]
//
// [[tool.crosswire.faults]]
// name = "replica-bound-to-original"
// signature = { message = "in replica 1 on cuda:1", finding = "replica-aliases-original" }
// ///
#include <torch/nn/modules/conv.h>

#include "cases/reference/_models.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

struct PatchEmbedding : torch::nn::Cloneable<PatchEmbedding> {
  PatchEmbedding() { PatchEmbedding::reset(); }

  void reset() override {
    projection = register_module("projection",
                                 torch::nn::Conv2d(torch::nn::Conv2dOptions(3, 16, 14).stride(14)));
    compiled.emplace(
        [layer = projection](const Tensors& images) mutable {
          return Tensors{layer(images[0]).flatten(2).transpose(1, 2)};
        },
        CompileOptions{.name = "embed"});
  }
  at::Tensor forward(const at::Tensor& images) { return compiled->call(images)[0]; }

  torch::nn::Conv2d projection = nullptr;
  std::optional<CompiledFunction> compiled;
};

TEST(PatchEmbedding, EqualsOneDeviceForInferenceAndTraining) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const auto model = make_on<PatchEmbedding>(gpu(0));
  const at::Tensor weight = model->projection->weight;
  DataParallel parallel(model);
  for (const bool training : {false, false, true, true}) {
    const c10::AutoGradMode mode(training);
    const at::Tensor images = random_on(gpu(0), {5, 3, 28, 28});
    const at::Tensor expected = model->projection(images).flatten(2).transpose(1, 2);
    const at::Tensor features = parallel(images);
    EXPECT_ON(features, gpu(0));
    EXPECT_CLOSE(features, expected);
    if (!training) continue;
    expect_all_close(gradients_of(features, model->parameters()),
                     gradients_of(expected, model->parameters()));
  }
  EXPECT_EQ(model->compiled->stats().traces, 2);
  EXPECT_THAT(model->compiled->stats().fallbacks, testing::IsEmpty());
  EXPECT_TRUE(model->projection->weight.is_same(weight));
  EXPECT_THAT(parallel.named_parameters().keys(),
              testing::ElementsAre("module.projection.weight", "module.projection.bias"));
}

}  // namespace crosswire::cases
