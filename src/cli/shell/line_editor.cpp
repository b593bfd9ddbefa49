#include "cli/shell/line_editor.h"

#include <histedit.h>
#include <unistd.h>

#include <cwchar>
#include <filesystem>
#include <utility>

#include "base/log.h"
#include "cli/shell/input.h"

namespace tailrace::shell {
namespace {

namespace fs = std::filesystem;

constexpr int max_history_lines = 1000;

// Saving sets the file's mode, which must not happen to a /dev/null that the name links to.
bool is_usable(const std::string& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  return !fs::exists(status) || fs::is_regular_file(status);
}

}  // namespace

LineEditor::LineEditor(std::string history_file)
    : history_file_{is_usable(history_file) ? std::move(history_file) : ""},
      history_{load()},
      editor_{el_init("tailrace", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr),
              el_end} {
  EditLine* editor = editor_.get();
  if (editor == nullptr) throw std::bad_alloc{};
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_PROMPT, give_prompt);
  el_set(editor, EL_GETCFN, give_character);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_BIND, "^I", "ed-insert", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\033[3~", "ed-delete-next-char", nullptr);
  el_source(editor, nullptr);
}

std::optional<std::string> LineEditor::read_line(std::string prompt) {
  prompt_ = std::move(prompt);
  el_resize(editor_.get());
  int size = 0;
  const char* typed = el_gets(editor_.get(), &size);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (typed == nullptr) return std::nullopt;
  std::string line = typed;
  line.erase(line.find_last_not_of("\r\n") + 1);
  return line;
}

void LineEditor::remember(const std::string& line) {
  HistEvent event;
  history(history_.get(), &event, H_ENTER, line.c_str());
}

void LineEditor::save(const std::string& line) {
  if (history_file_.empty()) return;
  // Loaded anew, since another shell may have added to it.
  const HistoryList saved = load();
  HistEvent event;
  history(saved.get(), &event, H_ENTER, line.c_str());
  std::error_code error;
  if (history(saved.get(), &event, H_SAVE, history_file_.c_str()) >= 0) {
    return fs::permissions(history_file_, fs::perms::owner_read | fs::perms::owner_write, error);
  }
  log::warn("cannot write {}, so this history is not kept; TAILRACE_HISTORY names another file",
            std::exchange(history_file_, ""));
}

LineEditor::HistoryList LineEditor::load() const {
  HistoryList list{history_init(), history_end};
  if (!list) throw std::bad_alloc{};
  HistEvent event;
  history(list.get(), &event, H_SETSIZE, max_history_lines);
  history(list.get(), &event, H_SETUNIQUE, 1);
  history(list.get(), &event, H_LOAD, history_file_.c_str());
  return list;
}

LineEditor& LineEditor::owner_of(EditLine* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

char* LineEditor::give_prompt(EditLine* editor) { return owner_of(editor).prompt_.data(); }

// libedit's own reader would miss a Ctrl-C that comes between two reads.
int LineEditor::give_character(EditLine* editor, wchar_t* character) {
  constexpr auto invalid = static_cast<std::size_t>(-1);
  constexpr auto incomplete = static_cast<std::size_t>(-2);
  try {
    std::mbstate_t state{};
    while (const std::optional<char> byte = read_byte()) {
      const std::size_t size = std::mbrtowc(character, &*byte, 1, &state);
      if (size == invalid) *character = L'\uFFFD';
      if (size != incomplete) return 1;
    }
    return 0;
  } catch (...) {
    owner_of(editor).failure_ = std::current_exception();
    return -1;
  }
}

}  // namespace tailrace::shell
