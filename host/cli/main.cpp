// Starts the command, and turns its failures into exit statuses.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <new>

#include "host/cli/commands.hpp"
#include "host/cli/messages.hpp"

namespace {

// If a standard stream is closed, the next file to be opened takes its number, and results or messages would be written
// into the model file. The stand-in is open the wrong way round, so that the stream still fails.
bool occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const bool closed = ::fcntl(stream, F_GETFD) < 0;
    if (closed && ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) != stream) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  namespace cli = manybayes::cli;
  if (!occupy_closed_streams()) return 1;
  // These become errors of the write that caused them, so that `fit --save MODEL | head` still saves, and a file size
  // limit leaves no temporary file.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    cli::parse_arguments(argc, argv)();
    return 0;
  } catch (const cli::UsageError& error) {
    cli::say(fmt::format("manybayes: {}\nRun with --help for the usage.", error.what()));
    return 2;
  } catch (const std::bad_alloc&) {
    cli::say("manybayes: out of memory");
  } catch (const std::exception& error) {
    cli::say(fmt::format("manybayes: {}", error.what()));
  }
  return 1;
}
