// The files that a job will replace. They are checked before its work, which may take long.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace manybayes::cli {

/// Do both name one file, by any links? Neither need exist, and "-" is standard input.
bool is_same_file(const std::string& first, const std::string& second);

struct OtherFile {
  std::string path;
  /// Such as "the table".
  std::string_view role;
};

/// Throws unless `path`, which `option` gave, can be replaced and is none of `others`. An empty path passes.
void check_destination(std::string_view option, const std::string& path, const std::vector<OtherFile>& others);

/// Keeps other commands from replacing a model file, so that none saves over rows that it has not loaded. It waits
/// for its turn. Readers need no lock, as a file is replaced whole.
class ModelLock {
 public:
  /// Holds nothing if there is no such file, as when `path` is empty.
  explicit ModelLock(const std::string& path);

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace manybayes::cli
