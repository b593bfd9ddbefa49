#include "jobs/etcd/client.h"

#include <boost/json.hpp>

#include "base/digest.h"
#include "base/text/text.h"
#include "jobs/etcd/gateway.h"

// The gateway spells bytes in base64 and 64-bit numbers as text, and leaves out what is zero.
namespace tailrace::etcd {
namespace {

using Message = Gateway::Message;

constexpr Duration txn_timeout = std::chrono::seconds{3};
// Short, so that a lease outlasts the search for a member that answers.
constexpr Duration lease_timeout = std::chrono::milliseconds{900};

std::string text_in(const Message& message, std::string_view name) {
  const boost::json::value* member = message.if_contains(name);
  return member != nullptr && member->is_string() ? std::string{member->get_string()} : "";
}

std::int64_t number_in(const Message& message, std::string_view name) {
  return parse_number<std::int64_t>(text_in(message, name)).value_or(0);
}

const Message& part_of(const Message& message, std::string_view name) {
  static const Message none;
  const boost::json::value* member = message.if_contains(name);
  return member != nullptr && member->is_object() ? member->get_object() : none;
}

void for_each_in(const Message& message, std::string_view name,
                 const std::function<void(const Message&)>& use) {
  const boost::json::value* list = message.if_contains(name);
  if (list == nullptr || !list->is_array()) return;
  for (const boost::json::value& element : list->get_array()) {
    if (element.is_object()) use(element.get_object());
  }
}

Message range_of(std::string key) {
  Message range{{"key", to_base64(key)}};
  if (!key.ends_with('/')) return range;
  ++key.back();
  range["range_end"] = to_base64(key);
  return range;
}

Message wrapped(std::string_view name, Message part) {
  Message message;
  message[name] = std::move(part);
  return message;
}

void add_entry(Entries& entries, const Message& pair, const std::string& prefix) {
  const std::string key = from_base64(text_in(pair, "key")).value_or("");
  if (!key.starts_with(prefix)) return;
  entries[key.substr(prefix.size())] = {from_base64(text_in(pair, "value")).value_or(""),
                                        number_in(pair, "create_revision"),
                                        number_in(pair, "mod_revision")};
}

Message request_of(const Txn& txn, const std::string& prefix) {
  boost::json::array conditions;
  boost::json::array steps;
  boost::json::array gets;
  const auto key_of = [&](const std::string& key) { return to_base64(prefix + key); };
  for (const auto& [key, value] : txn.if_equal) {
    conditions.push_back(
        Message{{"key", key_of(key)}, {"target", "VALUE"}, {"value", to_base64(value)}});
  }
  for (const auto& [key, revision] : txn.if_modified) {
    conditions.push_back(Message{
        {"key", key_of(key)}, {"target", "MOD"}, {"mod_revision", std::to_string(revision)}});
  }
  const auto put = [&](const std::string& key, const std::string& value, std::int64_t lease) {
    steps.push_back(wrapped(
        "request_put",
        {{"key", key_of(key)}, {"value", to_base64(value)}, {"lease", std::to_string(lease)}}));
  };
  for (const auto& [key, value] : txn.puts) put(key, value, 0);
  for (const auto& [key, value] : txn.leased_puts) put(key, value, txn.lease);
  for (const std::string& key : txn.erases) {
    steps.push_back(wrapped("request_delete_range", range_of(prefix + key)));
  }
  for (const std::string& key : txn.gets) {
    gets.push_back(wrapped("request_range", range_of(prefix + key)));
    steps.push_back(gets.back());
  }
  Message request;
  request["compare"] = std::move(conditions);
  request["success"] = std::move(steps);
  request["failure"] = std::move(gets);
  return request;
}

}  // namespace

Entry Outcome::at(const std::string& key) const {
  const auto found = entries.find(key);
  return found == entries.end() ? Entry{} : found->second;
}

Client::Client(Address address) : gateway_{std::make_unique<Gateway>(std::move(address))} {}
Client::~Client() = default;

const Address& Client::address() const { return gateway_->address(); }

Outcome Client::run(const Txn& txn) {
  const std::string& prefix = address().prefix;
  const Message answer = gateway_->call("kv/txn", request_of(txn, prefix), txn_timeout);
  const boost::json::value* held = answer.if_contains("succeeded");
  Outcome outcome{.held = held != nullptr && *held == true,
                  .revision = number_in(part_of(answer, "header"), "revision")};
  if (outcome.revision == 0) {
    throw Error{"the store " + address().name() + " does not answer as etcd does",
                Fix{"give the client port of etcd 3.4 or later"}};
  }
  for_each_in(answer, "responses", [&](const Message& response) {
    for_each_in(part_of(response, "response_range"), "kvs",
                [&](const Message& pair) { add_entry(outcome.entries, pair, prefix); });
  });
  return outcome;
}

std::int64_t Client::grant_lease() {
  const Message request{{"TTL", std::to_string(address().lease.count())}};
  return number_in(gateway_->call("lease/grant", request, txn_timeout), "ID");
}

bool Client::renew_lease(std::int64_t lease) {
  const Message request{{"ID", std::to_string(lease)}};
  return number_in(gateway_->call("lease/keepalive", request, lease_timeout), "TTL") > 0;
}

void Client::revoke_lease(std::int64_t lease) {
  const Message request{{"ID", std::to_string(lease)}};
  gateway_->call("lease/revoke", request, lease_timeout);
}

void Client::watch(const std::string& folder, std::int64_t revision, const std::stop_token& stop,
                   const std::function<void(const Entries&)>& take) {
  const std::string& prefix = address().prefix;
  Message range = range_of(prefix + folder);
  range["start_revision"] = std::to_string(revision + 1);
  gateway_->follow("watch", wrapped("create_request", range), stop, [&](const Message& message) {
    const boost::json::value* canceled = message.if_contains("canceled");
    if (canceled != nullptr && *canceled == true) throw TransientError{"etcd has ended the watch"};
    Entries changes;
    for_each_in(message, "events",
                [&](const Message& event) { add_entry(changes, part_of(event, "kv"), prefix); });
    take(changes);
  });
}

}  // namespace tailrace::etcd
