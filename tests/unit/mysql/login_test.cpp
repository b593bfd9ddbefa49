#include "connectors/mysql/client/login.h"

#include <gmock/gmock.h>
#include <mariadb/mysql.h>

#include <memory>

#include "connectors/mysql/client/rds_login.h"
#include "connectors/mysql/source/failover_source.h"
#include "refusal.h"

namespace tailrace::mysql {
namespace {

using testing::HasSubstr;

const std::string on_rds = "mysql://feeds@shop.abc123.eu-west-1.rds.amazonaws.com?auth=rds-iam";

TEST(LoginGuard, OverridesALibraryThatVerifiesByDefault) {
  const std::unique_ptr<MYSQL, decltype(&mysql_close)> handle{mysql_init(nullptr), mysql_close};
  my_bool verifies = 1;
  mysql_options(handle.get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  const ServerAddress address{.ssl_mode = SslMode::disabled};
  const LoginGuard guard{handle.get(), address};
  ASSERT_EQ(mysql_get_option(handle.get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies), 0);
  EXPECT_EQ(verifies, 0);
}

TEST(RdsLogin, FindsTheRegionInRdssNames) {
  EXPECT_EQ(region_of_rds_host("shop.abc123.eu-west-1.rds.amazonaws.com"), "eu-west-1");
  EXPECT_EQ(region_of_rds_host("Shop.cluster-abc.US-GOV-WEST-1.rds.amazonaws.com"),
            "us-gov-west-1");
  EXPECT_EQ(region_of_rds_host("shop.abc.rds.cn-north-1.amazonaws.com.cn"), "cn-north-1");
  for (const char* other : {"db.example.com", "rds.amazonaws.com", "a.b.s3.amazonaws.com", ""})
    EXPECT_EQ(region_of_rds_host(other), "") << other;
}

TEST(RdsLogin, VerifiesTheServerUnlessToldOtherwise) {
  EXPECT_EQ(parse_server_address(on_rds).ssl_mode, SslMode::verify_identity);
  EXPECT_EQ(parse_server_address(on_rds + "&ssl-ca=ca.pem").ssl_mode, SslMode::verify_identity);
  EXPECT_EQ(parse_server_address(on_rds + "&ssl-mode=REQUIRED").ssl_mode, SslMode::required);
}

TEST(RdsLogin, JobsShareAServerOnlyUnderOneRole) {
  const std::string as_role = on_rds + "&aws-assume-role=arn:aws:iam::123456789012:role/feeds";
  EXPECT_EQ(parse_server_address(as_role), parse_server_address(as_role));
  EXPECT_NE(parse_server_address(as_role), parse_server_address(on_rds));
}

TEST(RdsLogin, RefusesBadUrls) {
  expect_refusals([](const std::string& url) { return parse_servers(url, false); },
                  {{on_rds + "&ssl-mode=PREFERRED", "under TLS"},
                   {on_rds + "&ssl-mode=DISABLED", "under TLS"},
                   {on_rds + "&enable-cleartext-plugin=true", "under TLS"},
                   {on_rds + "&socket=/run/mysqld.sock", "only to a host"},
                   {on_rds + "&aws-region=evil.example/", "no valid region"},
                   {on_rds + "&aws-assume-role=feeds", "aws-assume-role"},
                   {on_rds + "&rds-endpoint=u:hunter@h", "wrong value for rds-endpoint"},
                   {on_rds + "&rds-endpoint=h:port", "wrong value for rds-endpoint"},
                   {"mysql://u@tunnel?auth=rds-iam", "aws-region=REGION"},
                   {"mysql://u:hunter@h?auth=rds-iam", "no password"},
                   {"mysql://h?auth=rds-iam", "needs a user"},
                   {"mysql://u@h?auth=hunter", "password or rds-iam"},
                   {"mysql://u@h?aws-region=us-east-1", "add auth=rds-iam"},
                   {"mysql://u@a,b?auth=rds-iam&rds-endpoint=c", "several hosts"}});
}

TEST(RdsLogin, IsNotForACallersSource) {
  for (const std::string& url : {on_rds, std::string{"mysql://u@a,b?auth=rds-iam"}})
    EXPECT_THAT(refusal([&] { return parse_servers(url, true); }), HasSubstr("AWS role"));
}

}  // namespace
}  // namespace tailrace::mysql
