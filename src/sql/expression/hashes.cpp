// Hashes, pseudonyms, and bytes in hex.
#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text/text.h"
#include "change/text/address_text.h"
#include "change/text/temporal_text.h"
#include "sql/expression/call.h"

namespace tailrace::sql {
namespace {

constexpr unsigned sha256_hex_digits = 64;

Typed bind_digest(Call& call) {
  // MySQL would then search by bytes.
  if (call.expr.arguments[0].is_call("locate") || call.expr.arguments[0].is_call("instr"))
    refuse(call[0].offset, "the hash of a search", "CAST it AS CHAR");
  std::string algorithm = call.name() == "md5" ? "md5" : "sha1";
  if (call.name() == "sha2") {
    const std::int64_t bits = call.number(1);
    if (bits != 0 && bits != 224 && bits != 256 && bits != 384 && bits != 512)
      throw Misfit{call[1].offset, "SHA2 has no such length", Fix{"give 224, 256, 384 or 512"}};
    algorithm = fmt::format("sha{}", bits == 0 ? 256 : bits);
  }
  call[0] = as_binary(call[0], call.scope);
  Typed result = ascii_type(2 * static_cast<unsigned>(digest_by(algorithm, "").size()));
  result.coercion.is_ascii = !call.scope.is_mariadb();  // It does not know that of its own hashes.
  return call.strict(result, [algorithm, &dialect = call.scope.dialect](Operands values) {
    return dialect.keep(to_hex(digest_by(algorithm, values[0].as_bytes())));
  });
}

Typed bind_crc32(Call& call) {
  call[0] = as_binary(call[0], call.scope);
  return call.strict({Type::unsigned_integer, {}, 0, 10}, [](Operands values) {
    return Value::of_uint(crc32_of(values[0].as_bytes()));
  });
}

Typed bind_hex(Call& call) {
  const bool is_number = call[0].is_whole();
  if (!is_number && !call[0].is_string())
    refuse(call[0].offset, fmt::format("the HEX of {}", type_name(call[0])),
           "CAST it AS CHAR or AS SIGNED");
  if (!is_number) call[0] = as_binary(call[0], call.scope);
  Typed result = ascii_type();
  result.is_misread_as_number = call.scope.is_mariadb();
  return call.strict(result, [is_number, &dialect = call.scope.dialect](Operands values) {
    std::string text =
        is_number ? fmt::format("{:x}", values[0].as_uint()) : to_hex(values[0].as_bytes());
    for (char& digit : text) digit = digit >= 'a' ? static_cast<char>(digit - 'a' + 'A') : digit;
    return dialect.keep(text);
  });
}

Typed bind_unhex(Call& call) {
  call[0] = as_binary(call[0], call.scope);
  return call.strict({Type::binary}, [&dialect = call.scope.dialect](Operands values) {
    const Bytes digits = values[0].as_bytes();
    const std::optional<std::string> bytes =
        from_hex(std::string(digits.size() % 2, '0').append(digits));
    return bytes ? dialect.keep(*bytes) : Value{};
  });
}

// With its flag, the time's high part is stored first.
Typed bind_bin_to_uuid(Call& call) {
  const bool is_swapped = call.operands.size() == 2 && call.number(1) != 0;
  call[0] = as_binary(call[0], call.scope);
  return call.strict(ascii_type(36), [is_swapped, &dialect = call.scope.dialect](Operands values) {
    std::string bytes{values[0].as_bytes()};
    if (bytes.size() != 16)
      throw DecodeError{"BIN_TO_UUID has met a value that is not of 16 bytes"};
    if (is_swapped)
      bytes.replace(0, 8, bytes.substr(4, 4) + bytes.substr(2, 2) + bytes.substr(0, 2));
    return dialect.keep(address_text(ColumnType::uuid, bytes));
  });
}

Typed bind_uuid_to_bin(Call& call) {
  const bool is_swapped = call.operands.size() == 2 && call.number(1) != 0;
  call[0] = as_binary(call[0], call.scope);
  return call.strict(
      {Type::binary}, [is_swapped, &dialect = call.scope.dialect](Operands values) -> Computed {
        std::string digits{values[0].as_bytes()};
        std::erase(digits, '-');
        std::optional<std::string> bytes = from_hex(digits);
        if (!bytes || bytes->size() != 16 ||
            (digits != values[0].as_bytes() &&
             !equal_ignoring_case(address_text(ColumnType::uuid, *bytes), values[0].as_bytes()))) {
          return std::nullopt;
        }
        if (is_swapped)
          bytes->replace(0, 8, bytes->substr(6, 2) + bytes->substr(4, 2) + bytes->substr(0, 4));
        return dialect.keep(*bytes);
      });
}

Typed bind_keyed_hash(Call& call) { return keyed_hash(call[0], call.scope); }

Bytes without_final_zeros(Bytes number) {
  if (number.find('.') == Bytes::npos) return number;
  number = number.substr(0, number.find_last_not_of('0') + 1);
  return number.substr(0, number.size() - (number.ends_with('.') ? 1 : 0));
}

// One spelling for a value, whatever its column's width, scale or charset.
Typed plain_text(Typed value, const Scope& scope) {
  Dialect& dialect = scope.dialect;
  value.has_odd_text = false;
  if (value.type == Type::opaque) value.type = Type::binary;
  if (value.type == Type::real) {
    return converted(
        value, ascii_type(),
        [&dialect, is_short = value.is_from(ColumnType::float32)](const Value& number) {
          const double real = number.as_double();
          return dialect.keep(is_short ? fmt::format("{}", static_cast<float>(real))
                                       : fmt::format("{}", real));
        });
  }
  Typed text = as_string(value, scope);
  if (value.scale == 0) return text;
  return converted(text, text, [](const Value& each) {
    return Value::of_bytes(without_final_zeros(each.as_bytes()));
  });
}

}  // namespace

Typed keyed_hash(const Typed& value, const Scope& scope) {
  return converted(plain_text(value, scope), ascii_type(sha256_hex_digits),
                   [hmac = Hmac{scope.hash_key}, &dialect = scope.dialect](const Value& text) {
                     return dialect.keep(to_hex(hmac.of(text.as_bytes())));
                   });
}

Typed last_four(const Typed& value, const Scope& scope) {
  constexpr std::ptrdiff_t shown = 4;
  const Typed text = plain_text(value, scope);
  return converted(
      text, {Type::text},
      [is_binary = text.type == Type::binary, &dialect = scope.dialect](const Value& each) {
        const std::string whole =
            is_binary ? to_hex(each.as_bytes()) : std::string{each.as_bytes()};
        const auto count =
            std::ranges::count_if(whole, [](char byte) { return (byte & 0xc0) != 0x80; });
        std::string masked(count > shown ? count - shown : count, '*');
        Bytes rest = whole;
        for (std::size_t i = 0; i < masked.size() && !rest.empty(); ++i)
          std::ignore = take_code_point(rest);
        return dialect.keep(masked.append(rest));
      });
}

std::span<const Function> hash_functions() {
  static constexpr Function all[] = {{"md5,sha,sha1", 1, 1, bind_digest},
                                     {"sha2", 2, 2, bind_digest},
                                     {"crc32", 1, 1, bind_crc32},
                                     {"hex", 1, 1, bind_hex},
                                     {"unhex", 1, 1, bind_unhex},
                                     {"bin_to_uuid", 1, 2, bind_bin_to_uuid},
                                     {"uuid_to_bin", 1, 2, bind_uuid_to_bin},
                                     {"keyed_hash", 1, 1, bind_keyed_hash}};
  return all;
}

}  // namespace tailrace::sql
