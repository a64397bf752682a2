// The public names of findings and of cache layers.
#pragma once

#include <array>
#include <string_view>

namespace crosswire {

inline constexpr std::string_view kGuardFailed = "guard-failed";
inline constexpr std::string_view kGuardMissing = "guard-missing";
inline constexpr std::string_view kCacheKeyCollision = "cache-key-collision";
inline constexpr std::string_view kCrossDeviceOp = "cross-device-op";
inline constexpr std::string_view kReplicaAliasesOriginal = "replica-aliases-original";
inline constexpr std::string_view kForeignLaunch = "foreign-launch";
inline constexpr std::string_view kStrayContext = "stray-context";

inline constexpr std::array kFindingKinds = {
    kGuardFailed,   kGuardMissing, kCacheKeyCollision, kCrossDeviceOp, kReplicaAliasesOriginal,
    kForeignLaunch, kStrayContext};

// PyTorch's compiler's come first, in the order in which it consults them.
inline constexpr auto kCacheLayers = std::to_array<std::string_view>(
    {"FakeTensorCache", "AOTAutogradCache", "FXGraphCache", "MultiDeviceKernel", "reference"});

}  // namespace crosswire
