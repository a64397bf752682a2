#include <gtest/gtest.h>

#include "harness/diagnose/diagnose.h"

namespace crosswire {
namespace {

constexpr const char* kScale = "void ns::(anonymous namespace)::scale<float>(float*, int)";

Event crossed(const char* kernel, const char* through = "memory") {
  return {{"event", "launch-crossed"}, {"pid", 7},    {"kernel", kernel},
          {"through", through},        {"device", 0}, {"owner", 1},
          {"location", "a.py:3"}};
}

Event peer_enabled(const char* by, int peer = 1) {
  return {{"event", "peer-enabled"}, {"pid", 7}, {"device", 0}, {"peer", peer}, {"by", by}};
}

Event context(int device, const char* call) {
  return {{"event", "context-created"}, {"pid", 7}, {"device", device}, {"call", call}};
}

TEST(ForeignLaunch, NamesTheKernelBothDevicesAndTheLine) {
  const Finding finding = diagnose({peer_enabled("libc10_cuda.so"), crossed(kScale)}).at(0);
  EXPECT_EQ(finding.message,
            std::string("kernel ") + kScale + " was launched on cuda:0 with memory of cuda:1");
  EXPECT_EQ(finding.facts["location"], "a.py:3");
}

TEST(ForeignLaunch, IsNotWhatTheProgramEnabledPeerAccessFor) {
  EXPECT_TRUE(diagnose({peer_enabled("mine.so"), crossed(kScale)}).empty());
  EXPECT_EQ(diagnose({peer_enabled("mine.so", 2), crossed(kScale)}).size(), 1);
  EXPECT_EQ(diagnose({peer_enabled("mine.so"), crossed(kScale, "module")}).size(), 1);
}

TEST(ForeignLaunch, IsNotACopyOrACollective) {
  Event negated = crossed("neg_kernel");
  negated["frames"][0]["function"] = "at::native::copy_(at::Tensor&, at::Tensor const&, bool)";
  EXPECT_TRUE(diagnose({negated, crossed("ncclDevKernel_Reduce(Args)")}).empty());
}

TEST(ForeignLaunch, CanBeAllowedByName) {
  const auto is_allowed = [](const char* pattern) {
    Events events = {crossed(kScale)};
    drop_launches_of({pattern}, events);
    return events.empty();
  };
  for (const char* pattern : {"ns::scale", "*scale", "*<float>*", kScale}) {
    EXPECT_TRUE(is_allowed(pattern)) << pattern;
  }
  EXPECT_FALSE(is_allowed("ns::scal"));
}

TEST(StrayContext, WithNoPythonCallNamesTheFunctionAboveTheGuard) {
  Event creation = context(2, "");
  creation["frames"] = {{{"file", "/x/libcudart.so.13"}, {"function", "cudaSetDevice"}},
                        {{"file", "libc10_cuda.so"}, {"function", "c10::cuda::SetDevice(int)"}},
                        {{"file", "libtorch_cuda.so"}, {"function", ""}},
                        {{"file", "libtorch_cpu.so"}, {"function", "at::native::copy_(A&, bool)"}}};
  EXPECT_EQ(diagnose({creation}).at(0).facts["call"], "at::native::copy_");
}

TEST(StrayContext, TheCompilersOwnTensorsAreNoUse) {
  const auto made = [](int device, bool compiling) {
    return Event{
        {"event", "tensor-made"}, {"pid", 7}, {"device", device}, {"compiling", compiling}};
  };
  const Findings findings = diagnose({context(0, ""),
                                      made(0, true),
                                      {{"event", "device-used"}, {"pid", 7}, {"device", 0}},
                                      context(1, ""),
                                      made(1, true),
                                      made(1, false),
                                      context(2, ""),
                                      made(2, true),
                                      {{"event", "graph-compiled"}, {"pid", 7}, {"devices", {2}}}});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].message, "cuda:0 got a context, but only for the compiler's own tensors");
}

TEST(StrayContext, IsOneThatWasNeitherChosenNorUsed) {
  const Findings findings = diagnose({context(0, "torch.cuda.memory.empty_cache"),
                                      context(1, ""),
                                      {{"event", "device-used"}, {"pid", 7}, {"device", 1}},
                                      {{"event", "device-used"}, {"pid", 8}, {"device", 0}},
                                      context(2, "torch.cuda.set_device")});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].facts["actual"], "cuda:0");
  EXPECT_EQ(findings[0].facts["call"], "torch.cuda.memory.empty_cache");
}

}  // namespace
}  // namespace crosswire
