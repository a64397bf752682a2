// Reads the text of Python's exceptions. DataParallel and multiprocessing re-raise an error with
// the original's traceback as its message, so text is the only form that they all have.
#pragma once

#include <string>
#include <string_view>

namespace crosswire {

// "Type: message" of the innermost exception that `message` quotes, or else of the exception
// itself.
std::string root_error(const std::string& type, const std::string& message);

// "file:line" of the last frame that is in `file`, or nothing.
std::string last_location_in(std::string_view traceback, const std::string& file);

bool was_raised_in(std::string_view traceback, const std::string& file);

// Whether an import statement of `file` failed inside an installed package.
bool failed_to_import(std::string_view traceback, const std::string& file);

}  // namespace crosswire
