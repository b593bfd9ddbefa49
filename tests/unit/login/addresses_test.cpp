// Where logins would be asked for. Nothing here opens a socket.

#include <gmock/gmock.h>

#include "login/aws/metadata.h"
#include "login/aws/sts.h"
#include "login/azure.h"
#include "no_cloud.h"
#include "refusal.h"

namespace tailrace {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

struct LoginAddresses : testing::Test {
  ~LoginAddresses() override { leave_clouds(); }

  static void set(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }
};

TEST_F(LoginAddresses, OfInstanceMetadata) {
  EXPECT_EQ(instance_metadata_url(), std::nullopt);
  set("AWS_EC2_METADATA_DISABLED", "yes");
  EXPECT_THAT(refusal(instance_metadata_url), HasSubstr("neither true nor false"));
  set("AWS_EC2_METADATA_DISABLED", "False");
  set("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6");
  EXPECT_EQ(instance_metadata_url(), closed_url());
  for (const char* malformed :
       {"127.0.0.1:80", "ftp://h", "http://", "http://u:p@h", "http://h:x"}) {
    set("AWS_EC2_METADATA_SERVICE_ENDPOINT", malformed);
    EXPECT_THAT(refusal(instance_metadata_url), HasSubstr("AWS_EC2_METADATA_SERVICE_ENDPOINT"));
  }
  set("AWS_EC2_METADATA_SERVICE_ENDPOINT", "");
  EXPECT_EQ(instance_metadata_url(), "http://[fd00:ec2::254]");
  set("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "");
  EXPECT_EQ(instance_metadata_url(), "http://169.254.169.254");
}

TEST_F(LoginAddresses, OfAContainersService) {
  EXPECT_EQ(container_credentials_url(), std::nullopt);
  const auto full = [](const std::string& url) {
    set("AWS_CONTAINER_CREDENTIALS_FULL_URI", url);
    return container_credentials_url();
  };
  for (const char* url :
       {"http://169.254.170.23/v1/credentials", "http://[fd00:ec2::23]/v1/",
        "http://localhost:8/a?b=c", "http://127.1.2.3/", "https://any.example/"}) {
    EXPECT_EQ(full(url), url);
  }
  expect_refusals(full, {{"http://10.0.0.1/hunter", "without encryption"},
                         {"http://localhost.example/", "without encryption"},
                         {"http://169.254.170.2:hunter@host.example/", "not valid"}});
  set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/x");
  EXPECT_EQ(container_credentials_url(), "http://169.254.170.2/v2/credentials/x");
  set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "@host.example/");
  EXPECT_THAT(refusal(container_credentials_url), HasSubstr("not a path"));
}

TEST_F(LoginAddresses, OfSts) {
  EXPECT_EQ(Sts::near("eu-west-1").url, closed_url());
  EXPECT_EQ(Sts::near("", "http://minio:9000").url, "http://minio:9000");
  set("AWS_ENDPOINT_URL", "");
  EXPECT_EQ(Sts::near("").url, "https://sts.us-east-1.amazonaws.com");
  EXPECT_EQ(Sts::near("eusc-de-east-1").url, "https://sts.eusc-de-east-1.amazonaws.eu");
  set("AWS_REGION", "eu-north-1");
  EXPECT_EQ(Sts::near("eu-west-1").url, "https://sts.eu-north-1.amazonaws.com");
  EXPECT_EQ(Sts::near("cn-north-1").url, "https://sts.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(Sts::near("us-gov-west-1").region, "us-gov-west-1");
  set("AWS_ENDPOINT_URL_STS", "https://sts.example/");
  EXPECT_EQ(Sts::near("", "http://minio:9000").url, "https://sts.example");
  set("AWS_ENDPOINT_URL_STS", "sts.example");
  EXPECT_THAT(refusal([] { return Sts::near(""); }), HasSubstr("AWS_ENDPOINT_URL_STS"));
  set("AWS_REGION", "host.example/");
  EXPECT_THAT(refusal([] { return Sts::near(""); }), HasSubstr("AWS_REGION"));
}

TEST_F(LoginAddresses, OfAManagedIdentity) {
  const auto url = [] { return managed_identity_request("r").http.url; };
  EXPECT_THAT(url(), StartsWith(closed_url() + "/metadata/"));
  set("AZURE_POD_IDENTITY_AUTHORITY_HOST", "no url");
  EXPECT_THAT(refusal(url), HasSubstr("AZURE_POD_IDENTITY_AUTHORITY_HOST"));
  set("AZURE_POD_IDENTITY_AUTHORITY_HOST", "");
  EXPECT_EQ(
      url(),
      "http://169.254.169.254/metadata/identity/oauth2/token?api-version=2018-02-01&resource=r");
  set("IDENTITY_ENDPOINT", "http://localhost:42356/msi/token");
  set("IDENTITY_HEADER", "h");
  EXPECT_EQ(url(), "http://localhost:42356/msi/token?api-version=2019-08-01&resource=r");
}

TEST(Roles, AreAListWithExternalIds) {
  const auto parse = [](const std::string& list) { return parse_roles(list, "ASSUME_ROLE"); };
  const std::vector<AwsRole> roles = parse("arn:a;external_id=x=1, arn:b");
  ASSERT_EQ(roles.size(), 2U);
  EXPECT_EQ(roles[0].arn + " " + roles[0].external_id + " " + roles[1].arn, "arn:a x=1 arn:b");
  expect_refusals(parse, {{"", "a role's ARN"},
                          {"hunter", "a role's ARN"},
                          {"arn:a,", "a role's ARN"},
                          {"arn:a;hunter", "other than external_id"},
                          {"arn:a;external_id=hunter&", "external id"}});
}

}  // namespace
}  // namespace tailrace
