#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "change/table_schema.h"

namespace tailrace {

// What the operator types to go on.
struct ResumeCommands {
  std::string resume = "run again";
  std::string rescan = "run again with --rescan";
  std::string skip = "with --skip";
};

// Why a feed cannot go on until an operator decides.
struct Pause {
  enum class Kind {
    change,  // The next change is no row that we can deliver.
    scan,    // `table` cannot be scanned.
    // As GapError's:
    purged,
    foreign_log,
    damaged_log,
    unrelayed,
    lost_output,
    exposure,         // Something of `table` that has been excluded would go out.
    refused_in_scan,  // The sink refuses a scanned row of `table`.
    disputed,         // Someone else has changed the sink's copy of `table`.
    lost_index,       // And with it, which rows of `table` a cascade has left out of date.
    lost_letters,     // Dead letters that a checkpoint counts as delivered.
    fault,            // Nothing is missing: once it is mended, the feed just goes on.
  };

  Kind kind = Kind::fault;
  std::optional<TableName> table;  // Without one, any watched table may be concerned.
  std::string cause;
  std::vector<TableName> siblings;  // Other tables that the same change concerns.
  bool is_refusal = false;          // The sink may take that change later. This is not stored.

  [[nodiscard]] static Pause of(const Error& error);
  [[nodiscard]] static Pause parse(Bytes bytes);
  [[nodiscard]] std::string bytes() const;

  // `mend` is the fix of the error behind it.
  [[nodiscard]] Fix ways_on(const Fix& mend, const ResumeCommands& commands) const;
};

// An error about one table.
class TableError : public Error {
 public:
  TableError(Pause pause, Fix fix) : Error{pause.cause, std::move(fix)}, pause_{std::move(pause)} {}

  [[nodiscard]] const Pause& pause() const { return pause_; }

 private:
  Pause pause_;
};

// Ends a durable feed whose `on_error` is `pause`.
class FeedPaused : public Error {
 public:
  FeedPaused(Pause pause, Fix fix)
      : Error{"the feed is paused: " + pause.cause, std::move(fix)}, pause_{std::move(pause)} {}

  [[nodiscard]] const Pause& pause() const { return pause_; }

 private:
  Pause pause_;
};

}  // namespace tailrace
