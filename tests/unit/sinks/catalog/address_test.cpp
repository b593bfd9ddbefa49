#include <gmock/gmock.h>

#include "base/net/uri_parameters.h"
#include "lake/catalog/catalog.h"
#include "refusal.h"

namespace tailrace::lake {
namespace {

using testing::HasSubstr;
using testing::Not;

CatalogAddress address_of(const std::string& uri) { return CatalogAddress::parse({uri, "extern"}); }

const std::string aws_keys = "AWS_ACCESS_KEY_ID=hunter1&AWS_SECRET_ACCESS_KEY=hunter2";

TEST(CatalogUris, HideTheirSecrets) {
  for (const std::string& uri :
       {"iceberg+s3://b/p?AWS_SESSION_TOKEN=hunter3&" + aws_keys,
        "iceberg+https://h/api?sigv4_service=glue&AWS_SESSION_TOKEN=hunter3&" + aws_keys,
        std::string{"iceberg+https://h?token=hunter"},
        std::string{"iceberg+http://h?client_id=me&client_secret=hunter"}}) {
    const SinkAddress sink = address_of(uri).sink;
    EXPECT_THAT(sink.redacted, HasSubstr("=redacted"));
    EXPECT_THAT(sink.redacted + sink.identity, Not(HasSubstr("hunter")));
  }
}

TEST(CatalogUris, HaveOneIdentityForEachPlace) {
  const auto identity = [](const std::string& uri) { return address_of(uri).sink.identity; };
  EXPECT_EQ(identity("iceberg+file://localhost/a/./b%20c/"), "iceberg+file:///a/b c");
  EXPECT_EQ(identity("iceberg+s3://b/p/?AUTH=implicit"), identity("iceberg+s3://b/p?" + aws_keys));
  EXPECT_EQ(identity("iceberg+https://Host:443/api/?warehouse=w&token=t"),
            identity("iceberg+https://host/api?warehouse=w"));
  EXPECT_NE(identity("iceberg+https://h?warehouse=v"), identity("iceberg+https://h?warehouse=w"));
  EXPECT_NE(identity("iceberg+https://h?prefix=v"), identity("iceberg+https://h?prefix=w"));
  EXPECT_NE(identity("iceberg+https://h/a"), identity("iceberg+https://h/b"));
}

TEST(CatalogUris, OnlyS3TablesKeepsItself) {
  const std::string rest = ".eu-west-1.amazonaws.com/iceberg?AUTH=implicit";
  EXPECT_TRUE(address_of("iceberg+https://s3tables" + rest).keeps_itself);
  EXPECT_FALSE(address_of("iceberg+https://glue" + rest).keeps_itself);
}

TEST(CatalogUris, NameAllThatGetsTheMachinesCredentials) {
  const auto signed_for = [](const std::string& uri) {
    return address_of(uri).sink.implicit_auth_endpoint.value_or("none");
  };
  const std::string glue = "glue.eu-west-1.amazonaws.com";
  const std::string signs = "?AUTH=implicit&sigv4_service=glue";
  EXPECT_EQ(signed_for("iceberg+https://" + glue + signs), "none");
  EXPECT_EQ(signed_for("iceberg+http://" + glue + signs), "http://" + glue);
  EXPECT_EQ(signed_for("iceberg+https://" + glue + ".example" + signs),
            "https://" + glue + ".example");
  EXPECT_EQ(signed_for("iceberg+https://h?AUTH=implicit&token=t"), "none");
  // The endpoint itself is the STS.
  EXPECT_EQ(
      signed_for(
          "iceberg+s3://b?AUTH=implicit&AWS_ENDPOINT=s&AWS_USE_PATH_STYLE=false&ASSUME_ROLE=arn:r"),
      "https://b.s, https://s");
  EXPECT_EQ(signed_for("iceberg+https://h?AWS_ENDPOINT=s&sigv4_service=s3&" + aws_keys), "none");
  EXPECT_EQ(signed_for("iceberg+https://h?AUTH=implicit&AWS_ENDPOINT=s&AWS_USE_PATH_STYLE=false"),
            "https://*.s");
  EXPECT_EQ(signed_for("iceberg+s3://b?AUTH=implicit&AWS_ENDPOINT=s"), "https://s");

  const std::string both = signed_for("iceberg+https://h/api" + signs + "&AWS_ENDPOINT=s");
  EXPECT_FALSE(is_listed_endpoint(parse_endpoint_list("s"), both));
  EXPECT_FALSE(is_listed_endpoint(parse_endpoint_list("h/api"), both));
  EXPECT_TRUE(is_listed_endpoint(parse_endpoint_list("h/api, s"), both));
}

TEST(CatalogUris, AreRefusedWithTheCause) {
  expect_refusals(
      address_of,
      {{"iceberg+file://lake", "three slashes"},
       {"iceberg+file:///lake?file_size=1MB", "no query parameters"},
       {"iceberg+file:///a%23b", "would not find the files"},
       {"iceberg+s3://b/100%25?" + aws_keys, "would not find the files"},
       {"iceberg+s3://b/p", "no credentials"},
       {"iceberg+s3://b/p?file_size=1MB&" + aws_keys, "unknown S3 query parameters: file_size"},
       {"iceberg+https:///api", "names no catalog"},
       {"iceberg+https://me:hunter@h", "cannot have a user"},
       {"iceberg+https://h/api&token=hunter", "parameters in its path"},
       {"iceberg+https://h?warehouse=w?token=hunter", "warehouse has another parameter inside"},
       {"iceberg+https://h?tokn=hunter", "did you mean token?"},
       {"iceberg+https://h?token=Bearer%20hunter", "without the word Bearer"},
       {"iceberg+https://h?token=hunter%0D%0Ax:y", "control character"},
       {"iceberg+https://h?client_secret=hunter", "both client_id and client_secret"},
       {"iceberg+https://h?client_id=a&client_secret=b&token_url=https://a:hunter@h", "token_url"},
       {"iceberg+https://h?client_id=a&client_secret=b&token=hunter", "more than one way"},
       {"iceberg+https://h?sigv4_region=eu-west-1&" + aws_keys, "sigv4_service"},
       {"iceberg+https://glue.eu-west-1.amazonaws.com/iceberg", "no credentials to sign"},
       {"iceberg+https://h?AWS_SECRET_ACCESS_KEY=hunter", "has no AWS_ACCESS_KEY_ID"},
       {"iceberg+https://h?location=lake", "location in the sink URI"}});
}

}  // namespace
}  // namespace tailrace::lake
