#include <gmock/gmock.h>

#include <filesystem>

#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "connectors/storage/s3/s3_settings.h"
#include "connectors/storage/storage_settings.h"
#include "feed/sink_type.h"

namespace tailrace {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string uri_keys = "AWS_ACCESS_KEY_ID=Hush1&AWS_SECRET_ACCESS_KEY=Hush2";

std::string identity(const std::string& uri) { return parse_sink_address(uri).identity; }

S3Settings s3(const std::string& uri) {
  Url url = parse_url(uri, "the sink URI");
  return take_s3_settings(url);
}

TEST(SinkAddress, RedactsEverySecret) {
  EXPECT_EQ(
      parse_sink_address("experimental-s3://b/my dogs?" + uri_keys +
                         "&AWS_SESSION_TOKEN=Hush3&AWS_ENDPOINT=http://minio:9000")
          .redacted,
      "experimental-s3://b/my%20dogs?AWS_ACCESS_KEY_ID=redacted&AWS_ENDPOINT=http://minio:9000"
      "&AWS_SECRET_ACCESS_KEY=redacted&AWS_SESSION_TOKEN=redacted");
}

TEST(SinkAddress, AWebhooksPathIsNotShownButTellsFeedsApart) {
  const SinkAddress address = parse_sink_address("webhook-https://h/Hush1/https://x?t=Hush2");
  EXPECT_EQ(address.redacted, "webhook-https://h/redacted?t=redacted");
  EXPECT_THAT(address.identity, Not(HasSubstr("Hush")));
  EXPECT_EQ(identity("webhook-https://H:443/%61?t=1"), identity("webhook-https://h/a"));
  EXPECT_NE(identity("webhook-https://h/a"), identity("webhook-https://h/b"));
}

// `parameters` follow AUTH=implicit. Nothing is opened.
bool may_sign(const std::string& parameters, std::string_view listed = "https://unused.example",
              const std::string& bucket = "b") {
  const auto endpoint = parse_sink_address("s3://" + bucket + "/p?AUTH=implicit&" + parameters)
                            .implicit_auth_endpoint;
  return !endpoint || is_listed_endpoint(parse_endpoint_list(listed), *endpoint);
}

TEST(ImplicitAuth, SignsForAmazonsS3) {
  for (const std::string region :
       {"", "eu-west-1", "us-gov-east-1", "cn-north-1", "eusc-de-east-1"}) {
    EXPECT_TRUE(may_sign("AWS_REGION=" + region)) << region;
  }
  for (const std::string endpoint :
       {"s3.amazonaws.com", "https://S3.EU-WEST-1.amazonaws.com:443/", "s3-us-west-2.amazonaws.com",
        "s3-fips.dualstack.us-east-1.amazonaws.com", "s3-accelerate.amazonaws.com",
        "bucket.vpce-1a2b-5e6f.s3.us-east-1.vpce.amazonaws.com"}) {
    EXPECT_TRUE(may_sign("AWS_ENDPOINT=" + endpoint)) << endpoint;
  }
}

TEST(ImplicitAuth, RefusesWhatOnlyLooksLikeAmazonsS3) {
  for (const std::string endpoint :
       {"http://s3.amazonaws.com", "s3.amazonaws.com:8443", "s3.amazonaws.com.example",
        "s3.amazonaws.com/x", "other.example/s3.amazonaws.com", "s3xamazonaws.com",
        "s3.us-east-1.notamazonaws.com", "s3-1.us-east-1.elb.amazonaws.com",
        "s3.execute-api.us-east-1.amazonaws.com", "ec2-1-2-3-4.compute-1.amazonaws.com",
        "vpce-1.vpce-svc-2.us-east-1.vpce.amazonaws.com", "127.0.0.1"}) {
    EXPECT_FALSE(may_sign("AWS_ENDPOINT=" + endpoint)) << endpoint;
  }
  for (const std::string region : {"compute-1", "elb", "cn-x", "us_east_1"}) {
    EXPECT_FALSE(may_sign("AWS_REGION=" + region)) << region;
  }
}

TEST(ImplicitAuth, NoRegionOrBucketCanEndTheHost) {
  for (const std::string part :
       {"x.example%2F", "x.example%23", "x.example%3F", "x%40y", "x%3A1"}) {
    EXPECT_THROW(may_sign("AWS_REGION=" + part), UsageError) << part;
    EXPECT_THROW(may_sign("AWS_USE_PATH_STYLE=false", "h", part), UsageError) << part;
  }
}

TEST(ImplicitAuth, SignsForExactlyTheListedEndpoints) {
  constexpr std::string_view listed = "http://Minio:9000/, store.example, https://*.wide.example";
  EXPECT_TRUE(may_sign("AWS_ENDPOINT=http://minio:9000", listed));
  EXPECT_TRUE(may_sign("AWS_ENDPOINT=https://store.example:443", listed));
  for (const std::string endpoint : {"http://minio:9001", "http://store.example", "a.store.example",
                                     "store.example/other", "store.example.other"}) {
    EXPECT_FALSE(may_sign("AWS_ENDPOINT=" + endpoint, listed)) << endpoint;
  }
  const std::string bucket_in_host = "AWS_USE_PATH_STYLE=false&AWS_ENDPOINT=";
  EXPECT_FALSE(may_sign(bucket_in_host + "store.example", listed));
  EXPECT_TRUE(may_sign(bucket_in_host + "wide.example", listed));
  EXPECT_FALSE(may_sign(bucket_in_host + "wide.example", listed, "a.b"));
  EXPECT_FALSE(parse_sink_address("s3://b?AWS_ENDPOINT=h&" + uri_keys).implicit_auth_endpoint);
}

TEST(SinkAddress, OneFolderHasOneIdentity) {
  for (const char* uri : {"file:///a/b", "FILE:///a//b/", "file://localhost/a/./c/../%62",
                          "file:///a/b?file_size=1MB&partition_format=flat"}) {
    EXPECT_EQ(identity(uri), "file:///a/b") << uri;
  }
  EXPECT_EQ(parse_sink_address("nodelocal://1//b", "/a").identity, "file:///a/b");
  EXPECT_EQ(identity("nodelocal://self/b"),
            "file://" + std::filesystem::current_path().string() + "/extern/b");
}

TEST(SinkAddress, OnePrefixHasOneIdentity) {
  const std::string local = identity("s3://b/p?AUTH=implicit&AWS_ENDPOINT=http://localhost");
  EXPECT_EQ(local, identity("experimental-s3://b/p/?" + uri_keys +
                            "&AWS_ENDPOINT=HTTP://127.0.0.1:80/&AWS_REGION=x&file_size=1"));
  EXPECT_NE(local, identity("s3://b/p?AUTH=implicit&AWS_ENDPOINT=http://localhost:9000"));
  EXPECT_NE(local, identity("s3://b/q?AUTH=implicit&AWS_ENDPOINT=http://localhost"));
  EXPECT_NE(local, identity("s3://c/p?AUTH=implicit&AWS_ENDPOINT=http://localhost"));
  EXPECT_EQ(identity("s3://b/p?" + uri_keys), "s3://b/p/");
  EXPECT_EQ(identity("s3://b/p?AUTH=implicit&AWS_ENDPOINT=s3.eu-west-1.amazonaws.com"),
            "s3://b/p/");
}

TEST(SinkAddress, FindsTheBucket) {
  const auto url_of = [](const std::string& rest) {
    return s3(rest + "&AUTH=implicit").bucket_url;
  };
  EXPECT_EQ(url_of("s3://b?"), "https://b.s3.us-east-1.amazonaws.com");
  EXPECT_EQ(url_of("s3://b.c?AWS_REGION=eu-west-1"), "https://s3.eu-west-1.amazonaws.com/b.c");
  EXPECT_EQ(url_of("s3://b?AWS_USE_PATH_STYLE=true&AWS_REGION=cn-north-1"),
            "https://s3.cn-north-1.amazonaws.com.cn/b");
  EXPECT_EQ(url_of("s3://b?AWS_REGION=eusc-de-east-1"), "https://b.s3.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(url_of("s3://b?AWS_ENDPOINT=http://[::1]:9000/"), "http://[::1]:9000/b");
  EXPECT_EQ(url_of("s3://b?AWS_ENDPOINT=store:443&AWS_USE_PATH_STYLE=false"), "https://b.store");
}

TEST(SinkAddress, KmsNeedsNoKey) {
  for (const std::string mode : {"aws:kms", "aws:kms:dsse"}) {
    const std::string uri = "s3://b?AUTH=implicit&AWS_SERVER_ENC_MODE=" + mode;
    EXPECT_EQ(s3(uri).object_headers, (HttpHeaders{{"x-amz-server-side-encryption", mode}}));
    EXPECT_EQ(s3(uri + "&AWS_SERVER_KMS_ID=k").object_headers.size(), 2);
  }
}

TEST(SinkAddress, OneContainersPrefixHasOneIdentityAndShowsNoSecret) {
  const std::string account = "box/p?AZURE_ACCOUNT_NAME=shop";
  const SinkAddress keyed = parse_sink_address("azure://" + account + "&AZURE_ACCOUNT_KEY=Hush");
  const SinkAddress client =
      parse_sink_address("azure-storage://" + account +
                         "&AZURE_TENANT_ID=t&AZURE_CLIENT_ID=c&AZURE_CLIENT_SECRET=Hush");
  EXPECT_EQ(keyed.identity, "azure-blob://box/p/ at shop.blob.core.windows.net");
  EXPECT_EQ(client.identity, keyed.identity);
  EXPECT_THAT(keyed.redacted + client.redacted, Not(HasSubstr("Hush")));
  EXPECT_EQ(identity("azure://" + account + "&AUTH=implicit&AZURE_ENVIRONMENT=AzureChinaCloud"),
            "azure-blob://box/p/ at shop.blob.core.chinacloudapi.cn");
}

TEST(ImplicitAuth, SendsATokenUnaskedOnlyToTheAccountsOwnHost) {
  const auto endpoint = [](const std::string& parameters) {
    return parse_sink_address("azure://box?AZURE_ACCOUNT_NAME=shop&" + parameters)
        .implicit_auth_endpoint;
  };
  EXPECT_FALSE(endpoint("AUTH=implicit&AZURE_ENVIRONMENT=AZUREUSGOVERNMENTCLOUD"));
  EXPECT_FALSE(endpoint("AZURE_ACCOUNT_KEY=a2V5&AZURE_ENDPOINT=blobs.example"));
  EXPECT_EQ(endpoint("AUTH=implicit&AZURE_ENDPOINT=shop.blob.core.windows.net.example"),
            "https://shop.blob.core.windows.net.example");
}

TEST(SinkAddress, ASpaceInTheSecretIsAPlus) {
  EXPECT_EQ(s3("s3://b?AWS_ACCESS_KEY_ID=a&AWS_SECRET_ACCESS_KEY=b c+d%2Be").login.keys->secret,
            "b+c+d+e");
}

TEST(SinkAddress, FileSizeTakesUnits) {
  const std::map<std::string, std::uint64_t> sizes{{"1", 1},
                                                   {"32MB", 32'000'000},
                                                   {"1.5%20kib", 1536},
                                                   {"16MiB", 16 << 20},
                                                   {"2G", 2'000'000'000}};
  for (const auto& [text, bytes] : sizes) {
    Url url = parse_url("file:///a?file_size=" + text, "the sink URI");
    EXPECT_EQ(take_storage_settings(url).file_bytes, bytes) << text;
  }
}

TEST(SinkAddress, NamesWhatIsWrongAndNoSecret) {
  const std::string good = "s3://b/p?" + uri_keys;
  const std::string azure = "azure://box/p?AZURE_ACCOUNT_NAME=shop";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"/var/feed", "file:///folder"},
      {"gs://b/p", "no sink for gs://"},
      {"gs://b/p?CREDENTIALS=Hush", "docs/sinks.md"},
      {"file://var/feed", "three slashes"},
      {"file://", "three slashes"},
      {"file:///a?AUTH=implicit", "unknown file sink query parameters: AUTH"},
      {"file:///a?file_size=0", "file_size"},
      {"file:///a?file_size=-1", "file_size"},
      {"file:///a?file_size=33GiB", "file_size"},
      {"file:///a?file_size=1,5MB", "file_size"},
      {"file:///a?partition_format=weekly", "daily, hourly or flat"},
      {"nodelocal://2/a", "node 1"},
      {"nodelocal://1/a/%2E%2E/../b", "cannot hold `..`"},
      {"s3://b/p", "no credentials"},
      {"s3://b/p?AWS_ACCESS_KEY_ID=Hush", "no AWS_SECRET_ACCESS_KEY"},
      {"s3://b/p?AWS_SECRET_ACCESS_KEY=Hush", "no AWS_ACCESS_KEY_ID"},
      {"s3:///p?" + uri_keys, "the bucket"},
      {"s3://minio:9000/b?" + uri_keys, "AWS_ENDPOINT"},
      {"s3://Hush:Hush@b/p", "the bucket"},
      {"s3://b/p//q?" + uri_keys, "the prefix"},
      {"s3://b/p/../q?" + uri_keys, "the prefix"},
      {"s3://b/p%0A?" + uri_keys, "control characters"},
      {"s3://b/" + std::string(751, 'x') + "?" + uri_keys, "750 bytes"},
      {good + "&AUTH=implicit", "both AUTH=implicit and keys"},
      {good + "&AUTH=Hush", "specified or implicit"},
      {good + "&ASSUME_ROLE=feeds", "a role's ARN"},
      {good + "&topic_prefix=x", "unknown S3 query parameters: topic_prefix"},
      {good + "&AWS_REGOIN=x", "did you mean AWS_REGION?"},
      {good + "&Hush3=", "part of a secret"},
      {good + "&AWS_SESSION_TOKEN=Hush%0D%0Ax:y", "control character"},
      {good + "&AWS_REGION=x?AWS_SESSION_TOKEN=Hush", "another inside it"},
      {good + "&AWS_ENDPOINT=ftp://h", "AWS_ENDPOINT"},
      {good + "&AWS_ENDPOINT=http://u:Hush@h", "AWS_ENDPOINT"},
      {good + "&AWS_ENDPOINT=http://h?AWS_SESSION_TOKEN=Hush", "another inside it"},
      {good + "&AWS_USE_PATH_STYLE=maybe", "true or false"},
      {good + "&AWS_SERVER_ENC_MODE=rot13", "aws:kms:dsse"},
      {good + "&AWS_SERVER_KMS_ID=k", "needs AWS_SERVER_ENC_MODE"},
      {good + "&AWS_SKIP_CHECKSUM=maybe", "AWS_SKIP_CHECKSUM"},
      {"s3://b--use1-az4--x-s3/p?" + uri_keys, "directory bucket"},
      {"azure://box/p", "AZURE_ACCOUNT_NAME"},
      {azure, "no credentials"},
      {"azure://Box/p?AZURE_ACCOUNT_NAME=shop", "the container"},
      {"azure://shop.blob.core.windows.net/box", "the account goes in"},
      {"azure://box/a%5Cb?AZURE_ACCOUNT_NAME=shop", "backslashes"},
      {"azure://box?AZURE_ACCOUNT_NAME=x.example%2F", "AZURE_ACCOUNT_NAME"},
      {"azure://box?AZURE_ACCOUNT_NAME=shop;AccountKey=Hush", "sink URI"},
      {azure + "&AZURE_ACCOUNT_KEY=Hush!", "base64"},
      {azure + "&AZURE_ACCOUNT_KEY=Hush&AUTH=implicit", "more than one login"},
      {azure + "&AZURE_CLIENT_SECRET=Hush", "need each other"},
      {azure + "&AZURE_CLIENT_SECRET=Hush&AZURE_CLIENT_ID=c&AZURE_TENANT_ID=a/b", "TENANT_ID"},
      {azure + "&AUTH=implicit&AZURE_ENDPOINT=http://blobs.example", "plain HTTP"},
      {azure + "&AUTH=implicit&AZURE_ENDPOINT=ftp://h", "AZURE_ENDPOINT"},
      {azure + "&AUTH=implicit&AZURE_ENVIRONMENT=AZUREGERMANCLOUD", "has closed"},
      {azure + "&AWS_REGION=x", "unknown Azure query parameters"},
      {"iceberg+" + azure, "Iceberg tables in Azure"},
      {good + "&S3_STORAGE_CLASS=a%0Ab", "S3_STORAGE_CLASS"},
  };
  for (const auto& [uri, expected] : cases) {
    try {
      ADD_FAILURE() << "accepted " << parse_sink_address(uri).redacted;
    } catch (const UsageError& error) {
      EXPECT_THAT(describe(error), HasSubstr(expected)) << uri;
      EXPECT_THAT(describe(error), Not(HasSubstr("Hush")));
    }
  }
}

}  // namespace
}  // namespace tailrace
