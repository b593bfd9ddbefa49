// GTIDs as the servers print them:
//
//   MySQL    UUID:1-5:7:TAG:1-2,UUID:3    a tag applies to the numbers after it
//   MariaDB  DOMAIN-SERVER-SEQUENCE,...

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "change/position/gtid.h"

namespace tailrace {
namespace {

using Uuid = decltype(GtidSource::uuid);

constexpr std::size_t max_tag_size = 32;

[[noreturn]] void reject_gtids(std::string_view part, std::string_view problem) {
  throw UsageError{fmt::format("in the GTID set, {} {}", quoted_excerpt(part), problem),
                   Fix{"write it as the server prints @@gtid_executed (MySQL: "
                       "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-23) or @@gtid_binlog_pos (MariaDB: "
                       "0-3000-7429)"}};
}

std::string uuid_text(const Uuid& uuid) {
  std::string text = to_hex({reinterpret_cast<const char*>(uuid.data()), uuid.size()});
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

Uuid parse_uuid(std::string_view text) {
  std::string digits{text};
  std::erase(digits, '-');
  const std::string bytes = from_hex(digits).value_or("");
  Uuid uuid{};
  if (bytes.size() == uuid.size()) std::ranges::copy(bytes, uuid.begin());
  if (!equal_ignoring_case(uuid_text(uuid), text)) reject_gtids(text, "is not a server's UUID");
  return uuid;
}

std::string parse_tag(std::string_view text) {
  if (text.size() > max_tag_size ||
      !std::ranges::all_of(text, [](char c) { return is_alphanumeric(c) || c == '_'; })) {
    reject_gtids(text, "is neither a range of numbers nor a tag (up to 32 letters, digits and _)");
  }
  return lower_case(text);
}

GtidSet::Interval parse_interval(std::string_view text) {
  const auto [first, last] = cut(text, '-');
  const GtidSet::Interval interval{
      parse_number<std::uint64_t>(trim(first)).value_or(0),
      parse_number<std::uint64_t>(trim(last.value_or(first))).value_or(0)};
  if (!interval.valid())
    reject_gtids(text, "is not a transaction number from 1, or a rising range");
  return interval;
}

void parse_mysql_entry(std::string_view entry, GtidSet::Intervals& unsorted) {
  const std::vector<std::string_view> parts = split(entry, ':');
  GtidSource source{parse_uuid(trim(parts.front()))};
  bool tag_lacks_numbers = false;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = trim(parts[i]);
    if (part.empty()) reject_gtids(entry, "has a colon with nothing after it");
    if (is_digit(part.front())) {
      unsorted[source].push_back(parse_interval(part));
      tag_lacks_numbers = false;
    } else {
      if (tag_lacks_numbers) break;
      source.tag = parse_tag(part);
      tag_lacks_numbers = true;
    }
  }
  if (tag_lacks_numbers) reject_gtids(source.tag, "is a tag with no transaction numbers after it");
}

// No server pads with zeros, so `2024-02-30` is a mistyped date and not a GTID.
template <typename Number>
std::optional<Number> parse_unpadded(std::string_view text) {
  return text.size() > 1 && text.front() == '0' ? std::nullopt : parse_number<Number>(text);
}

MariadbGtid parse_mariadb_entry(std::string_view entry) {
  if (const auto parts = split(entry, '-'); parts.size() == 3) {
    const auto domain = parse_unpadded<std::uint32_t>(trim(parts[0]));
    const auto server_id = parse_unpadded<std::uint32_t>(trim(parts[1]));
    const auto sequence = parse_unpadded<std::uint64_t>(trim(parts[2]));
    if (domain && server_id && sequence) return {*domain, *server_id, *sequence};
  }
  reject_gtids(entry, "is neither UUID:NUMBERS nor DOMAIN-SERVER-SEQUENCE");
}

}  // namespace

std::string to_text(const Gtid& gtid) {
  if (const auto* mysql = std::get_if<MysqlGtid>(&gtid)) {
    const auto& [uuid, tag] = mysql->source;
    return fmt::format("{}{}{}:{}", uuid_text(uuid), tag.empty() ? "" : ":", tag, mysql->number);
  }
  const auto& [domain, server_id, sequence] = std::get<MariadbGtid>(gtid);
  return fmt::format("{}-{}-{}", domain, server_id, sequence);
}

GtidSet GtidSet::parse(std::string_view text) {
  GtidSet set;
  Intervals unsorted;
  for (std::string_view entry : split(trim_typed(text), ',')) {
    entry = trim(entry);
    if (entry.starts_with("\\n")) entry.remove_prefix(2);  // As `mysql --batch` prints a break.
    if (entry.empty()) continue;
    if (entry.find(':') != std::string_view::npos) {
      parse_mysql_entry(entry, unsorted);
    } else if (const MariadbGtid gtid = parse_mariadb_entry(entry);
               !set.domains_.emplace(gtid.domain, gtid).second) {
      reject_gtids(entry, "is the second GTID of its domain");
    }
    if (!unsorted.empty() && !set.domains_.empty()) {
      reject_gtids(entry, "is not of the same kind, MySQL's or MariaDB's, as what comes before it");
    }
  }
  for (auto& [source, intervals] : unsorted) {
    std::ranges::sort(intervals, {}, &Interval::first);  // So that each is added at the end.
    for (const Interval interval : intervals) set.add(source, interval);
  }
  return set;
}

std::string GtidSet::text() const {
  std::string text;
  const Uuid* previous = nullptr;
  for (const auto& [source, intervals] : intervals_) {
    if (previous == nullptr || *previous != source.uuid) {
      if (previous != nullptr) text += ',';
      text += uuid_text(source.uuid);
    }
    previous = &source.uuid;
    if (!source.tag.empty()) text += ":" + source.tag;
    for (const auto& [first, last] : intervals) {
      text += first == last ? fmt::format(":{}", first) : fmt::format(":{}-{}", first, last);
    }
  }
  for (const auto& [domain, gtid] : domains_) {
    if (!text.empty()) text += ',';
    text += to_text(gtid);
  }
  return text;
}

}  // namespace tailrace
