#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tailrace {

// What MySQL numbers transactions within: a server's UUID and, from 8.3, maybe a tag.
struct GtidSource {
  std::array<std::uint8_t, 16> uuid{};
  std::string tag;  // Lower case.

  friend auto operator<=>(const GtidSource&, const GtidSource&) = default;
};

struct MysqlGtid {
  GtidSource source;
  std::uint64_t number = 0;
};

struct MariadbGtid {
  std::uint32_t domain = 0;
  std::uint32_t server_id = 0;
  std::uint64_t sequence = 0;

  friend bool operator==(const MariadbGtid&, const MariadbGtid&) = default;
};

using Gtid = std::variant<MysqlGtid, MariadbGtid>;

[[nodiscard]] std::string to_text(const Gtid& gtid);

// The transactions consumed so far: a MySQL GTID set, or MariaDB's list of the last GTID in each
// domain. One value holds one kind only; the empty set belongs to both.
class GtidSet {
 public:
  struct Interval {
    std::uint64_t first = 0;
    std::uint64_t last = 0;  // Inclusive.

    // MySQL counts from 1, in a signed 64-bit integer.
    [[nodiscard]] bool valid() const { return first >= 1 && first <= last && last <= INT64_MAX; }

    friend bool operator==(const Interval&, const Interval&) = default;
  };
  // Sorted, and neither overlapping nor touching.
  using Intervals = std::map<GtidSource, std::vector<Interval>>;
  using Domains = std::map<std::uint32_t, MariadbGtid>;

  // Either server's text, in any letter case and with white space between parts, as servers
  // print it. Throws UsageError, naming the part that is wrong.
  [[nodiscard]] static GtidSet parse(std::string_view text);
  // As the server prints it, without the line breaks.
  [[nodiscard]] std::string text() const;

  // Each `add` throws Error for the other server's kind, and DecodeError for an invalid interval.

  // Allocates nothing for the GTID that follows the last one. On MariaDB the GTID replaces its
  // domain's, even with a lower sequence: a dump resumes after the last one seen.
  void add(const Gtid& gtid);
  void add(const GtidSource& source, Interval interval);
  // The union; for a MariaDB domain in both, the higher sequence.
  void add(const GtidSet& other);

  // On MariaDB: whether the domain's sequence has come that far, whatever the server id.
  [[nodiscard]] bool contains(const Gtid& gtid) const;
  [[nodiscard]] bool contains(const GtidSet& other) const;
  // The part of this set that `other` does not contain.
  [[nodiscard]] GtidSet without(const GtidSet& other) const;

  [[nodiscard]] bool empty() const { return intervals_.empty() && domains_.empty(); }
  [[nodiscard]] const Intervals& mysql() const { return intervals_; }
  [[nodiscard]] const Domains& mariadb() const { return domains_; }

  friend bool operator==(const GtidSet&, const GtidSet&) = default;

 private:
  Intervals intervals_;
  Domains domains_;
};

}  // namespace tailrace
