#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "harness/env/gpus.h"

namespace crosswire {

// Lends GPUs so that no two cases share one.
class GpuPool {
 public:
  explicit GpuPool(std::vector<Gpu> gpus) : free_(std::move(gpus)) {}

  class Lease {
   public:
    // Waits until that many are free. The pool must have that many in all.
    Lease(GpuPool& pool, int count) : pool_(pool) {
      std::unique_lock lock(pool_.mutex_);
      pool_.returned_.wait(lock, [&] { return std::ssize(pool_.free_) >= count; });
      gpus_.assign(pool_.free_.begin(), pool_.free_.begin() + count);
      pool_.free_.erase(pool_.free_.begin(), pool_.free_.begin() + count);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::scoped_lock lock(pool_.mutex_);
      pool_.free_.insert(pool_.free_.begin(), gpus_.begin(), gpus_.end());
      pool_.returned_.notify_all();
    }

    const std::vector<Gpu>& gpus() const { return gpus_; }

   private:
    GpuPool& pool_;
    std::vector<Gpu> gpus_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Gpu> free_;
};

}  // namespace crosswire
