// libFuzzer's entry point for the disk cache, which ci/fuzz builds. It works in the current folder.
#include <cstdlib>
#include <fstream>

#include "crosswire/disk_cache.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const crosswire::DiskCache kCache("disk-cache");
  const crosswire::Key key = crosswire::Key().add("graph", "x / 3");
  const std::string bytes(data, size);

  // Any code comes back as it was stored.
  if (!kCache.store(key, bytes) || kCache.load(key) != bytes) std::abort();

  // Whatever is written over a part of an entry, it gives that code or is a miss.
  kCache.store(key, "the code");
  std::fstream(kCache.path_of(key)).seekp(size == 0 ? 0 : static_cast<unsigned char>(data[0]))
      << bytes.substr(std::min<size_t>(size, 1)) << std::flush;
  if (kCache.load(key).value_or("the code") != "the code") std::abort();
  return 0;
}
