// The files that a job will replace. They are checked before its work, which may take long.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace manybayes::cli {

/// Is `path` still the name of the file that was opened?
bool is_open_as(int descriptor, const std::string& path);

/// With no link, "." or ".." in it. The file need not exist. Empty if the path cannot be followed.
std::string resolved(const std::string& path);

struct OtherFile {
  std::string path;
  /// Such as "the table".
  std::string_view role;
};

/// Throws unless `path`, which `option` gave, can be replaced and is none of `others`. An empty path passes.
void check_destination(std::string_view option, const std::string& path, const std::vector<OtherFile>& others);

}  // namespace manybayes::cli
