#include "connectors/mysql/ddl/ddl_passwords.h"

#include <gtest/gtest.h>

namespace tailrace::mysql::binlog {
namespace {

// `%` in `options` stands for the password.
void expect_masked(const std::string& options, const std::string& password = "hunter2") {
  const auto with = [&](const std::string& value) {
    return ("CREATE TABLE t (a INT) " + options).replace(23 + options.find('%'), 1, value);
  };
  EXPECT_EQ(without_passwords(with(password), {}), with("redacted"));
}

TEST(DdlPasswords, InUrls) {
  for (const char* password : {"hunter2", "h@n:t/e r", "hun''ter", "é"}) {
    expect_masked("connection = 'mysql://u:%@h:3306/d/t' COMMENT 'a@b'", password);
  }
  expect_masked(R"(/*!50100 CONNECTION "mysql://u:%@h/d/t" */)");
  expect_masked("COMMENT 'see http://h:80/a@b, or mysql://u:%@h/d/t'");
  expect_masked("OPTION_LIST='connect=mysql://u:%@h/d/t,mail=a@b'");
}

TEST(DdlPasswords, InSettings) {
  for (const char* password : {"hunter2", "hun, ter=2", "password"}) {
    expect_masked(R"(COMMENT='user "u", password "%", port "1"')", password);
    expect_masked(R"(COMMENT='PASSWORD\"%\"')", password);
    expect_masked(R"(COMMENT="password '%'")", password);
    expect_masked(R"(PARTITION BY KEY (a) (PARTITION p COMMENT 'password ''%'''))", password);
    expect_masked("CONNECTION='DSN=d;PWD={%};UID=u'", password);
    expect_masked("REMOTE_PASSWORD='%'", password);
    expect_masked("PASSWORD = '%'", password);
  }
  expect_masked("OPTION_LIST='user=u,password=%,port=1'", "hun ter;2");
  expect_masked("CONNECTION='jdbc:mysql://h:1/d?password=%&user=u'", "hun@ter");
  expect_masked("COMMENT 'password=% port=1'");
}

TEST(DdlPasswords, AllElseStays) {
  for (const char* ddl :
       {"CREATE TABLE t (password TEXT DEFAULT 'password=x', CHECK (password = 'x'))",
        "ALTER TABLE t ADD a INT COMMENT 'the password''s hash, not the user''s password'",
        "ALTER TABLE t CONNECTION='mysql://u@h:3306/d/t' COMMENT 'password = a hash'",
        R"(ALTER TABLE t COMMENT 'password "", user "u"' CONNECTION '')",
        "ALTER TABLE t COMMENT 'pwd"}) {
    EXPECT_EQ(without_passwords(ddl, {}), ddl);
  }
}

}  // namespace
}  // namespace tailrace::mysql::binlog
