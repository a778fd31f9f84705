#include <csignal>
#include <exception>
#include <new>

#include "host/cli/commands.hpp"
#include "host/cli/messages.hpp"

int main(int argc, char** argv) {
  namespace cli = manybayes::cli;
  // These become errors of the write that caused them, so that `fit --save MODEL | head` still saves, and a file size
  // limit leaves no temporary file.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    cli::parse_arguments(argc, argv)();
    return 0;
  } catch (const cli::UsageError& error) {
    cli::note("manybayes: {}\nRun with --help for the usage.", error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    cli::note("manybayes: out of memory");
  } catch (const std::exception& error) {
    cli::note("manybayes: {}", error.what());
  }
  return 1;
}
