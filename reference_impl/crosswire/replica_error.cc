#include "crosswire/replica_error.h"

#include <c10/util/Exception.h>

namespace crosswire {
namespace {

std::string message_of(const std::exception_ptr& cause) {
  try {
    std::rethrow_exception(cause);
  } catch (const c10::Error& error) {
    return error.what_without_backtrace();
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace

ReplicaError::ReplicaError(size_t replica, Device device, std::exception_ptr cause)
    : runtime_error(c10::str("in replica ", replica, " on ", device, ": ", message_of(cause))),
      replica_(replica),
      device_(device),
      cause_(std::move(cause)) {}

}  // namespace crosswire
