#include "harness/diagnose/frames.h"

#include <algorithm>

#include "harness/base/text.h"

namespace crosswire {
namespace {

bool is_named(std::string_view file, std::initializer_list<std::string_view> prefixes) {
  file.remove_prefix(file.rfind('/') + 1);
  return std::ranges::any_of(prefixes, [&](auto prefix) { return file.starts_with(prefix); });
}

}  // namespace

bool is_below_pytorch(std::string_view file) {
  return is_named(file, {"libcrosswire_", "libcuda.", "libcudart", "libc.so", "libpthread"});
}

bool is_framework_library(std::string_view file) {
  return is_below_pytorch(file) ||
         is_named(file, {"libc10", "libcublas", "libcudnn", "libcufft", "libcusolver",
                         "libcusparse", "libgtest", "libnccl", "libnvshmem", "libpython",
                         "libstdc++", "libtorch.", "libtorch_"});
}

std::string bare_name(std::string_view demangled) {
  std::string name;
  int depth = 0;
  for (const char c : replace_all(std::string(demangled), "(anonymous namespace)::", "")) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) name += c;
    if ((c == '>' || c == ')') && depth > 0) --depth;
  }
  if (name.ends_with(" const")) name.resize(name.rfind(' '));
  return name.substr(name.rfind(' ') + 1);
}

}  // namespace crosswire
