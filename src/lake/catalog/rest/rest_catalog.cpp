#include "lake/catalog/rest/rest_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "lake/catalog/folder_catalog.h"
#include "lake/catalog/members.h"
#include "lake/catalog/rest/rest_client.h"
#include "lake/catalog/rest/vended_stores.h"

namespace tailrace::lake {
namespace {

namespace json = boost::json;

constexpr Duration probe_silence = std::chrono::seconds{10};

// A catalog builds its tables' locations from their names, and servers refuse or resolve some
// characters of a path however they are encoded. So such a name is escaped as a folder's is, and so
// is one that has the escape's own mark.
std::string catalog_name(const std::string& name) {
  const auto is_unsafe = [](unsigned char c) {
    return c < ' ' || c == 0x7f ||
           std::string_view{"/\\%#?:*~"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  const bool is_safe = name != "." && name != ".." && std::ranges::none_of(name, is_unsafe);
  return is_safe ? name : folder_name(name);
}

class RestCatalog final : public Catalog {
 public:
  RestCatalog(const RestSettings& settings, Reach reach, const std::stop_token& stop)
      : client_{settings, stop}, own_stores_{stores_within(std::move(reach), stop)}, stop_{stop} {}

  // Not every catalog asks for a login before it gives its settings.
  void probe() override {
    const RestRequest request{.action = "list the namespaces of " + place(),
                              .path = root() + "/namespaces",
                              .silence = probe_silence};
    const RestReply reply = client_.send(request);
    // A login that may write to its own namespaces need not be allowed to list the others.
    if (!reply.ok() && reply.status != 403) client_.throw_refusal(request, reply);
  }

  [[nodiscard]] std::string place_of(const TableName& table) const override {
    return fmt::format("{}.{} in {}", catalog_name(table.database), catalog_name(table.table),
                       place());
  }

  std::optional<LoadedTable> load(const TableName& table) override {
    const RestRequest request{.action = "load " + place_of(table), .path = path_of(table)};
    const RestReply reply = client_.send(request);
    if (says_absent(request, reply)) return std::nullopt;
    return table_in(request, reply, table, Vends::yes);
  }

  LoadedTable create(const TableName& table, const json::object& schema,
                     const json::object& properties) override {
    make_namespace(table.database);
    json::object all_properties = properties;
    all_properties["format-version"] = "2";
    json::object body{{"name", catalog_name(table.table)},
                      {"schema", schema},
                      {"stage-create", false},
                      {"properties", all_properties}};
    if (const std::string& location = client_.settings().location; !location.empty()) {
      body["location"] =
          fmt::format("{}/{}/{}", location, folder_name(table.database), folder_name(table.table));
    }
    const RestRequest request{.action = "create " + place_of(table),
                              .path = path_of(table.database) + "/tables",
                              .body = std::move(body)};
    const RestReply reply = client_.send(request);
    if (reply.status != 409) return table_in(request, reply, table, Vends::yes);
    if (auto loaded = load(table)) return std::move(*loaded);
    client_.throw_refusal(request, reply);  // A view may have the name.
  }

  std::optional<LoadedTable> commit(const LoadedTable& base, const json::array& requirements,
                                    const json::array& updates) override {
    const json::object identifier{{"namespace", namespace_of(base.name.database)},
                                  {"name", catalog_name(base.name.table)}};
    const RestRequest request{
        .action = "commit to " + place_of(base.name),
        .path = path_of(base.name),
        .body = json::object{
            {"identifier", identifier}, {"requirements", requirements}, {"updates", updates}}};
    const RestReply reply = client_.send(request);
    if (reply.status == 409 || says_absent(request, reply)) return std::nullopt;
    return table_in(request, reply, base.name, Vends::no);
  }

 private:
  enum class Vends { no, yes };

  // Kept from load to load, with its connections and with what it has yet to sync.
  struct Access {
    std::unique_ptr<VendedStores> stores;
    std::shared_ptr<Files> files;
  };

  [[nodiscard]] std::string place() const { return "the catalog at " + client_.settings().url; }

  static json::array namespace_of(const std::string& database) {
    return json::array(1, json::string{catalog_name(database)});
  }

  std::string path_of(const std::string& database) {
    return root() + "/namespaces/" + percent_encode(catalog_name(database));
  }

  std::string path_of(const TableName& table) {
    return path_of(table.database) + "/tables/" + percent_encode(catalog_name(table.table));
  }

  const std::string& root() {
    if (root_.empty()) configure();
    return root_;
  }

  // The `uri` that a catalog may send is not followed: the login would go wherever that points.
  void configure() {
    const std::string& warehouse = client_.settings().warehouse;
    const RestRequest request{
        .action = "get the settings of " + place(),
        .path = "/v1/config" + (warehouse.empty() ? "" : "?warehouse=" + percent_encode(warehouse)),
        .silence = probe_silence};
    const RestReply reply = client_.send(request);
    if (!reply.ok()) client_.throw_refusal(request, reply);
    try {
      if (!reply.body ||
          (!reply.body->contains("defaults") && !reply.body->contains("overrides"))) {
        throw DecodeError{"it has neither `defaults` nor `overrides`"};
      }
      config_ = member::object(*reply.body, "defaults");
      if (const std::string& given = client_.settings().prefix; !given.empty()) {
        config_["prefix"] = percent_encode(given, "/");
      }
      for (const auto& [name, value] : member::object(*reply.body, "overrides")) {
        config_[name] = value;
      }
      // The prefix comes encoded, as far as the catalog needs that.
      const std::string prefix = percent_encode(member::text_or_empty(config_, "prefix"), "%/:");
      root_ = "/v1/" + prefix;
      while (root_.ends_with('/')) root_.pop_back();
    } catch (const DecodeError& error) {
      throw Error{fmt::format("cannot {}: the answer is not an Iceberg catalog's: {}",
                              request.action, error.what()),
                  Fix{"give the catalog's address up to, but without, /v1"}};
    }
  }

  void make_namespace(const std::string& database) {
    const std::string what = fmt::format("the namespace {} in {}", catalog_name(database), place());
    if (client_.send({.action = "look for " + what, .path = path_of(database)}).status != 404)
      return;
    const RestRequest request{.action = "create " + what,
                              .path = root() + "/namespaces",
                              .body = json::object{{"namespace", namespace_of(database)},
                                                   {"properties", json::object{}}}};
    const RestReply reply = client_.send(request);
    if (!reply.ok() && reply.status != 409) client_.throw_refusal(request, reply);
  }

  // A proxy whose catalog is away may say 404 too, but not in JSON.
  static bool says_absent(const RestRequest& request, const RestReply& reply) {
    if (reply.status == 404 && !reply.body) throw_not_the_catalog(request);
    return reply.status == 404;
  }

  [[noreturn]] static void throw_not_the_catalog(const RestRequest& request) {
    throw TransientError{
        fmt::format("cannot {}: the answer is not the catalog's, or was cut short", request.action),
        Fix{"check any proxy in front of it"}};
  }

  LoadedTable table_in(const RestRequest& request, const RestReply& reply, const TableName& table,
                       Vends vends) {
    if (!reply.ok()) client_.throw_refusal(request, reply);
    if (!reply.body || member::find(*reply.body, "metadata") == nullptr) {
      throw_not_the_catalog(request);
    }
    try {
      Access& access = access_to(table);
      if (vends == Vends::yes) access.stores->learn(config_, *reply.body);
      return {table, member::object(*reply.body, "metadata"),
              member::text_or_empty(*reply.body, "metadata-location"), access.files};
    } catch (const DecodeError& error) {
      throw Error{fmt::format("cannot use the answer about {}: {}", place_of(table), error.what()),
                  Fix{"see the catalog's log"}};
    }
  }

  Access& access_to(const TableName& table) {
    Access& access = access_[table];
    if (access.files) return access;
    access.stores = std::make_unique<VendedStores>(
        client_.settings(), own_stores_, [this, table] { std::ignore = load(table); }, stop_);
    access.files = make_files(std::bind_front(&VendedStores::find, access.stores.get()));
    return access;
  }

  RestClient client_;
  StoreFinder own_stores_;
  std::stop_token stop_;
  std::string root_;  // Of all paths but the settings'. Empty until those have come.
  json::object config_;
  std::map<TableName, Access> access_;
};

}  // namespace

std::unique_ptr<Catalog> make_rest_catalog(const RestSettings& settings, Reach reach,
                                           const std::stop_token& stop) {
  return std::make_unique<RestCatalog>(settings, std::move(reach), stop);
}

}  // namespace tailrace::lake
