#include "server/config_file.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/error.h"
#include "base/settings/settings.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"

namespace tailrace {
namespace {

using Shape = ConfigKey::Shape;

constexpr std::size_t max_name_bytes = 64;
constexpr int max_empty_documents = 8;
constexpr const char* quote_it =
    "write `key: value`, indent with spaces, and put a value with * & ! # or : in single quotes";

bool is_plain_name(std::string_view text) {
  return !text.empty() && text.size() <= max_name_bytes && std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
  });
}

// Names a character that an editor would not show as wrong. Ignores the line's comment.
std::optional<std::string_view> invisible_typo_in(std::string_view line) {
  line = cut(line, '#').before;
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "a tab in its indent";
  }
  for (line = trim_typed(line); !line.empty(); line.remove_prefix(1)) {
    if (const auto lookalike = lookalike_at(line)) return lookalike;
  }
  return std::nullopt;
}

// YAML::Load ignores all that follows the first document, which even a line with too little indent
// ends, and YAML::LoadAll can loop for ever on a stray comma.
class LaterDocuments final : public YAML::EventHandler {
 public:
  static void refuse(const std::string& text) {
    std::istringstream stream{text};
    YAML::Parser parser{stream};
    for (LaterDocuments handler; parser.HandleNextDocument(handler);) continue;
  }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void content(Mark mark) const {
    if (count_ > 1) throw YAML::ParserException{mark, "this is outside the first document"};
  }

  void OnDocumentStart(Mark mark) override {
    if (++count_ > max_empty_documents) content(mark);
  }
  void OnScalar(Mark mark, Text, YAML::anchor_t, Text) override { content(mark); }
  void OnSequenceStart(Mark mark, Text, YAML::anchor_t, Style) override { content(mark); }
  void OnMapStart(Mark mark, Text, YAML::anchor_t, Style) override { content(mark); }
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void OnDocumentEnd() override {}

  int count_ = 0;
};

class ConfigReader {
 public:
  ConfigReader(const std::string& path, std::span<const ConfigKey> keys)
      : path_{path}, text_{read_typed_file(path)}, keys_{keys} {}

  std::vector<ConfigValue> read() && {
    const YAML::Node root = load();
    if (root.IsMap()) {
      read_map(root, "");
    } else if (!root.IsNull()) {
      fail(root.Mark(), "this is not a map of settings", quote_it);
    }
    return std::move(values_);
  }

 private:
  [[nodiscard]] std::string origin(const YAML::Mark& mark, std::string_view what) const {
    return fmt::format("{}, line {}: {}", path_, mark.line + 1, what);
  }

  [[noreturn]] void fail(const YAML::Mark& mark, std::string_view problem, std::string fix) const {
    std::string cause = origin(mark, problem);
    const std::vector<std::string_view> lines = split(text_, '\n');
    // The parser may notice only on the next line.
    for (const int line : {mark.line - 1, mark.line}) {
      if (line < 0 || line >= std::ssize(lines)) continue;
      if (const auto typo = invisible_typo_in(lines[static_cast<std::size_t>(line)])) {
        cause += fmt::format("; line {} has {}", line + 1, *typo);
      }
    }
    throw UsageError{cause, Fix{std::move(fix)}};
  }

  [[nodiscard]] YAML::Node load() const {
    // Without an end marker, yaml-cpp lets a quote that is never closed take the rest of the file.
    const std::string text = text_ + "\n...\n";
    try {
      LaterDocuments::refuse(text);
      return YAML::Load(text);
    } catch (const YAML::Exception& error) {
      if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
        throw UsageError{path_ + " has a quote that is never closed", Fix{"close it"}};
      }
      // What follows a colon in its messages is the file's own text.
      fail(error.mark, fmt::format("malformed YAML: {}", cut(error.msg, ':').before), quote_it);
    }
  }

  // The keys that the map at `prefix` may have.
  [[nodiscard]] std::vector<std::string> names_under(std::string_view prefix) const {
    std::vector<std::string> names;
    for (const ConfigKey& key : keys_) {
      if (!key.path.starts_with(prefix)) continue;
      const std::string name{cut(key.path.substr(prefix.size()), '.').before};
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return names;
  }

  [[noreturn]] void refuse_key(const YAML::Node& key, const YAML::Node& value,
                               const std::string& prefix) const {
    const std::vector<std::string> names = names_under(prefix);
    const std::string& typed = key.Scalar();
    const auto meant = nearest(typed, names);
    const std::string fix = "the keys here are " + join(names, ", ");
    // A typo in the punctuation can turn a piece of a secret into a key.
    if (!is_plain_name(typed) || (value.IsNull() && !meant)) fail(key.Mark(), "unknown key", fix);
    fail(key.Mark(),
         fmt::format("unknown key {}{}{}", prefix, typed,
                     meant ? fmt::format("; did you mean {}{}?", prefix, *meant) : ""),
         fix);
  }

  void note_once(const YAML::Node& key, const std::string& path) {
    const auto [first, is_new] = lines_.emplace(path, key.Mark().line + 1);
    if (is_new) return;
    fail(key.Mark(), fmt::format("{} is already set on line {}", path, first->second),
         "keep one of the two");
  }

  void read_map(const YAML::Node& map, const std::string& prefix) {
    const std::vector<std::string> names = names_under(prefix);
    for (const auto& entry : map) {
      if (std::ranges::find(names, entry.first.Scalar()) == names.end()) {
        refuse_key(entry.first, entry.second, prefix);
      }
      const std::string path = prefix + entry.first.Scalar();
      note_once(entry.first, path);
      read_entry(entry.first, entry.second, path);
    }
  }

  void read_entry(const YAML::Node& key, const YAML::Node& value, const std::string& path) {
    const std::vector<std::string> members = names_under(path + ".");
    if (value.IsMap() && !members.empty()) return read_map(value, path + ".");
    const auto known = std::ranges::find(keys_, path, &ConfigKey::path);
    if (known == keys_.end()) {
      if (value.IsNull()) return;
      fail(key.Mark(), path + " is not a map", "indent " + join(members, " and ") + " under it");
    }
    if (known->shape == Shape::named_values) return read_named_values(key, value, path);

    std::vector<std::string> texts;
    if (known->shape == Shape::list && value.IsSequence()) {
      for (const YAML::Node& element : value) texts.push_back(text_of(key, element, path));
    } else {
      texts.push_back(text_of(key, value, path));
    }
    values_.push_back({path, join(texts, ","), origin(key.Mark(), path)});
  }

  void read_named_values(const YAML::Node& key, const YAML::Node& map, const std::string& path) {
    const std::string fix = "write `name: value` under it, with letters, digits and _ in a name";
    if (!map.IsMap() && !map.IsNull()) fail(key.Mark(), path + " is not a map", fix);
    for (const auto& entry : map) {
      const std::string& name = entry.first.Scalar();
      if (!is_plain_name(name) || entry.second.IsNull()) {
        fail(entry.first.Mark(), "this is not a name and its value", fix);
      }
      const std::string full_name = fmt::format("{}.{}", path, name);
      note_once(entry.first, full_name);
      values_.push_back({path, text_of(entry.first, entry.second, full_name),
                         origin(entry.first.Mark(), full_name), name});
    }
  }

  [[nodiscard]] std::string text_of(const YAML::Node& key, const YAML::Node& value,
                                    const std::string& path) const {
    if (value.IsNull()) return {};
    if (!value.IsScalar()) fail(key.Mark(), path + " takes one value", quote_it);
    // `?` and `!` mark plain and quoted text.
    if (value.Tag().starts_with('!') && value.Tag() != "!") {
      fail(key.Mark(), path + " starts with !, which YAML takes for a tag", quote_it);
    }
    return value.Scalar();
  }

  const std::string& path_;
  std::string text_;
  std::span<const ConfigKey> keys_;
  std::map<std::string, int> lines_;
  std::vector<ConfigValue> values_;
};

}  // namespace

bool parse_switch(std::string_view text) {
  return Setting{.value = std::string{text}, .complaint = "it is neither true nor false"}.flag();
}

std::vector<ConfigValue> read_config_file(const std::string& path,
                                          std::span<const ConfigKey> keys) {
  return ConfigReader{path, keys}.read();
}

}  // namespace tailrace
