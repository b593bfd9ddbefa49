#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text/time_text.h"
#include "change/table_schema.h"

namespace tailrace {

// How the index keeps one table's rows, and how far they can be trusted.
struct IndexedTable {
  // A stored row has a value for each slot that there was when it was written. Slots never move, so
  // DDL rewrites no row: a column whose values it changes gets a new one.
  struct Slot {
    std::string column;  // In lower case. Empty once it is out of use.
    std::string form;    // What its values' bytes mean.
    std::string absent;  // The stored value of the rows that are older than the slot.
    // If set, those rows have its text there instead, in that slot's charset.
    std::optional<std::size_t> converted_from;

    friend bool operator==(const Slot&, const Slot&) = default;
  };

  // Finds rows by the columns of one or more foreign keys.
  struct Link {
    std::uint64_t space = 0;
    std::vector<std::size_t> slots;
    std::vector<std::string> collations;  // For each slot; empty unless it holds text.
    bool is_known = false;                // It finds every row that consumers hold.
    bool is_guessed = false;              // DDL further on in the log hides the true collations.
    // No key has had these columns since then. A migration may be about to make one again.
    std::optional<WallTime> unused_since;

    [[nodiscard]] bool has_text() const;
    friend bool operator==(const Link&, const Link&) = default;
  };

  std::uint64_t space = 0;       // What its entries' keys start with.
  std::vector<std::size_t> key;  // Slots. Empty without a key.
  std::vector<Slot> slots;
  std::vector<Link> links;
  bool is_due_to_ddl = false;  // The table has only come to need an index while the feed ran.
  bool keeps_rows = false;     // A cascade may update them, and the message needs all columns.

  // Rows of an earlier generation are in doubt: a cascade may have changed them unseen.
  std::uint64_t generation = 1;
  std::uint64_t scans_begun = 0;  // Of those that deliver.
  bool has_current_rows = false;
  bool is_covering = false;   // It has every row that consumers hold.
  bool is_whole = false;      // It has the source's rows and no others, with their keys' values.
  bool was_whole = false;     // Now or earlier. So a row that it lacks is news to consumers.
  bool lacks_values = false;  // Of a slot or a link, in some rows.
  bool must_compare = false;  // Consumers may be out of date, so a scan sends what differs.
  // Since the last scan began, no slot or link has been added; no row has come into doubt.
  bool scan_covers = false;
  bool scan_is_clean = false;
  bool is_lost = false;  // Its rows can no longer be told apart, so it is dropped at once.

  [[nodiscard]] bool needs_scan() const { return !is_whole || lacks_values || must_compare; }
  [[nodiscard]] bool has_rows() const { return has_current_rows || generation > 1; }
  [[nodiscard]] std::optional<std::size_t> slot_of(std::string_view column) const;
  [[nodiscard]] const Link* link_on(const std::vector<std::string>& columns) const;

  // Consumers hold no row that it lacks.
  void cover();
  void lack_values();
  // Also ends the links that have it.
  void retire(std::size_t slot);
  // Its column's text is now in UTF-8.
  void convert(std::size_t slot);

  [[nodiscard]] static IndexedTable parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;

  friend bool operator==(const IndexedTable&, const IndexedTable&) = default;
};

// Equal for two columns if equal values are stored alike in both.
[[nodiscard]] std::string form_of(const Column& column);

}  // namespace tailrace
