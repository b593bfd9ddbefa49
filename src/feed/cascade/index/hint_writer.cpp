#include "feed/cascade/index/hint_writer.h"

#include <map>

#include "base/digest.h"
#include "feed/cascade/index/stored_value.h"

namespace tailrace {
namespace {

constexpr std::size_t most_waiting_hints = 1024;
// Any one number fits. Short keys sort faster.
constexpr std::size_t longest_kept_values = 10;
constexpr char checksum_tag = '#';  // No value starts with it.

}  // namespace

void append_indexed_text(Buffer& out, sql::Collation& collation, Bytes utf8, Buffer& scratch) {
  scratch.clear();
  collation.append_weights(scratch, utf8);
  append_indexed(out, Value::of_bytes(scratch.view()));
}

void append_hint_prefix(Buffer& out, std::uint64_t space, Bytes values) {
  sorted::append_ordered(out, space);
  if (values.size() <= longest_kept_values) return out.append(values);
  out.append(checksum_tag);
  sorted::append_ordered(out, crc32_of(values));
}

void HintWriter::append_text(sql::Collation& collation, Bytes utf8) {
  if (!collation.must_ask(utf8)) return append_indexed_text(values_, collation, utf8, weights_);
  texts_.push_back({values_.size(), &collation, std::string{utf8}});
}

void HintWriter::write(std::uint64_t space, Bytes values, Bytes row_key, bool is_there) {
  key_.clear();
  append_hint_prefix(key_, space, values);
  key_.append(row_key);
  is_there ? map_.put(key_.view(), {}) : map_.erase(key_.view());
}

void HintWriter::finish(std::uint64_t space, Bytes row_key, bool is_there) {
  if (texts_.empty()) {
    write(space, values_.view(), row_key, is_there);
    return values_.clear();
  }
  waiting_.push_back({values_.size(), texts_.size(), space, std::string{row_key}, is_there});
  if (waiting_.size() >= most_waiting_hints) flush();
}

void HintWriter::flush() {
  if (waiting_.empty()) return;
  std::map<sql::Collation*, std::vector<Bytes>> asked;
  for (const Text& text : texts_) asked[text.collation].push_back(text.utf8);
  for (const auto& [collation, texts] : asked) collation->fetch_weights(texts);

  Buffer values;
  std::size_t done = 0;
  const auto copy_to = [&](std::size_t offset) {
    values.append(values_.view().substr(done, offset - done));
    done = offset;
  };
  std::size_t text = 0;
  for (const Waiting& hint : waiting_) {
    values.clear();
    for (; text < hint.texts_end; ++text) {
      copy_to(texts_[text].offset);
      append_indexed_text(values, *texts_[text].collation, texts_[text].utf8, weights_);
    }
    copy_to(hint.values_end);
    write(hint.space, values.view(), hint.row_key, hint.is_there);
  }
  values_.clear();
  texts_.clear();
  waiting_.clear();
}

}  // namespace tailrace
