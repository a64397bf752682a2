// libFuzzer's entry point. ci/fuzz builds it, and names the reader in CROSSWIRE_FUZZ.
#include <cstdint>
#include <cstdlib>

#include "harness/fuzz/properties.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const char* const kReader = std::getenv("CROSSWIRE_FUZZ");
  if (kReader && std::string_view(kReader) == "events") {
    crosswire::fuzz::check_events({data, size});
  } else {
    crosswire::fuzz::check_header({data, size});
  }
  return 0;
}
