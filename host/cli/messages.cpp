// Writes the library's messages in the command's terms.
#include "host/cli/messages.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace manybayes::cli {

void say(std::string_view message) {
  std::string line;
  bool quoted = false;  // Users' own texts stay as they are.
  for (std::size_t at = 0; at < message.size(); ++at) {
    const std::size_t end =
        message[at] == '`' && !quoted ? message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1) : at;
    if (end > at + 1 && end < message.size() && message[end] == '`') {
      std::ranges::replace_copy(message.substr(at + 1, end - at - 1), std::back_inserter(line += "--"), '_', '-');
      at = end;
      continue;
    }
    line += message[at];
    if (message[at] == '"') quoted = !quoted;
    if (message[at] == '\\' && quoted && at + 1 < message.size()) line += message[++at];
  }
  static_cast<void>(std::fputs((line + '\n').c_str(), stderr));
}

const TableListener& listener() {
  using Clock = std::chrono::steady_clock;
  static const TableListener instance = {
      .warning = [](const std::string& message) { say("warning: " + message); },
      .note = say,
      .search_step =
          [latest = std::optional<Clock::time_point>()](int step, double log_evidence) mutable {
            if (!latest) latest = Clock::now();
            if (Clock::now() - *latest < std::chrono::seconds(5)) return;
            latest = Clock::now();
            say(fmt::format("learning the pooled prior: log evidence {:.3f} after {}", log_evidence,
                            counted(step, "step")));
          }};
  return instance;
}

}  // namespace manybayes::cli
