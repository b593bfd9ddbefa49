#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/net/http_client.h"

namespace pugi {
class xml_document;
}

namespace tailrace {

struct StoreRequest {
  std::string_view action;  // For messages, like "publish".
  std::string method;
  std::string key;  // Empty for the bucket itself.
  std::map<std::string, std::string> query;
  HttpHeaders headers;
  Bytes body;
  std::string_view answer;    // The XML element that success comes with, if any.
  bool reads_object = false;  // A success brings an object, which may be large and is not XML.
};

// An HTTP answer, with the <Error> document read that it may hold, even under status 200.
struct StoreReply {
  HttpResponse http;
  std::string root;  // The name of the body's XML element; empty if it is not whole XML.
  // The server's own words, which may repeat a secret. `refusal` is fit to show.
  std::string code;  // Like `NoSuchBucket`.
  std::string message;
  bool refuses_login = false;
  Error refusal{""};

  explicit StoreReply(HttpResponse response, bool reads_object = false);

  [[nodiscard]] bool ok() const { return http.status / 100 == 2 && root != "Error"; }
  [[nodiscard]] bool is(std::initializer_list<std::string_view> codes) const;
  [[nodiscard]] pugi::xml_document xml() const;
};

// Sends the requests for one folder of an object store, and tries again where that may help. Each
// kind of store says how to sign them and what its errors mean. Safe from any thread.
class StoreClient {
 public:
  struct Site {
    std::string url;     // An object's is this, a slash and its key.
    std::string place;   // The same for messages, like `s3://bucket`.
    std::string prefix;  // Of the folder's keys. Empty, or ending in a slash.
    std::string owner_header;
    bool sends_md5 = true;
    TlsSettings tls;
    std::string if_unreachable;  // Three fixes.
    std::string if_untrusted;
    std::string if_unreadable;
  };

  struct Patience {
    Duration retrying = std::chrono::seconds{15};
    Duration silence = std::chrono::seconds{30};
  };

  // Stands in for the network in tests.
  using Transport = std::function<HttpResponse(const HttpRequest&)>;

  StoreClient(Site site, std::stop_token stop, Transport transport = {});
  virtual ~StoreClient() = default;

  // Tries again after throttling, a server's error or a cut connection, until its patience ends
  // with TransientError. Returns any other answer, whose `times_sent` counts all tries.
  [[nodiscard]] StoreReply send(const StoreRequest& request);
  // The same, but an answer that is not a success is an Error.
  StoreReply call(const StoreRequest& request);
  void set_patience(Patience patience);

  [[nodiscard]] std::string key_of(std::string_view name) const;
  // Nothing for a key outside the folder.
  [[nodiscard]] std::optional<std::string> name_of(std::string_view key) const;
  [[nodiscard]] std::string place_of(std::string_view key) const;

  // New objects are marked as this job's. Not while requests are under way.
  void set_owner(std::uint64_t job_id);
  [[nodiscard]] const std::string& owner() const { return owner_; }
  // Nothing if there is no such object.
  [[nodiscard]] std::optional<std::string> owner_of(const std::string& key);

 protected:
  // What a request was signed with.
  struct Login {
    std::string origin;  // For messages, like "the sink URI".
    std::vector<std::string> secrets;
    std::function<bool()> renew;  // Returns whether there is another to try.
  };

  enum class Verdict { final, passing, wrong_login };

  [[nodiscard]] const std::stop_token& stop() const { return stop_; }
  [[nodiscard]] HttpHeaders owner_headers() const;

 private:
  [[nodiscard]] virtual Login sign(HttpRequest& http, const StoreRequest& request) = 0;
  // These two are for a reply that is no success.
  [[nodiscard]] virtual Verdict judge(const StoreRequest& request,
                                      const StoreReply& reply) const = 0;
  [[nodiscard]] virtual Fix fix_for(const StoreReply& reply, const Login& login) const = 0;

  [[nodiscard]] StoreReply send_once(const StoreRequest& request, Duration silence, Login& login);
  [[nodiscard]] HttpResponse exchange(const HttpRequest& http);
  [[nodiscard]] Patience patience();
  [[nodiscard]] std::string failure(const StoreRequest& request, std::string_view cause) const;

  Site site_;
  std::stop_token stop_;
  Transport transport_;
  std::string owner_;
  std::atomic<bool> has_given_up_ = false;  // And has had no answer since.

  std::mutex mutex_;
  Patience patience_;
  std::vector<HttpClient> idle_connections_;  // As many as there have been requests at once.
};

[[nodiscard]] std::string content_type_of(std::string_view key);
// A URI's path as a Site's prefix. Throws UsageError.
[[nodiscard]] std::string prefix_of(std::string_view path);

}  // namespace tailrace
