#include <charconv>

#include "format/maxwell/cell.h"
#include "format/wkb.h"

namespace tailrace::maxwell {
namespace {

class WktWriter {
 public:
  explicit WktWriter(Bytes stored) : in_{stored} {}

  std::string text() && {
    geometry(0);
    in_.require_end();
    return std::move(out_);
  }

 private:
  using Kind = WkbReader::Kind;

  void geometry(int depth) {
    const Kind kind = in_.header(depth);
    for (const char letter : WkbReader::name_of(kind)) out_ += static_cast<char>(letter & ~0x20);
    out_ += ' ';
    kind == Kind::collection ? list([&] { geometry(depth + 1); }) : coordinates(kind);
  }

  void coordinates(Kind kind) {
    switch (kind) {
      case Kind::point: return list([&] { position(); }, 1);
      case Kind::line_string: return list([&] { position(); });
      case Kind::polygon: return list([&] { coordinates(Kind::line_string); });
      default: return list([&] { coordinates(in_.part_header(kind)); });
    }
  }

  void list(auto write_item) { list(write_item, in_.count()); }

  void list(auto write_item, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) {
      out_ += i == 0 ? "(" : ", ";
      write_item();
    }
    out_ += count == 0 ? "EMPTY" : ")";
  }

  void position() {
    number();
    out_ += ' ';
    number();
  }

  void number() {
    char room[400];  // For any double without an exponent.
    out_.append(
        room, std::to_chars(room, std::end(room), in_.coordinate(), std::chars_format::fixed).ptr);
  }

  WkbReader in_;
  std::string out_;
};

}  // namespace

std::string wkt_of(Bytes stored) { return WktWriter{stored}.text(); }

}  // namespace tailrace::maxwell
