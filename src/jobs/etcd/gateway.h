#pragma once

#include <atomic>
#include <boost/json/object.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/net/http_client.h"
#include "jobs/etcd/address.h"

namespace tailrace::etcd {

// etcd's v3 API as JSON over HTTP, at whichever member answers. Safe from any thread.
class Gateway {
 public:
  using Message = boost::json::object;

  explicit Gateway(Address address);

  [[nodiscard]] const Address& address() const { return address_; }

  // Tries the members in turn, each for `timeout`, while an election may last. So a request may
  // arrive twice, or after the call has thrown TransientError. Throws Error for a refusal.
  Message call(std::string_view path, const Message& request, Duration timeout);

  // Passes `take` a stream's messages until `stop`, or throws TransientError when it breaks. A
  // stream can be silent, so it also counts as broken once calls have given up on its member.
  void follow(std::string_view path, const Message& request, const std::stop_token& stop,
              const std::function<void(const Message&)>& take);

 private:
  struct Exchange {
    std::size_t turn = 0;
    std::function<void(const Message&)> take;
    std::function<void()> check;  // Throws to give up.
  };

  void exchange(std::string_view path, const std::string& body, const Exchange& how);
  void post(std::string_view path, const std::string& body, const std::string& token,
            const Exchange& how);
  [[nodiscard]] std::string log_in(const Exchange& how);
  void try_next_member(std::size_t turn);

  const Address address_;
  const TlsSettings tls_;
  std::atomic<std::size_t> turn_ = 0;  // The member in use, modulo the number of members.

  std::mutex mutex_;
  std::string token_;
  std::vector<std::unique_ptr<HttpClient>> idle_;
};

}  // namespace tailrace::etcd
