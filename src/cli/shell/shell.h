#pragma once

#include <optional>
#include <string>

#include "cli/shell/client.h"
#include "cli/shell/printer.h"
#include "cli/shell/splitter.h"

namespace tailrace::shell {

// Carries out what is typed, and prints the results.
class Shell {
 public:
  Shell(Client client, std::string database, OutputFormat format, bool shows_time);

  [[nodiscard]] const std::string& database() const { return session_.database; }
  // Whether the last statement got as far as streaming rows.
  [[nodiscard]] bool was_streaming() const { return was_streaming_; }

  // Throws Error unless the server answers and accepts our token.
  void greet();

  // False for \q. Throws Error, Stopped after a signal, and OutputClosed.
  [[nodiscard]] bool run(const Entry& entry);

 private:
  void run_statement(const Entry& entry);
  void run_command(const std::string& command);

  Client client_;
  Session session_;
  OutputFormat format_;
  bool shows_time_;
  std::optional<bool> as_records_;  // Unset: when a table is wider than the terminal.
  bool was_streaming_ = false;
};

}  // namespace tailrace::shell
