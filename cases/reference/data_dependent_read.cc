// /// script
// [tool.crosswire]
// summary = "A function that reads data runs eagerly on every device, and says why"
//
// [[tool.crosswire.faults]]
// name = "read-baked-in"
// signature = { message = "values differ" }
// ///
#include "cases/reference/_checks.h"
#include "crosswire/compile.h"

namespace crosswire::cases {

TEST(DataDependentRead, IsNeverBakedIn) {
  CROSSWIRE_REQUIRES_MULTIGPU(2);
  using Function = std::function<at::Tensor(const at::Tensor&)>;
  const std::vector<std::pair<std::string, Function>> readers = {
      {"aten::item", [](const at::Tensor& x) { return x * x.sum().item<double>(); }},
      {"aten::equal", [](const at::Tensor& x) { return x.equal(x.abs()) ? x + 1 : x - 1; }},
      {"aten::nonzero", [](const at::Tensor& x) { return x * x.gt(0).nonzero().size(0); }},
      {"aten::index", [](const at::Tensor& x) { return x * x.index({x.gt(0)}).numel(); }},
      {"data_ptr()", [](const at::Tensor& x) { return x * *x.cpu().data_ptr<float>(); }},
      {"an accessor", [](const at::Tensor& x) {
         const at::Tensor host = x.cpu().slice(0, 1);
         return x * host.accessor<float, 1>()[0];
       }}};
  for (const auto& [reason, function] : readers) {
    const auto compiled =
        compile(function, {.name = "reader", .on_fallback = [](const std::string&) {}});
    for (const int index : {0, 1}) {
      for (const float start : {1.0F, -2.0F}) {
        const at::Tensor x = at::arange(3.0, gpu(index)) + start;
        EXPECT_CLOSE(compiled(x), function(x)) << reason;
      }
    }
    EXPECT_THAT(compiled.stats().fallbacks,
                testing::AllOf(testing::SizeIs(2), testing::Each(testing::HasSubstr(reason))));
  }
}

}  // namespace crosswire::cases
