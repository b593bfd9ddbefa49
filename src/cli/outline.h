#pragma once

#include <string>
#include <vector>

// The command line as the parser knows it, for writing its manual and its completions.
namespace tailrace::cli {

struct Parameter {
  enum class Value { none, text, file, folder };

  std::string name;                // Of a positional parameter.
  std::vector<std::string> flags;  // Of an option, with their dashes.
  Value value = Value::none;
  std::string value_name;
  std::vector<std::string> choices;
  std::string help;  // One line.
  std::string default_value;
  std::string variable;
  bool is_required = false;
  bool is_repeated = false;
};

struct Outline {
  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Parameter> positionals;
  std::vector<Parameter> options;
  std::vector<Outline> commands;
};

[[nodiscard]] std::string man_page(const Outline& program);
[[nodiscard]] std::string bash_completion(const Outline& program);
[[nodiscard]] std::string zsh_completion(const Outline& program);
[[nodiscard]] std::string fish_completion(const Outline& program);

}  // namespace tailrace::cli
