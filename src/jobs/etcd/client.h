#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/workers/wait.h"
#include "jobs/etcd/address.h"

// Keys here are relative to the address's prefix. A key that ends in a slash stands, in `erases`
// and `gets`, for all the keys under it.
namespace tailrace::etcd {

struct Entry {
  std::string value;
  std::int64_t created = 0;  // Revisions. In a watch, 0 says that the key has been erased.
  std::int64_t modified = 0;
};
using Entries = std::map<std::string, Entry>;

// One atomic step. The puts and erases are made only if every condition holds; the gets follow in
// either case.
struct Txn {
  std::map<std::string, std::string> if_equal;
  std::map<std::string, std::int64_t> if_modified;  // At 0, the key must be absent.
  std::map<std::string, std::string> puts;
  std::map<std::string, std::string> leased_puts;
  std::int64_t lease = 0;
  std::vector<std::string> erases;
  std::vector<std::string> gets;
};

struct Outcome {
  bool held = false;
  std::int64_t revision = 0;
  Entries entries;

  // Empty for a key that is absent.
  [[nodiscard]] Entry at(const std::string& key) const;
};

class Gateway;

// Safe from any thread. Calls throw as Gateway::call does, so each step must be safe to repeat.
class Client {
 public:
  explicit Client(Address address);
  ~Client();

  [[nodiscard]] const Address& address() const;

  Outcome run(const Txn& txn);

  [[nodiscard]] std::int64_t grant_lease();
  // False if the lease has expired.
  [[nodiscard]] bool renew_lease(std::int64_t lease);
  void revoke_lease(std::int64_t lease);

  // Passes `take` the changes under `folder` after `revision`. Ends only by throwing.
  void watch(const std::string& folder, std::int64_t revision, const std::stop_token& stop,
             const std::function<void(const Entries&)>& take);

 private:
  std::unique_ptr<Gateway> gateway_;
};

}  // namespace tailrace::etcd
