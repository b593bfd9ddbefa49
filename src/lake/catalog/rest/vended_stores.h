#pragma once

#include <boost/json/object.hpp>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "lake/catalog/rest/rest_settings.h"
#include "lake/catalog/store_files.h"

namespace tailrace::lake {

// The stores of one table, with the credentials that its catalog gives for it. An endpoint that the
// catalog names gets only those, never the URI's or the machine's.
class VendedStores {
 public:
  // `reload` loads the table again, and has `learn` called. `own` finds the stores for which the
  // catalog gives nothing. `settings` must outlive this.
  VendedStores(const RestSettings& settings, StoreFinder own, std::function<void()> reload,
               std::stop_token stop);

  // Takes the catalog's own settings, and its answer to a load or a create. Throws DecodeError.
  void learn(const boost::json::object& catalog_config, const boost::json::object& answer);

  // The store must not outlive this.
  [[nodiscard]] std::shared_ptr<ObjectStore> find(const FileUri& file);

 private:
  using Grants = std::map<std::string, boost::json::object>;  // By the prefix of their files.

  // The one with the longest prefix.
  [[nodiscard]] const Grants::value_type* grant_for(const std::string& uri) const;
  [[nodiscard]] S3Settings settings_for(const std::string& bucket,
                                        const boost::json::object& grant) const;
  [[nodiscard]] Credentials renewed(const std::string& uri);

  const RestSettings& settings_;
  StoreFinder own_;
  std::function<void()> reload_;
  std::stop_token stop_;
  Grants grants_;
  bool signs_remotely_ = false;
  // By a grant's prefix and the bucket.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<ObjectStore>> stores_;
};

}  // namespace tailrace::lake
