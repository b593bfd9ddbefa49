#include <gmock/gmock.h>

#include "lake/catalog/catalog.h"
#include "lake/catalog/rest/vended_stores.h"
#include "refusal.h"
#include "sinks/catalog/commits.h"
#include "sinks/catalog/scripted_http.h"

namespace tailrace::lake {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class RestCatalogTest : public testing::Test {
 protected:
  void open(const std::string& parameters = "") {
    catalog =
        CatalogAddress::parse({"iceberg+http://" + server.address + "/api?" + parameters}).open({});
  }

  void expect_config() { server.expect("GET /api/v1/config", 200, R"({"defaults": {}})"); }
  void expect_load(const std::string& more = "") {
    server.expect("GET " + path, 200, R"({"metadata-location": "m", "metadata": {})" + more + "}");
  }
  void expect_token(const std::string& token) {
    server.expect("POST /api/v1/oauth/tokens", 200, R"({"access_token": ")" + token + "\"}");
  }

  LoadedTable first_load(const std::string& parameters = "", const std::string& more = "") {
    open(parameters);
    expect_config();
    expect_load(more);
    return catalog->load(name).value();
  }

  // Keys for the S3 that the script plays too.
  std::string grant(const std::string& key, const std::string& more = "") {
    return fmt::format(R"({{"s3.access-key-id": "{}", "s3.secret-access-key": "hunter",
                            "s3.endpoint": "http://{}"{}}})",
                       key, server.address, more);
  }
  std::string last_login() { return server.last().headers["authorization"]; }

  const TableName name{"db", "t"};
  const std::string path = "/api/v1/namespaces/db/tables/t";
  const std::string absent = R"({"error": {"type": "NoSuchThing"}})";
  ScriptedHttp server;
  std::unique_ptr<Catalog> catalog;
};

TEST_F(RestCatalogTest, CreatesTheNamespaceAndTheTableUnderThePrefix) {
  open("warehouse=arn:b/c&location=s3://b/lake/");
  server.expect("GET /api/v1/config?warehouse=arn%3Ab%2Fc", 200,
                R"({"defaults": {"prefix": "no"},
                    "overrides": {"prefix": "arn%3Ab/c d", "uri": "http://127.0.0.1:1"}})");
  const std::string namespaces = "/api/v1/arn%3Ab/c%20d/namespaces";
  server.expect("GET " + namespaces + "/a%20%2B%C3%A9", 404, absent);
  server.expect("POST " + namespaces, 409);
  server.expect("POST " + namespaces + "/a%20%2B%C3%A9/tables", 409);
  server.expect("GET " + namespaces + "/a%20%2B%C3%A9/tables/~2e.~2fx", 200,
                R"({"metadata": {"id": 9223372036854775807}})");
  EXPECT_EQ(catalog->create({"a +é", "../x"}, one_column(), {}).metadata["id"], INT64_MAX);
  EXPECT_EQ(json_object(server.last(2).body)["namespace"], json_list(R"("a +é")"));
  auto body = json_object(server.last(1).body);
  EXPECT_EQ(body["location"], "s3://b/lake/a ~2bé/~2e.~2fx");
  EXPECT_EQ(body["properties"], json_object(R"({"format-version": "2"})"));
}

TEST_F(RestCatalogTest, EachAnswerToACommitHasItsMeaning) {
  const LoadedTable base = first_load("token=hunter");
  const auto commit = [&](int status, const std::string& body = "") {
    server.expect("POST " + path, status, body);
    return catalog->commit(base, {}, new_snapshot(1));
  };
  EXPECT_EQ(commit(200, R"({"metadata-location": "n", "metadata": {}})")->metadata_location, "n");
  EXPECT_EQ(last_login(), "Bearer hunter");
  EXPECT_EQ(json_object(server.last().body)["updates"], new_snapshot(1));
  EXPECT_FALSE(commit(409));
  EXPECT_FALSE(commit(404, absent));
  for (const int status : {500, 502, 503, 504, 429, 408, 200, 404}) {
    EXPECT_THROW(commit(status, "<html>"), TransientError) << status;
  }
  for (const int status : {302, 400, 401, 403, 422}) {
    try {
      commit(status, R"({"error": {"type": "Bad", "message": "no\nhunter"}})");
      ADD_FAILURE() << status;
    } catch (const Error& error) {
      EXPECT_EQ(dynamic_cast<const TransientError*>(&error), nullptr);
      EXPECT_THAT(error.what(), HasSubstr(fmt::format("{}: Bad: no redacted", status)));
    }
  }
}

TEST_F(RestCatalogTest, TheRefusalOfACommitThatWasSentTwiceProvesNothing) {
  const LoadedTable base = first_load();
  server.expect("POST " + path, ScriptedHttp::cut);
  server.expect("POST " + path, 400);
  EXPECT_THROW(std::ignore = catalog->commit(base, {}, {}), TransientError);
}

TEST_F(RestCatalogTest, AReadIsTriedAFewTimes) {
  first_load();
  server.expect("GET " + path, 503);
  server.expect("GET " + path, 404, absent);
  EXPECT_FALSE(catalog->load(name));
  for (int i = 0; i < 4; ++i) server.expect("GET " + path, 429);
  EXPECT_THROW(std::ignore = catalog->load(name), TransientError);
}

TEST_F(RestCatalogTest, TheProbeNeedsACatalogAndALoginButNoRightToList) {
  open();
  server.expect("GET /api/v1/config", 200, "<html>");
  EXPECT_THAT(refusal<Error>([&] { catalog->probe(); }), HasSubstr("not an Iceberg catalog's"));
  expect_config();
  server.expect("GET /api/v1/namespaces", 401);
  EXPECT_THAT(refusal<Error>([&] { catalog->probe(); }), HasSubstr("check token"));
  server.expect("GET /api/v1/namespaces", 403);
  catalog->probe();
}

TEST_F(RestCatalogTest, ARefusedTokenIsReplacedOnce) {
  expect_token("first");
  first_load("client_id=me&client_secret=hunter%26%2B&scope=a:b");
  EXPECT_EQ(server.last(2).body,
            "grant_type=client_credentials&client_id=me&client_secret=hunter%26%2B&scope=a%3Ab");
  server.expect("GET " + path, 419);
  expect_token("second");
  server.expect("GET " + path, 401);
  EXPECT_THROW(std::ignore = catalog->load(name), Error);
  EXPECT_EQ(last_login(), "Bearer second");

  server.expect("GET " + path, 401);
  server.expect("POST /api/v1/oauth/tokens", 401,
                R"({"error": "invalid_client", "error_description": "hunter&+ hunter%26%2B"})");
  EXPECT_THAT(refusal<Error>([&] { return catalog->load(name); }),
              AllOf(HasSubstr("invalid_client"), Not(HasSubstr("hunter"))));
}

TEST_F(RestCatalogTest, TheUrisKeysSignAndGoToNoEndpointOfTheCatalogs) {
  ScriptedHttp bucket;
  const LoadedTable table = first_load(
      "sigv4_service=glue&sigv4_region=eu-west-1&AWS_ACCESS_KEY_ID=mine&"
      "AWS_SECRET_ACCESS_KEY=s&AWS_ENDPOINT=http://" +
          bucket.address,
      R"(, "config": )" + grant("vended"));
  EXPECT_THAT(last_login(), HasSubstr("/eu-west-1/glue/aws4_request"));
  EXPECT_FALSE(server.last().headers.contains("x-iceberg-access-delegation"));
  bucket.expect("GET /b/k", 200, "<Error/>");
  EXPECT_EQ(table.files->read("s3a://b/k"), "<Error/>");
  EXPECT_THAT(bucket.last().headers["authorization"],
              AllOf(HasSubstr("=mine/"), HasSubstr("/eu-west-1/s3/")));
}

TEST_F(RestCatalogTest, TheLongestPrefixGivesTheCredentials) {
  const LoadedTable table =
      first_load("", fmt::format(R"(, "config": {}, "storage-credentials": [
                           {{"prefix": "s3://b/t/data", "config": {}}},
                           {{"prefix": "s3a://b/t", "config": {}}}])",
                                 grant("other", R"(, "s3.session-token": "x")"), grant("data"),
                                 grant("table")));
  EXPECT_EQ(server.last().headers["x-iceberg-access-delegation"], "vended-credentials");
  for (const auto& [key, file] : std::map<std::string, std::string>{
           {"data", "b/t/data/f"}, {"table", "b/t/f"}, {"other", "b/u"}}) {
    server.expect("DELETE /" + file, 204);
    table.files->remove("s3://" + file);
    EXPECT_THAT(last_login(), HasSubstr("=" + key + "/"));
    EXPECT_EQ(server.last().headers.contains("x-amz-security-token"), key == "other");
  }
}

TEST_F(RestCatalogTest, VendedCredentialsAreRenewedWhenOldAndWhenRefused) {
  const std::string config = R"(, "config": )";
  const LoadedTable table =
      first_load("", config + grant("old", R"(, "s3.session-token-expires-at-ms": "1000")"));
  expect_load(config + grant("revoked"));
  server.expect("GET /b/k", 403);
  expect_load(config + grant("new"));
  server.expect("GET /b/k", 206, "12");
  EXPECT_EQ(table.files->read("s3://b/k", 1, 2), "12");
  EXPECT_EQ(server.last().headers["range"], "bytes=1-2");
  EXPECT_THAT(last_login(), HasSubstr("=new/"));
}

TEST_F(RestCatalogTest, WithoutCredentialsNoBucketIsAsked) {
  const LoadedTable table = first_load();
  const auto read = [&] { return table.files->read("s3://b/k"); };
  EXPECT_THAT(refusal<Error>(read), HasSubstr("there are no keys"));
  expect_load(R"(, "config": {"s3.remote-signing-enabled": "true"})");
  std::ignore = catalog->load(name);
  EXPECT_THAT(refusal<Error>(read), HasSubstr("remote signing"));
}

TEST(VendedStores, AnEncryptedCatalogCannotChoosePlainHttp) {
  const auto find = [](const std::string& uri) {
    const RestSettings settings = RestSettings::of(parse_url(uri, "the URI"));
    VendedStores stores{settings, {}, {}, {}};
    stores.learn(json_object(R"({"s3.endpoint": "http://127.0.0.1:1"})"),
                 json_object(R"({"config": {"s3.access-key-id": "a",
                                            "s3.secret-access-key": "b"}})"));
    return stores.find(FileUri::parse("s3://b/k")) != nullptr;
  };
  EXPECT_THAT(refusal<Error>([&] { return find("iceberg+https://h"); }),
              HasSubstr("without encryption"));
  EXPECT_TRUE(find("iceberg+https://h?AWS_ENDPOINT=http://127.0.0.1:1"));
}

}  // namespace
}  // namespace tailrace::lake
