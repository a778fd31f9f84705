// For contenders that are programs of their own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bench {

/// A new folder under TMPDIR, removed with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string file(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Runs a program with its standard output sent to a file. Throws with its standard error unless it exits with 0.
void run_program(std::vector<std::string> arguments, const std::string& output);

}  // namespace bench
