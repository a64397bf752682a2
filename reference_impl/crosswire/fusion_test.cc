#include "crosswire/gpu/fusion.h"

#include "cases/reference/_checks.h"
#include "crosswire/compiler/tracer.h"

namespace crosswire::cases {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// For each chain, each kernel's counts of nodes, reads and writes.
std::vector<std::string> chains_in(const std::function<Tensors(const Tensors&)>& function,
                                   const Tensors& inputs) {
  Tensors outputs;
  const Graph graph = detail::trace_call(function, inputs, outputs).graph;
  std::vector<std::string> chains;
  for (const auto& chain : detail::gpu::find_chains(graph, detail::make_plan(graph))) {
    std::vector<std::string> kernels;
    for (const auto& kernel : chain.kernels) {
      kernels.push_back(
          c10::str(kernel.nodes.size(), '/', kernel.reads.size(), '/', kernel.writes.size()));
    }
    chains.push_back(c10::Join(" ", kernels));
  }
  return chains;
}

TEST(Fusion, KeepsInMemoryOnlyWhatIsReadLater) {
  const auto function = [](const Tensors& x) {
    const at::Tensor kept = x[0].sin() * 2;
    return Tensors{(kept + x[0]).relu().sum(), kept};
  };
  EXPECT_THAT(chains_in(function, {at::ones({4}, gpu(1))}), ElementsAre("4/1/2"));
}

TEST(Fusion, StartsAKernelForEachShapeAndAChainAtAnyOtherOperator) {
  const auto function = [](const Tensors& x) {
    at::Tensor y = (x[1].exp().neg() * x[0]).tanh();
    y.add_(1);
    return Tensors{y.cos().abs().to(gpu(0)).sqrt()};
  };
  EXPECT_THAT(chains_in(function, {at::ones({2, 3}, gpu(1)), at::ones({3}, gpu(1))}),
              ElementsAre("2/1/1 2/2/1", "2/1/1"));
}

TEST(Fusion, LeavesToTheDispatcherADivisionThatReleasesRoundDifferently) {
  const auto chains_for = [](double divisor) {
    return chains_in([&](const Tensors& x) { return Tensors{(x[0] / divisor).neg()}; },
                     {at::ones({4}, gpu(0))});
  };
  EXPECT_THAT(chains_for(3), ElementsAre("2/1/1"));
  EXPECT_THAT(chains_for(0.001), testing::Not(ElementsAre("2/1/1")));
}

TEST(Fusion, LeavesGradientsIntegersAndTheCpuToTheDispatcher) {
  const auto function = [](const Tensors& x) { return Tensors{(x[0] * 2).neg()}; };
  const at::Tensor x = at::ones({4}, gpu(0));
  EXPECT_THAT(chains_in(function, {x}), ElementsAre("2/1/1"));
  for (const at::Tensor& other :
       {x.clone().requires_grad_(), x.to(at::kLong), x.cpu(), x.slice(0, 4)}) {
    EXPECT_THAT(chains_in(function, {other}), IsEmpty());
  }
}

}  // namespace
}  // namespace crosswire::cases
