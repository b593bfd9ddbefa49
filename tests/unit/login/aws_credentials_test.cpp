#include <gmock/gmock.h>

#include <cstdlib>

#include "base/error.h"
#include "login/aws/chain.h"
#include "login/aws/login.h"
#include "login/aws/sigv4.h"
#include "no_cloud.h"
#include "scratch_folder.h"

namespace tailrace {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

// The signatures are those of botocore 1.43's S3SigV4Auth for the same requests.
TEST(SigV4, SignsAsBotocoreDoes) {
  const WallTime now = *parse_time("2023-11-27T16:24:56Z");
  HttpRequest part{
      .method = "PUT",
      .url = "http://minio:9000/b/a%20b%2B%3D%25/%E7%8A%AC?partNumber=1&uploadId=x%2Fy",
      .body = "line\n"};
  sign_request(part, {"id", "se+cr/et"}, {"s3", "us-east-1"}, now);
  EXPECT_EQ(part.headers["authorization"],
            "AWS4-HMAC-SHA256 Credential=id/20231127/us-east-1/s3/aws4_request, "
            "SignedHeaders=host;x-amz-content-sha256;x-amz-date, "
            "Signature=c9911971a234275891a07b486abae5605f2e8f24a54a12a0f34aa41c27b63b4c");

  HttpRequest create{.method = "POST",
                     .url = "https://b.example.com/k?uploads=",
                     .headers = {{"x-amz-server-side-encryption", "aws:kms"},
                                 {"x-amz-server-side-encryption-aws-kms-key-id", "key"}}};
  sign_request(create, {"id", "se+cr/et", "token"}, {"s3", "eu-west-1"}, now);
  EXPECT_THAT(create.headers["authorization"],
              EndsWith("fb4155f310c9b27ca4f00146f96d92ca4d9175acb2f31d90d1beaa10f4635d7b"));
}

// These are of botocore 1.45's SigV4Auth.
TEST(SigV4, EncodesThePathTwiceForOtherServices) {
  const auto signature = [](const char* method, const std::string& target, Bytes body = "") {
    HttpRequest request{.method = method,
                        .url = "https://s3tables.eu-west-1.amazonaws.com/iceberg/v1/" + target,
                        .body = body};
    sign_request(request, {"id", "se+cr/et", "token"}, {"s3tables", "eu-west-1"},
                 *parse_time("2023-11-27T16:24:56Z"));
    return request.headers["authorization"];
  };
  const std::string arn = "arn%3Aaws%3As3tables%3Aeu-west-1%3A123%3Abucket%2Fb";
  EXPECT_THAT(signature("POST", arn + "/namespaces/a%20b/tables/%E7%8A%AC", "{}"),
              EndsWith("0d23b28e030f734598b1163bb7b1b34c00ad217284bfd1585e813022671457f7"));
  EXPECT_THAT(signature("GET", "config?warehouse=" + arn),
              EndsWith("7f77af96130fc1bc4e27578a61a159a30e34a0ba6c798b268687ac230fc1c5b1"));
  EXPECT_THAT(signature("GET", "catalogs/123:s3tablescatalog/b/namespaces"),
              EndsWith("f41717747edf7563c80c077a496490dff0595a7641b6f1e921549fab8e5ec425"));
}

class ImplicitCredentials : public testing::Test {
 protected:
  ImplicitCredentials() { ::setenv("HOME", home.path.c_str(), 1); }
  ~ImplicitCredentials() override { leave_clouds(); }

  static std::string found() {
    const Credentials credentials = find_implicit_credentials("", {});
    return credentials.key_id + "|" + credentials.secret + "|" + credentials.session_token;
  }

  static std::string refusal() {
    try {
      return "found " + found();
    } catch (const Error& error) {
      EXPECT_THAT(describe(error), Not(HasSubstr("Hush")));
      return describe(error);
    }
  }

  void set_process(const std::string& command) const {
    home.write(".aws/config", "[default]\ncredential_process = " + command);
  }

  // Each run of it gives a key id one letter longer.
  void set_counting_process(const std::string& more_fields) const {
    set_process(R"(printf x >> ~/runs; printf '{"Version": 1, "AccessKeyId": "%s", )"
                R"("SecretAccessKey": "s")" +
                more_fields + R"(}' `cat ~/runs`)");
  }

  ScratchFolder home;
};

TEST_F(ImplicitCredentials, ComeFromTheFirstPlaceThatHasThem) {
  EXPECT_THAT(refusal(), HasSubstr("no AWS credentials in the environment, in profile default of"));
  const std::string config = "[default]\naws_access_key_id=config\naws_secret_access_key=s\n";
  home.write(".aws/config", config);
  EXPECT_EQ(found(), "config|s|");
  home.write(".aws/config", config + R"(credential_process = echo '{"Version": 1, "AccessKeyId": )"
                                     R"("process", "SecretAccessKey": "s", "SessionToken": "t"}')");
  EXPECT_EQ(found(), "process|s|t");
  home.write(".aws/credentials", "[default]\naws_access_key_id=file\naws_secret_access_key=s");
  EXPECT_EQ(found(), "file|s|");
  ::setenv("AWS_ACCESS_KEY_ID", "variable", 1);
  EXPECT_THAT(refusal(), HasSubstr("the environment has no AWS_SECRET_ACCESS_KEY"));
  ::setenv("AWS_SECRET_ACCESS_KEY", "s\r", 1);
  EXPECT_EQ(found(), "variable|s|");
}

TEST_F(ImplicitCredentials, VariablesChooseTheProfileAndTheFiles) {
  const std::string others = "[default]\naws_access_key_id=no\naws_secret_access_key=no\n";
  home.write("config", others + "[profile my feed]\naws_access_key_id=a\naws_secret_access_key=b");
  home.write("keys", "[my feed]\naws_access_key_id=c\naws_secret_access_key=d\n" + others);
  ::setenv("AWS_PROFILE", "my feed", 1);
  ::setenv("AWS_CONFIG_FILE", "~/config", 1);
  EXPECT_EQ(found(), "a|b|");
  ::setenv("AWS_SHARED_CREDENTIALS_FILE", (home.path / "keys").c_str(), 1);
  EXPECT_EQ(found(), "c|d|");
}

TEST_F(ImplicitCredentials, FilesMayBeAsPeopleSaveThem) {
  for (const char* text : {
           "\xef\xbb\xbf[default]\r\naws_access_key_id = a\r\naws_secret_access_key = b#=\r\n",
           "[default]\raws_access_key_id = a\raws_secret_access_key = b#=",
           "# mine\n\n [ default ] ; main\n\tAWS_Access_Key_Id: a  # "
           "old\n;x\naws_secret_access_key=b#=",
           "[default]\naws_access_key_id = \"a\"\naws_secret_access_key = 'b#=' ; "
           "new\n[x]\nnonsense",
       }) {
    home.write(".aws/credentials", text);
    EXPECT_EQ(found(), "a|b#=|") << text;
  }
}

TEST_F(ImplicitCredentials, BadFilesAreNamedAndNotQuoted) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[default]\naws_access_key_id = a\nHush\n", "line 3 of"},
      {"[default\n", "line 1 of"},
      {std::string{"\xff\xfe[\0d\0", 6}, "UTF-16"},
      {"[default]\naws_secret_access_key = Hush\n", "has no AWS_ACCESS_KEY_ID"},
      {"[default]\nrole_arn = r\naws_access_key_id = a\naws_secret_access_key = Hush", "role_arn"},
      {"[default]\nsso_session = s\n", "sso_session, which needs a person"},
      {"[default]\nrole_arn = arn:r\nmfa_serial = 1\n", "mfa_serial, which needs a person"},
  };
  for (const auto& [text, expected] : cases) {
    home.write(".aws/credentials", text);
    EXPECT_THAT(refusal(), HasSubstr(expected));
  }
}

TEST_F(ImplicitCredentials, ABadProcessIsNamedAndNotQuoted) {
  const std::string keys = R"("AccessKeyId": "Hush", "SecretAccessKey": "Hush")";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"echo Hush; exit 3", "failed with status 3"},
      {"echo Hush", "did not print a JSON object"},
      {"yes Hush", "printed over 64 KiB"},
      {"echo '{" + keys + "}'", "Version 1"},
      {R"(echo '{"Version": 1, "AccessKeyId": "Hush"}')", "left a key out"},
      {R"(echo '{"Version": 1, "AccessKeyId": 5}')", "AccessKeyId as no string"},
      {R"(echo '{"Version": 1, "Expiration": "soon", )" + keys + "}'", "not a time"},
  };
  for (const auto& [command, expected] : cases) {
    set_process(command);
    EXPECT_THAT(refusal(), HasSubstr(expected));
  }
}

TEST_F(ImplicitCredentials, AreKeptUntilTheyNearExpirationOrAreRefused) {
  set_counting_process(R"(, "Expiration": "2200-01-01T00:00:00+00:00")");
  const AwsKeys source = aws_keys({});
  EXPECT_EQ(source.current({}).key_id, "x");
  EXPECT_EQ(source.current({}).key_id, "x");
  set_counting_process(R"(, "Expiration": "2020-01-01T00:00:00Z")");
  EXPECT_TRUE(source.renew(source.current({}), {}));
  EXPECT_EQ(source.current({}).key_id, "xxx");
}

}  // namespace
}  // namespace tailrace
