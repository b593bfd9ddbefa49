#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct editline;
struct history;

namespace tailrace::shell {

// Reads lines from the terminal, with libedit.
class LineEditor {
 public:
  // `history_file` may be empty, for none.
  explicit LineEditor(std::string history_file);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // Nothing after Ctrl-D. Throws what read_byte throws.
  [[nodiscard]] std::optional<std::string> read_line(std::string prompt);

  // For the arrow keys, until the shell ends.
  void remember(const std::string& line);
  // For later shells, in a file that only this user can read.
  void save(const std::string& line);

 private:
  using HistoryList = std::unique_ptr<struct history, void (*)(struct history*)>;

  [[nodiscard]] HistoryList load() const;
  static LineEditor& owner_of(editline* editor);
  static char* give_prompt(editline* editor);
  static int give_character(editline* editor, wchar_t* character);

  std::string history_file_;
  HistoryList history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
  std::string prompt_;
  std::exception_ptr failure_;  // Exceptions must not pass through libedit.
};

// Whether a statement may be written to the history file. False when in doubt.
[[nodiscard]] bool is_free_of_secrets(std::string_view statement);

}  // namespace tailrace::shell
