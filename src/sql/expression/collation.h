#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/bytes.h"

namespace tailrace::sql {

class Dialect;

[[nodiscard]] std::string collated_sql(Bytes utf8, const std::string& collation);

// One of the source's collations, for text in UTF-8; or `binary`, for any bytes.
//
// The source gives the weights and the letter case of characters, 256 at a time, when one of them
// is first met. Where a collation does more than weigh each character alone (a language's own
// rules, or accents and case on further levels), the source compares each new pair of texts. So
// any call may throw as `Dialect::ask` does.
class Collation {
 public:
  enum class Case { lower, upper };

  Collation(std::string name, Dialect& dialect);

  [[nodiscard]] int compare(Bytes a, Bytes b);
  // Appends bytes that are equal exactly for equal texts.
  void append_weights(Buffer& out, Bytes text);
  // Spares `append_weights` a round trip for each of these, until the next call.
  void fetch_weights(std::span<const Bytes> texts);
  [[nodiscard]] bool like(Bytes text, Bytes pattern, char escape);
  // False if a character changes its size, at which some versions cut the text short.
  [[nodiscard]] bool append_in_case(Buffer& out, Bytes text, Case wanted);

  // Texts are equal only if their bytes are, but for spaces at the end.
  [[nodiscard]] bool is_exact() const { return method_ == Method::bytes; }
  [[nodiscard]] bool pads() const { return pads_; }
  [[nodiscard]] bool weighs_characters() const { return method_ != Method::asked; }
  [[nodiscard]] bool must_ask(Bytes text) const;

 private:
  enum class Method { bytes, weights, weights_unless_joined, asked };

  // What a function of the source makes of each character.
  class Table {
   public:
    Table(const Collation& owner, std::string form) : owner_{owner}, form_{std::move(form)} {}
    [[nodiscard]] Bytes operator[](std::uint32_t code) {
      if (code >> 8 != last_number_) turn_to(code >> 8);
      return (*last_)[code & 0xff];
    }

   private:
    using Page = std::array<std::string, 256>;

    void turn_to(std::uint32_t number);

    const Collation& owner_;
    std::string form_;
    std::map<std::uint32_t, Page> pages_;
    std::uint32_t last_number_ = UINT32_MAX;
    const Page* last_ = nullptr;
  };

  [[nodiscard]] std::string sql(Bytes text) const { return collated_sql(text, name_); }
  // The bytes of each expression, in one round trip. NULL gives none.
  [[nodiscard]] std::vector<std::string> ask_each(const std::vector<std::string>& calls) const;
  [[nodiscard]] Bytes unpadded(Bytes text) const;
  [[nodiscard]] int compare_padded(Bytes a, Bytes b, Bytes space) const;
  [[nodiscard]] Bytes weigh(Buffer& out, Bytes text);
  [[nodiscard]] std::uint32_t take(Bytes& text) const;

  std::string name_;
  Dialect& dialect_;
  Method method_;
  bool pads_ = false;  // The shorter text counts as filled up with spaces.
  Table weights_{*this, "WEIGHT_STRING({})"};
  Table lower_{*this, "CONVERT(LOWER({}) USING utf8mb4)"};
  Table upper_{*this, "CONVERT(UPPER({}) USING utf8mb4)"};
  std::map<std::string, std::string, std::less<>> fetched_;  // Weights, by unpadded text.
  std::array<Buffer, 2> weighed_;
};

}  // namespace tailrace::sql
