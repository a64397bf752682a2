// /// script
// [tool.crosswire]
// summary = "Coalesced broadcast and reduce-add keep dtypes and gradients, whatever the buckets"
//
// [[tool.crosswire.faults]]
// name = "copy-ignores-index"
// signature = { message = "on cuda:1, got cuda:0" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/comm.h"

namespace crosswire::cases {

Tensors mixed_tensors(c10::Device device) {
  return {random_on(device, {3, 2}).t().requires_grad_(),
          at::arange(5, device),
          random_on(device, {}).requires_grad_(),
          random_on(device, {0, 4}),
          random_on(device, {40}).requires_grad_(),
          at::ones({3}, at::device(device).dtype(at::kHalf)),
          random_on(device, {2, 2}),
          at::randn({2}, at::kComplexDouble).to(device).conj()};
}

TEST(Broadcast, GivesEachDeviceEqualTensorsAndSumsTheirGradients) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const DeviceList devices = DeviceList::all();
  for (const size_t bucket_bytes : {size_t{0}, size_t{64}, kBucketBytes}) {
    const Tensors tensors = mixed_tensors(gpu(0));
    const std::vector<Tensors> copies = broadcast(tensors, devices, bucket_bytes);
    at::Tensor loss = at::zeros({}, at::kDouble);
    for (size_t i = 0; i < devices.size(); ++i) {
      for (size_t j = 0; j < tensors.size(); ++j) {
        EXPECT_ON(copies[i][j], devices[i]);
        EXPECT_CLOSE(copies[i][j], tensors[j]);
        EXPECT_EQ(copies[i][j].requires_grad(), tensors[j].requires_grad());
        if (tensors[j].requires_grad()) loss = loss + copies[i][j].square().sum().cpu();
      }
    }
    loss.backward();
    for (const size_t j : {0, 2, 4})
      EXPECT_CLOSE(tensors[j].grad(), 2 * device_count() * tensors[j]);
  }
}

TEST(ReduceAdd, SumsOnTheDestinationAndLeavesItsTermsAlone) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  for (const size_t bucket_bytes : {size_t{0}, size_t{64}, kBucketBytes}) {
    const std::vector<Tensors> terms = {mixed_tensors(gpu(1)), mixed_tensors(gpu(0))};
    const Tensors sums = reduce_add(terms, 1, bucket_bytes);
    for (size_t j = 0; j < sums.size(); ++j) {
      const at::Tensor expected = terms[0][j] + terms[1][j].to(gpu(1));
      EXPECT_ON(sums[j], gpu(1));
      EXPECT_CLOSE(sums[j], expected);
      if (!expected.requires_grad()) continue;
      const Tensors leaves = {terms[0][j], terms[1][j]};
      expect_all_close(torch::autograd::grad({sums[j].sin().sum()}, leaves, {}, true),
                       gradients_of(expected, leaves));
    }
  }
}

}  // namespace crosswire::cases
