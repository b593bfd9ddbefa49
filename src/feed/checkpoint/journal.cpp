#include "feed/checkpoint/journal.h"

#include <algorithm>

#include "base/digest.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace {
namespace {

constexpr std::size_t large_member_bytes = 128;
// Far below what any store or sink takes in one request.
constexpr std::size_t page_bytes = 128 << 10;
// A page's head and its key, in any store.
constexpr std::size_t page_overhead_bytes = 160;
// Ends the name of a member that holds a digest.
constexpr char digest_sign = '@';

std::string digest_of(Bytes content) { return sha256_hex(content).substr(0, 32); }

}  // namespace

Journal::Journal(std::string last_page, const CheckpointParts& parts, const Visitor& visit)
    : last_page_{std::move(last_page)} {
  for (const CheckpointPart& part : parts) {
    if (add_part(part.content) != part.digest) throw std::invalid_argument{"a part is damaged"};
    outdated_bytes_ += part.content.size();
  }
  std::map<std::string, boost::json::value> newest;
  for (std::string digest = last_page_; !digest.empty();) {
    const boost::json::value page = stored::parse_json(content_of(digest));
    for (const auto& entry : page.at("entries").as_object())
      newest.emplace(entry.key(), entry.value());
    digest = stored::text_of(page.at("previous"));
  }

  std::set<std::string> needed;
  for (const auto& [key, value] : newest) {
    if (value.is_null()) continue;
    Entry& entry = entries_[key] = {boost::json::serialize(value)};
    boost::json::object whole;
    for (const auto& member : value.as_object()) {
      const std::string_view name = member.key();
      if (!name.ends_with(digest_sign)) {
        whole[name] = member.value();
        continue;
      }
      const std::string& digest = entry.digests.emplace_back(stored::text_of(member.value()));
      whole[name.substr(0, name.size() - 1)] = stored::parse_json(content_of(digest));
      if (needed.insert(digest).second) outdated_bytes_ -= content_of(digest).size();
    }
    live_bytes_ += key.size() + entry.text.size();
    visit(key, whole);
  }
  outdated_bytes_ -= std::min(outdated_bytes_, live_bytes_);
}

void Journal::set(const std::string& key, boost::json::object entry) {
  Entry next;
  boost::json::object kept;
  for (auto& member : entry) {
    std::string text = boost::json::serialize(member.value());
    if (text.size() < large_member_bytes) {
      kept[member.key()] = std::move(member.value());
    } else {
      kept[std::string{member.key()} + digest_sign] =
          next.digests.emplace_back(add_part(std::move(text)));
    }
  }
  next.text = boost::json::serialize(kept);
  if (entries_.contains(key) && entries_.at(key).text == next.text) return;
  outdate(key, next);
  live_bytes_ += key.size() + next.text.size();
  entries_[key] = std::move(next);
}

void Journal::erase(const std::string& key) {
  if (!entries_.contains(key)) return;
  outdate(key, {});
  entries_.erase(key);
}

// A part that another entry still needs counts too, which only brings the compaction forward.
void Journal::outdate(const std::string& key, const Entry& successor) {
  changed_.insert(key);
  const auto old = entries_.find(key);
  if (old == entries_.end()) return;
  live_bytes_ -= key.size() + old->second.text.size();
  outdated_bytes_ += key.size() + old->second.text.size();
  for (const std::string& digest : old->second.digests) {
    if (std::ranges::count(successor.digests, digest) == 0)
      outdated_bytes_ += content_of(digest).size();
  }
}

const std::string& Journal::seal() {
  if (changed_.empty() && is_in_use()) return last_page_;
  outdated_bytes_ += page_overhead_bytes;
  if (outdated_bytes_ > live_bytes_) compact();

  std::string page;
  const auto end_page = [&] {
    last_page_ = add_part(fmt::format(R"({{"previous":"{}","entries":{{{}}}}})", last_page_, page));
    page.clear();
  };
  for (const std::string& key : std::exchange(changed_, {})) {
    if (page.size() >= page_bytes) end_page();
    const auto entry = entries_.find(key);
    page += fmt::format("{}{}:{}", page.empty() ? "" : ",",
                        boost::json::serialize(boost::json::string_view{key}),
                        entry == entries_.end() ? "null" : entry->second.text);
  }
  end_page();
  return last_page_;
}

void Journal::compact() {
  Journal fresh;
  for (const auto& [key, entry] : entries_) {
    fresh.changed_.insert(fresh.changed_.end(), key);
    for (const std::string& digest : entry.digests) {
      if (!fresh.indexes_.contains(digest)) fresh.add_part(content_of(digest));
    }
  }
  fresh.entries_ = std::move(entries_);
  fresh.live_bytes_ = live_bytes_;
  *this = std::move(fresh);
}

std::string Journal::add_part(std::string content) {
  std::string digest = digest_of(content);
  if (indexes_.emplace(digest, parts_->size()).second)
    parts_->push_back({digest, std::move(content)});
  return digest;
}

const std::string& Journal::content_of(const std::string& digest) const {
  return parts_->at(indexes_.at(digest)).content;
}

}  // namespace tailrace
