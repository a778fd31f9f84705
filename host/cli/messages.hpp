// All that the command says on standard error.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "host/table/messages.hpp"

namespace manybayes::cli {

using table::counted;
using table::fail;
using table::shown;

/// The command line is wrong, whatever the files hold: exit status 2. Any other exception gives 1.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A line for people, in which the library's `half_life` becomes --half-life. The job does not depend on it, so a
/// failure to write it is ignored.
void say(std::string_view message);

/// Says the library's notes and warnings, and the progress of a long search.
const TableListener& listener();

}  // namespace manybayes::cli
