#pragma once

#include <c10/core/Stream.h>

#include "crosswire/device.h"
#include "crosswire/parallel/gradient_route.h"
#include "crosswire/tensors.h"

namespace crosswire::detail {

// Keeps tensors on other devices equal to their originals, and sends their gradients back.
//
// The copies are the caller's own tensors, such as a cloned module's parameters. They are pointed
// at a few large buffers, so a refresh is one transfer per buffer. It overwrites them and bumps no
// version, so the caller must not refresh a mirror that is in use.
class Mirror {
 public:
  // `originals` belong on devices[0]. copies[i][j] stands for originals[j] on devices[i + 1];
  // what it holds now is dropped. An original may be listed twice, and its copies are then tied.
  Mirror(DeviceList devices, std::vector<std::string> names, Tensors originals,
         std::vector<Tensors> copies, size_t gradient_bucket_bytes);

  // Copies the values, unless this call and the last are both `frozen`.
  // Either way the copies are then safe to read on each device's current stream.
  // Returns whether the copies were laid out anew, as after a change of dtype or requires_grad.
  bool refresh(bool frozen);
  // Makes the next refresh copy.
  void expire() { frozen_ = false; }

  // Whether a copy, or a view of one, has gained a holder since the last refresh that copied, as
  // when autograd has saved it for a backward pass that is still to come.
  bool is_in_use() const { return laid_out_ && count_holders() > idle_holders_; }
  // Takes the present holders for ones that never read the copies.
  void mark_idle() { idle_holders_ = count_holders(); }

  const GradientRoute& route() const { return route_; }

 private:
  // What must not change under the buffers and the gradients' route.
  struct Shape {
    explicit Shape(const at::Tensor& tensor);
    bool fits(const at::Tensor& tensor) const;

    at::Tensor alias;  // Undefined unless the tensor is plain.
    bool requires_grad;
    const void* grad_fn;
  };

  struct Transfer {
    Tensors pieces;   // Of the originals, with padding.
    Tensors buffers;  // One for each other device.
  };

  size_t count_holders() const;
  bool layout_holds() const;
  void lay_out();
  void lay_out_transfer(const std::vector<size_t>& positions);
  void follow_streams();
  void copy_values();

  DeviceList devices_;
  std::vector<std::string> names_;
  Tensors originals_;
  std::vector<Tensors> copies_;
  size_t gradient_bucket_bytes_;

  GradientRoute route_;
  std::vector<Shape> shapes_;  // Of the originals, then of each device's copies.
  std::vector<Transfer> transfers_;
  std::vector<size_t> loose_;  // Originals that are not one dense block, and are sent singly.
  std::vector<c10::Stream> streams_;
  size_t idle_holders_ = 0;
  bool laid_out_ = false;
  bool frozen_ = false;
};

}  // namespace crosswire::detail
