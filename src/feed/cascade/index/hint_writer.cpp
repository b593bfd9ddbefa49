#include "feed/cascade/index/hint_writer.h"

#include <map>

#include "feed/cascade/index/stored_value.h"

namespace tailrace {
namespace {

constexpr std::size_t most_waiting_hints = 1024;

}  // namespace

void append_indexed_text(Buffer& out, sql::Collation& collation, Bytes utf8, Buffer& scratch) {
  scratch.clear();
  collation.append_weights(scratch, utf8);
  append_indexed(out, Value::of_bytes(scratch.view()));
}

void HintWriter::append_text(sql::Collation& collation, Bytes utf8) {
  if (!collation.must_ask(utf8)) return append_indexed_text(keys_, collation, utf8, weights_);
  texts_.push_back({keys_.size(), &collation, std::string{utf8}});
}

void HintWriter::finish(bool is_there) {
  if (texts_.empty()) {
    write(keys_.view(), is_there);
    return keys_.clear();
  }
  ends_.push_back({keys_.size(), is_there});
  if (ends_.size() >= most_waiting_hints) flush();
}

void HintWriter::flush() {
  if (ends_.empty()) return;
  std::map<sql::Collation*, std::vector<Bytes>> asked;
  for (const Text& text : texts_) asked[text.collation].push_back(text.utf8);
  for (const auto& [collation, texts] : asked) collation->fetch_weights(texts);

  Buffer key;
  std::size_t done = 0;
  const auto copy_to = [&](std::size_t offset) {
    key.append(keys_.view().substr(done, offset - done));
    done = offset;
  };
  auto text = texts_.begin();
  for (const End& end : ends_) {
    key.clear();
    for (; text != texts_.end() && text->offset < end.offset; ++text) {
      copy_to(text->offset);
      append_indexed_text(key, *text->collation, text->utf8, weights_);
    }
    copy_to(end.offset);
    write(key.view(), end.is_there);
  }
  keys_.clear();
  texts_.clear();
  ends_.clear();
}

}  // namespace tailrace
