#include <gtest/gtest.h>

#include "harness/diagnose/diagnose.h"
#include "harness/trace/testing.h"

namespace crosswire {
namespace {

constexpr const char* kScale = "void ns::(anonymous namespace)::scale<float>(float*, int)";

events::LaunchCrossed crossed(const char* kernel,
                              events::Through through = events::Through::kMemory) {
  return {.kernel = kernel, .through = through, .device = {0}, .owner = {1}, .location = "a.py:3"};
}

events::PeerEnabled peer_enabled(const char* by, int peer = 1) {
  return {{0}, events::Device{peer}, by};
}

events::ContextCreated context(int device, const char* call) { return {{device}, call}; }

TEST(ForeignLaunch, NamesTheKernelBothDevicesAndTheLine) {
  const Finding finding =
      diagnose(trace_of({peer_enabled("libc10_cuda.so"), crossed(kScale)})).at(0);
  EXPECT_EQ(finding.message,
            std::string("kernel ") + kScale + " was launched on cuda:0 with memory of cuda:1");
  EXPECT_EQ(finding.location, "a.py:3");
}

TEST(ForeignLaunch, IsNotWhatTheProgramEnabledPeerAccessFor) {
  const auto count = [](const events::PeerEnabled& enabled, events::Through through) {
    return diagnose(trace_of({enabled, crossed(kScale, through)})).size();
  };
  EXPECT_EQ(count(peer_enabled("mine.so"), events::Through::kMemory), 0);
  EXPECT_EQ(count({{0}, std::nullopt, "mine.so"}, events::Through::kMemory), 0);
  EXPECT_EQ(count(peer_enabled("mine.so", 2), events::Through::kMemory), 1);
  EXPECT_EQ(count(peer_enabled("mine.so"), events::Through::kModule), 1);
}

TEST(ForeignLaunch, IsNotACopyOrACollective) {
  events::LaunchCrossed negated = crossed("neg_kernel");
  negated.frames = {{"", "at::native::copy_(at::Tensor&, at::Tensor const&, bool)"}};
  EXPECT_TRUE(diagnose(trace_of({negated, crossed("ncclDevKernel_Reduce(Args)")})).empty());
}

TEST(ForeignLaunch, CanBeAllowedByName) {
  const auto is_allowed = [](const char* pattern) {
    Events list = {from(kMain, crossed(kScale))};
    drop_launches_of({pattern}, list);
    return list.empty();
  };
  for (const char* pattern : {"ns::scale", "*scale", "*<float>*", kScale}) {
    EXPECT_TRUE(is_allowed(pattern)) << pattern;
  }
  EXPECT_FALSE(is_allowed("ns::scal"));
}

TEST(StrayContext, WithNoPythonCallNamesTheFunctionAboveTheGuard) {
  events::ContextCreated creation = context(2, "");
  creation.frames = {{"/x/libcudart.so.13", "cudaSetDevice"},
                     {"libc10_cuda.so", "c10::cuda::SetDevice(int)"},
                     {"libtorch_cuda.so", ""},
                     {"libtorch_cpu.so", "at::native::copy_(A&, bool)"}};
  EXPECT_EQ(diagnose(trace_of({creation})).at(0).facts["call"], "at::native::copy_");
}

TEST(StrayContext, TheCompilersOwnTensorsAreNoUse) {
  using events::TensorMade;
  const Findings findings = diagnose(
      trace_of({context(0, ""), TensorMade{{0}, true}, events::DeviceUsed{{0}}, context(1, ""),
                TensorMade{{1}, true}, TensorMade{{1}, false}, context(2, ""),
                TensorMade{{2}, true}, events::GraphCompiled{{events::Device{2}}}}));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].message, "cuda:0 got a context, but only for the compiler's own tensors");
}

TEST(StrayContext, IsOneThatWasNeitherChosenNorUsed) {
  const Findings findings = diagnose(trace_of(
      {context(0, "torch.cuda.memory.empty_cache"), context(1, ""), events::DeviceUsed{{1}},
       from(8, events::DeviceUsed{{0}}), context(2, "torch.cuda.set_device")}));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].facts["actual"], "cuda:0");
  EXPECT_EQ(findings[0].facts["call"], "torch.cuda.memory.empty_cache");
}

}  // namespace
}  // namespace crosswire
