// /// script
// [tool.crosswire]
// summary = "Gather undoes scatter for any dim, row count and layout, and so do their gradients"
//
// [[tool.crosswire.faults]]
// name = "copy-ignores-index"
// signature = { message = "on cuda:1, got cuda:0" }
// ///
#include "cases/reference/_models.h"
#include "crosswire/comm.h"

namespace crosswire::cases {

TEST(ScatterGather, RoundTripsAnyDimRowCountAndLayout) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const DeviceList devices = DeviceList::all();
  for (const int64_t rows : {0, 1, 2, 3, 7}) {
    for (const int64_t dim : {0, 1, -1}) {
      for (const c10::Device home : {gpu(1), c10::Device(c10::kCPU)}) {
        SCOPED_TRACE(c10::str(rows, " rows in dim ", dim, " on ", home));
        const at::Tensor leaf = random_on(home, {rows, 2, 6}).requires_grad_();
        const at::Tensor whole = leaf.slice(2, 0, 6, 2).movedim(0, dim);
        const Tensors parts = scatter(whole, devices, dim);
        ASSERT_EQ(parts.size(), rows == 0 ? 1 : whole.chunk(device_count(), dim).size());
        for (size_t i = 0; i < parts.size(); ++i) EXPECT_ON(parts[i], devices[i]);
        const at::Tensor joined = gather(parts, 1, dim);
        EXPECT_ON(joined, gpu(1));
        EXPECT_CLOSE(joined, whole);
        expect_all_close(gradients_of(joined, {leaf}), gradients_of(whole, {leaf}));
      }
    }
  }
}

TEST(ScatterGather, KeepsSeveralTensorsOfMixedDtypesInStep) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const Tensors whole = {random_on(gpu(0), {5, 2}), at::arange(5), at::arange(5, gpu(1)).gt(2),
                         at::ones({5, 0}, at::kHalf), at::Tensor()};
  const std::vector<Tensors> parts = scatter_all(whole, {1, 0});
  ASSERT_EQ(parts.size(), 2);
  const Tensors joined = gather_all(parts, 0);
  for (size_t j = 0; j < 4; ++j) {
    EXPECT_ON(parts[0][j], gpu(1));
    EXPECT_EQ(parts[0][j].size(0), 3);
    EXPECT_CLOSE(joined[j], whole[j]);
  }
  EXPECT_FALSE(joined[4].defined());
}

TEST(ScatterGather, CopiesAScalarToEachDeviceAndStacksScalars) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  const std::vector<Tensors> parts = scatter_all({at::ones({2}), at::full({}, 7.0)}, {0, 1});
  EXPECT_ON(parts[1][1], gpu(1));
  EXPECT_CLOSE(gather_all(parts, 0)[1], at::full({2}, 7.0));
}

}  // namespace crosswire::cases
