#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// The API's JSON, spelled as messages are: whatever bytes go in, valid UTF-8 comes out.
namespace tailrace::json {

// Finished JSON text. The conversions are implicit, so that a document reads like its shape.
class Value {
 public:
  Value(std::monostate = {}) : text_{"null"} {}
  Value(bool truth) : text_{truth ? "true" : "false"} {}
  Value(std::integral auto number) : text_{std::to_string(number)} {}
  Value(double number);
  Value(std::string_view text);
  Value(const char* text) : Value{std::string_view{text}} {}
  Value(const std::string& text) : Value{std::string_view{text}} {}

  template <typename T>
  Value(const std::optional<T>& value) : Value{value ? Value{*value} : Value{}} {}

  template <typename... Ts>
  Value(const std::variant<Ts...>& value)
      : Value{std::visit([](const auto& held) { return Value{held}; }, value)} {}

  template <typename T>
  Value(const std::vector<T>& elements) : text_{"["} {
    for (const T& element : elements) add(Value{element}.text_);
    text_ += ']';
  }

  [[nodiscard]] std::string line() const { return text_ + '\n'; }

 protected:
  using Members = std::initializer_list<std::pair<std::string_view, Value>>;
  struct OfMembers {};
  Value(OfMembers, Members members);

 private:
  void add(std::string_view part);

  std::string text_;
};

class Object : public Value {
 public:
  Object(Members members) : Value{OfMembers{}, members} {}
};

using Array = std::vector<Value>;

}  // namespace tailrace::json
