#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/mysql/client/address.h"

namespace tailrace::mysql {
namespace {

namespace fs = std::filesystem;

// A `#` outside quotes starts a comment.
std::string_view without_comment(std::string_view value) {
  char quote = 0;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const char c = value[i];
    if (quote == 0 && c == '#') return trim(value.substr(0, i));
    if (quote != 0 && c == '\\') {
      ++i;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    }
  }
  return value;
}

std::string option_value(std::string_view text) {
  constexpr std::string_view escapes = "btnrs\\'\"";
  constexpr std::string_view meanings = "\b\t\n\r \\'\"";
  text = unquoted(without_comment(trim(text)));
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t escape =
        text[i] == '\\' && i + 1 < text.size() ? escapes.find(text[i + 1]) : std::string_view::npos;
    value += escape == std::string_view::npos ? text[i] : meanings[escape];
    if (escape != std::string_view::npos) ++i;
  }
  return value;
}

class PasswordSearch {
 public:
  void read(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || access(path.c_str(), R_OK) != 0) return;
    const fs::path real = fs::canonical(path, ignored);
    if (!open_.insert(real).second) return;
    bool in_client = false;
    const std::string text = read_typed_file(path);
    for (std::string_view line : split(text, '\n')) {
      line = trim_typed(line);
      if (line.starts_with('!')) {
        include(line);
      } else if (line.starts_with('[')) {
        in_client = equal_ignoring_case(trim(cut(line.substr(1), ']').before), "client");
      } else if (const Cut option = cut(line, '=');
                 in_client && option.after &&
                 equal_ignoring_case(trim(option.before), "password")) {
        password = option_value(*option.after);
      }
    }
    open_.erase(real);
  }

  std::optional<std::string> password;

 private:
  void include(std::string_view line) {
    const std::size_t end = std::min(line.find_first_of(" \t"), line.size());
    const fs::path path = trim(line.substr(end));
    if (line.substr(0, end) == "!include") read(path);
    if (line.substr(0, end) != "!includedir") return;
    std::error_code ignored;
    const std::set<fs::path> files{fs::directory_iterator{path, ignored}, {}};
    for (const fs::path& file : files) {
      if (file.extension() == ".cnf") read(file);
    }
  }

  std::set<fs::path> open_;  // A file may include itself.
};

}  // namespace

// libmariadb can read these files, but would take the host, the socket and TLS settings from them
// too, and misses the first group of a file that starts with a byte order mark.
std::optional<std::string> password_in_option_files() {
  PasswordSearch search;
  search.read("/etc/my.cnf");
  search.read("/etc/mysql/my.cnf");
  if (const char* home = std::getenv("MYSQL_HOME")) search.read(fs::path{home} / "my.cnf");
  if (const char* home = std::getenv("HOME")) search.read(fs::path{home} / ".my.cnf");
  return search.password;
}

}  // namespace tailrace::mysql
