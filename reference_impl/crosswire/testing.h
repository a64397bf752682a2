#pragma once

#include <gtest/gtest.h>

#include "crosswire/device.h"

// Skips the GoogleTest test, or the fixture's SetUp, unless there are `count` accelerators.
#define CROSSWIRE_REQUIRES_MULTIGPU(count)                                                      \
  do {                                                                                          \
    if (const int crosswire_needed = (count); ::crosswire::device_count() < crosswire_needed) { \
      GTEST_SKIP() << "needs " << crosswire_needed << " devices, and has "                      \
                   << ::crosswire::device_count();                                              \
    }                                                                                           \
  } while (false)
