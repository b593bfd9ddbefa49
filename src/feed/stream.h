#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/workers/wait.h"
#include "change/position/position.h"
#include "change/table_filter.h"
#include "change/transaction.h"

namespace tailrace {

// What a source knows of each table, as JSON objects. A key is the name of a list in `details`, a
// space, and a name of the source's choice.
using TableFacts = std::map<std::string, std::string>;

// All that a source needs to resume a stream.
struct SourceCheckpoint {
  Position position;
  std::string details;  // The source's own JSON object, such as whose log this is. May be empty.
  // A stream gives the same pointer for as long as the facts are unchanged. Never null.
  std::shared_ptr<const TableFacts> tables = no_facts();

  friend bool operator==(const SourceCheckpoint& a, const SourceCheckpoint& b) {
    return a.position == b.position && a.details == b.details && *a.tables == *b.tables;
  }

  static std::shared_ptr<const TableFacts> no_facts() {
    static const auto none = std::make_shared<const TableFacts>();
    return none;
  }
};

struct StreamOptions {
  TableFilter filter;
  bool before_images = false;
  // If set: the tables whose changes have them in any case. Its answers may change between
  // transactions.
  std::function<bool(const TableName&)> needs_before_images;
  // Every update comes as a removal and an insert, and rows have their `image_number`. A position
  // that counts such halves is of use only with this set.
  bool single_images = false;
  bool origins = false;  // Rows have their `origin`.
  // A position is inside a transaction until `next` has given null, even after its last change.
  bool reads_ends = false;
  bool cascades = false;  // Notices tell where foreign keys may have changed watched rows.
  // The reader repeats DDL and cascades on another server. So notices have their `ddl`, and give
  // the values of ENUMs and SETs too, which a cascade matches by number.
  bool repeats_changes = false;
  // So a generated column that the log lacks may come as Value::unlogged, unless it is concealed or
  // judged.
  bool computes_generated = false;
  // The reader works out the rows of cascades. So notices give all values, excluded ones too. Where
  // a table is below itself, each of its rows is followed by its own notices.
  bool derives_cascades = false;
  // Notices should tell what DDL did to rows, even where rows can be read without a definition.
  bool schema_changes = false;
  // For a source that keeps a table's history in numbered versions: the one to start with.
  std::map<TableName, unsigned> first_versions;
  // Where the log has no column names, use today's definitions even though DDL lies in between.
  bool accept_current_schema = false;
  // Checkpoints will be kept for long, so it is worth some reading to make them complete.
  bool durable = false;
};

// A source's committed transactions, in commit order. Used from one thread, except for `wake`.
//
// After any call throws, also one of a Transaction's, only `position` and `checkpoint` are of use.
// For a TransientError, a new stream from that checkpoint loses and repeats nothing.
class Stream {
 public:
  struct Step {
    enum class State {
      busy,   // More is at hand.
      idle,   // Nothing came by the deadline.
      ended,  // Nothing will: the source is a set of files.
    };

    State state = State::busy;
    Transaction* transaction = nullptr;  // Valid until the next `advance`. May have no changes.
  };

  virtual ~Stream() = default;

  // Reads on to the next boundary between transactions, or for a short while.
  virtual Step advance(Deadline deadline) = 0;
  // Ends the current or next wait early. Safe from any thread.
  virtual void wake() = 0;

  // Just after the last change handed out.
  [[nodiscard]] virtual Position position() const = 0;
  [[nodiscard]] virtual SourceCheckpoint checkpoint() = 0;
  // Takes a Watermark's coordinate too, whatever the mode of the stream.
  [[nodiscard]] virtual bool has_reached(const Coordinate& target) const = 0;
  // No later than the commits to come.
  [[nodiscard]] virtual WallTime lower_time_bound() const = 0;

  // Whether the log has DDL on the table after the current transaction. If not, what a catalog has
  // said of it before this call holds here.
  [[nodiscard]] virtual bool has_later_ddl(const TableName& /*table*/) { return false; }
  // The keys that hold after the current transaction. May be null if none acts.
  [[nodiscard]] virtual std::shared_ptr<const CascadeGraph> cascade_graph() { return nullptr; }
  // That of the table's rows in the current transaction, or after it. Null if it is unknown.
  [[nodiscard]] virtual SchemaPtr schema_of(const TableName& /*table*/) { return nullptr; }

  // Waits for the next transaction. Null once `end` is reached, which the log must have.
  [[nodiscard]] Transaction* next_until(const Coordinate& end) {
    while (!has_reached(end)) {
      if (Transaction* transaction = advance(Deadline::max()).transaction) return transaction;
    }
    return nullptr;
  }
};

}  // namespace tailrace
