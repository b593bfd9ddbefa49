#pragma once

#include <boost/json/fwd.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "feed/checkpoint/stored_checkpoint.h"

namespace tailrace {

// Keeps a checkpoint's entries for each table in parts. A page has the entries that one commit
// changed, and the digest of the page before it. An entry's large members, such as a table's
// columns, are parts of their own, and so are stored once however many entries have them. Once the
// outdated bytes exceed the live ones, compaction copies the live entries into a new chain of
// pages.
class Journal {
 public:
  using Visitor = std::function<void(const std::string& key, const boost::json::object& entry)>;

  Journal() = default;
  // Visits the live entries, in the order of their keys. Throws if a part is missing or damaged.
  Journal(std::string last_page, const CheckpointParts& parts, const Visitor& visit);

  void set(const std::string& key, boost::json::object entry);
  void erase(const std::string& key);
  // Writes the pages for what has changed, and returns the digest of the last.
  const std::string& seal();

  [[nodiscard]] bool is_in_use() const { return !last_page_.empty(); }
  [[nodiscard]] std::shared_ptr<const CheckpointParts> parts() const { return parts_; }

 private:
  struct Entry {
    std::string text;  // With the digests of its large members in their place.
    std::vector<std::string> digests;
  };

  std::string add_part(std::string content);
  [[nodiscard]] const std::string& content_of(const std::string& digest) const;
  void outdate(const std::string& key, const Entry& successor);
  void compact();

  std::map<std::string, Entry> entries_;
  std::set<std::string> changed_;
  std::string last_page_;
  std::shared_ptr<CheckpointParts> parts_ = std::make_shared<CheckpointParts>();
  std::map<std::string, std::size_t> indexes_;  // Into `parts_`, by digest.
  std::size_t live_bytes_ = 0;                  // Of keys and texts.
  std::size_t outdated_bytes_ = 0;
};

}  // namespace tailrace
