#include "connectors/mysql/sink/bound_rows.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "base/text/text.h"
#include "connectors/mysql/client/table_definition.h"
#include "connectors/mysql/sink/literals.h"

// What follows a statement's id, as in the servers' sql_prepare.cc. Numbers are little-endian.
//
//   COM_STMT_EXECUTE        1 cursor flags, 4 iterations, a bit for each NULL, 1 "types follow",
//                           2 for each value's type, and the values that are not NULL
//   COM_STMT_BULK_EXECUTE   2 flags, 2 for each column's type, and for each value 1 "is NULL" and
//                           then the value, if it is not
//
// An integer or a double takes 8 bytes, and a string or a decimal has its size before it. A time is
// 1 for its size, 2 year, 1 each from month to second, and 4 microseconds.
namespace tailrace::mysql {
namespace {

constexpr std::size_t largest_run_bytes = 4 << 20;
// More parameters than this no longer fit the processor's cache, and MySQL gains nothing.
constexpr std::size_t run_values = 4096;
constexpr Duration saved_for_each_value = std::chrono::nanoseconds{300};
// A larger row has few values for its bytes, and so little to gain.
constexpr std::size_t most_value_bytes = 100;

constexpr std::uint16_t sends_types = 128;
constexpr std::uint8_t unsigned_flag = 0x80;
constexpr std::size_t least_long_size = 251;
constexpr std::uint32_t three_byte_size = 253;
constexpr char time_bytes = 11;

template <typename Number>
void append_number(Buffer& out, Number number) {
  out.append({reinterpret_cast<const char*>(&number), sizeof number});
}

FieldType type_of(Parameter parameter) {
  switch (parameter) {
    case Parameter::signed_integer:
    case Parameter::unsigned_integer: return FieldType::long_long;
    case Parameter::decimal: return FieldType::decimal;
    case Parameter::real: return FieldType::float64;
    case Parameter::text: return FieldType::string;
    case Parameter::bytes: return FieldType::blob;
    case Parameter::datetime: break;
  }
  return FieldType::old_datetime;  // Clients know no other.
}

void append_sized(Buffer& out, Bytes bytes) {
  if (bytes.size() < least_long_size) {
    out.append(static_cast<char>(bytes.size()));
  } else {
    append_number(out, static_cast<std::uint32_t>(bytes.size() << 8 | three_byte_size));
  }
  out.append(bytes);
}

// Each of these takes a literal from the front of `list`, unless it is of another kind.
template <typename Number>
bool bind_number(Buffer& out, Bytes& list) {
  Number number{};
  const auto [end, error] = std::from_chars(list.begin(), list.end(), number);
  list = {end, list.end()};
  append_number(out, number);
  return error == std::errc{};
}

bool bind_decimal(Buffer& out, Bytes& list) {
  const Bytes digits = list.substr(0, list.find_first_not_of("0123456789.-"));
  append_sized(out, digits);
  list.remove_prefix(digits.size());
  return !digits.empty();
}

bool bind_string(Buffer& out, Bytes& list, Bytes opening) {
  if (!list.starts_with(opening)) return false;
  list.remove_prefix(opening.size() - 1);
  const std::size_t end = list.find('\'', 1);
  if (list.substr(0, end).find('\\') == Bytes::npos) {
    append_sized(out, list.substr(1, end - 1));
    list.remove_prefix(end + 1);
  } else {
    append_sized(out, take_quoted(list));
  }
  return true;
}

// The servers treat a date that no calendar has by other rules when it is a parameter.
bool bind_datetime(Buffer& out, Bytes& list) {
  const Bytes text = list.substr(0, list.find('\'', 1));
  constexpr Bytes form = "'YYYY-MM-DD hh:mm:ss.ffffff";
  if (!text.starts_with('\'') || text.size() > form.size()) return false;
  const auto field = [&](Bytes letters) {
    const std::size_t start = form.find(letters);
    unsigned number = 0;
    for (std::size_t at = start; at < start + letters.size(); ++at)
      number = 10 * number + (at < text.size() ? text[at] - '0' : 0);
    return number;
  };
  using namespace std::chrono;
  const auto years = static_cast<std::uint16_t>(field("YYYY"));
  if (years < 1000 || !(year{years} / month{field("MM")} / day{field("DD")}).ok()) return false;
  out.append(time_bytes);
  append_number(out, years);
  for (const unsigned part : {field("MM"), field("DD"), field("hh"), field("mm"), field("ss")})
    out.append(static_cast<char>(part));
  append_number<std::uint32_t>(out, field("ffffff"));
  list.remove_prefix(text.size() + 1);
  return true;
}

bool bind(Buffer& out, Bytes& list, Parameter parameter) {
  switch (parameter) {
    case Parameter::signed_integer: return bind_number<std::int64_t>(out, list);
    case Parameter::unsigned_integer: return bind_number<std::uint64_t>(out, list);
    case Parameter::decimal: return bind_decimal(out, list);
    case Parameter::real: return !list.starts_with("-0e") && bind_number<double>(out, list);
    case Parameter::text: return bind_string(out, list, "'");
    case Parameter::bytes: return bind_string(out, list, "_binary'");
    case Parameter::datetime: return bind_datetime(out, list);
  }
  return false;
}

}  // namespace

RowBinder::RowBinder(std::span<const Parameter> columns, Connection::Binding binding,
                     std::size_t most_bytes)
    : columns_{columns},
      binding_{binding},
      run_bytes_{std::min(most_bytes / 2, largest_run_bytes)},
      run_rows_{is_bulk() ? SIZE_MAX
                          : std::max<std::size_t>(
                                1, run_values / std::max<std::size_t>(1, columns.size()))} {}

bool RowBinder::pays(std::size_t rows, Duration round_trip) const {
  const std::size_t in_one_run = std::min(rows, run_rows_) * columns_.size();
  return binding_ != Connection::Binding::none && rows * columns_.size() >= 2 * run_values &&
         run_bytes_ >= run_values * most_value_bytes &&
         saved_for_each_value * static_cast<Duration::rep>(in_one_run) > round_trip;
}

bool RowBinder::add(Bytes values) {
  if (values.size() <= columns_.size() * most_value_bytes && add_values(values)) {
    starts_.push_back(values_.size());
    return true;
  }
  values_.truncate(starts_.back());
  is_null_.resize((starts_.size() - 1) * columns_.size());
  return false;
}

bool RowBinder::add_values(Bytes values) {
  for (const Parameter column : columns_) {
    if (!values.starts_with('(') && !values.starts_with(',')) return false;
    values.remove_prefix(1);
    const bool is_null = values.starts_with("NULL");
    is_null_.push_back(is_null);
    if (is_bulk()) values_.append(static_cast<char>(is_null));
    if (is_null) {
      values.remove_prefix(4);
    } else if (!bind(values_, values, column)) {
      return false;
    }
  }
  return values == ")";
}

std::size_t RowBinder::left_over() const {
  return is_bulk() ? 0 : (starts_.size() - 1) % run_rows_;
}

std::string RowBinder::run_of(std::size_t first, std::size_t end) const {
  Buffer head;
  if (is_bulk()) {
    append_number(head, sends_types);
  } else {
    head.append('\0');                      // No cursor.
    append_number<std::uint32_t>(head, 1);  // Iterations.
    const std::size_t count = (end - first) * columns_.size();
    std::string nulls((count + 7) / 8, '\0');
    for (std::size_t i = 0; i < count; ++i) {
      if (is_null_[first * columns_.size() + i])
        nulls[i / 8] = static_cast<char>(nulls[i / 8] | 1 << i % 8);
    }
    head.append(nulls);
    head.append('\1');  // Types follow.
  }
  for (std::size_t row = 0; row < (is_bulk() ? 1 : end - first); ++row) {
    for (const Parameter column : columns_) {
      append_number(head, type_of(column));
      append_number<std::uint8_t>(head, column == Parameter::unsigned_integer ? unsigned_flag : 0);
    }
  }
  return std::string{head.view()}.append(
      values_.view().substr(starts_[first], starts_[end] - starts_[first]));
}

BoundRows RowBinder::finish(const std::string& head, std::string_view tail) const {
  const std::string row = "(" + join(std::vector<std::string>(columns_.size(), "?"), ",") + ")";
  BoundRows bound{head + join(std::vector(is_bulk() ? 1 : run_rows_, row), ",").append(tail)};
  const std::size_t rows = starts_.size() - 1;
  for (std::size_t first = left_over(), end = first; first < rows; first = end) {
    while (end < rows && end - first < run_rows_ &&
           (!is_bulk() || starts_[end] - starts_[first] < run_bytes_))
      ++end;
    bound.runs.push_back(run_of(first, end));
  }
  return bound;
}

}  // namespace tailrace::mysql
