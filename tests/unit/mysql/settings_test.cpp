// Settings and types of servers that the end-to-end tests do not have.
#include <gmock/gmock.h>

#include "connectors/mysql/client/table_catalog.h"
#include "connectors/mysql/ddl/schema/follow.h"
#include "connectors/mysql/source/checks.h"

namespace tailrace::mysql {
namespace {

using testing::HasSubstr;
using enum Finding::Severity;

Finding about(std::string_view subject, const std::vector<Finding>& findings) {
  const auto found = std::ranges::find(findings, subject, &Finding::subject);
  return findings.at(found - findings.begin());
}

TEST(Retention, ZeroIsForGoodExceptOnAzure) {
  Variables settings{{{"version", "8.0.39"}, {"binlog_expire_logs_seconds", "0"}}};
  EXPECT_EQ(about("retention", check_durability(settings)).severity, ok);

  settings.values["azure_server_name"] = "shop";
  const Finding finding = about("retention", check_durability(settings));
  EXPECT_EQ(finding.severity, warning);
  EXPECT_THAT(finding.text, HasSubstr("purged at once"));
  EXPECT_EQ(finding.fix.text,
            "set the server parameter binlog_expire_logs_seconds to 604800 in Azure");

  settings.values["binlog_expire_logs_seconds"] = "604800";
  EXPECT_EQ(about("retention", check_durability(settings)).severity, ok);
  EXPECT_EQ(known_retention(settings), std::chrono::days{7});
}

TEST(Retention, ASizeLimitOnRdsIsAParameter) {
  const Variables settings{{{"version", "11.4.5-MariaDB"},
                            {"basedir", "/rdsdbbin/mariadb"},
                            {"max_binlog_total_size", "1000000"}}};
  const Finding finding = about("retention", check_durability(settings));
  EXPECT_EQ(finding.severity, warning);
  EXPECT_THAT(finding.fix.text, HasSubstr("max_binlog_total_size to 0 in the DB parameter group"));
}

TEST(Logging, ABinlogInAnEngineIsRefused) {
  Variables settings{{{"version", "12.3.2-MariaDB"}, {"log_bin", "ON"}}};
  EXPECT_EQ(about("log_bin", check_logging(settings, CoordinateMode::gtid)).severity, ok);
  settings.values["binlog_storage_engine"] = "innodb";
  const Finding finding = about("log_bin", check_logging(settings, CoordinateMode::gtid));
  EXPECT_EQ(finding.severity, failure);
  EXPECT_THAT(finding.text, HasSubstr("binlog_storage_engine=innodb"));
}

TEST(XmlType, IsLongTextInTheCatalogAndInDdl) {
  TableDefinition table{.name = {"d", "t"}, .flavor = Flavor::mariadb};
  table.columns.push_back(define_column({"x", "xmltype", "xmltype", "latin1"}, table.flavor));
  EXPECT_EQ(table.columns[0].column.type, ColumnType::text);
  EXPECT_EQ(table.columns[0].logged_as, FieldType::blob);

  declare_table(table, "CREATE TABLE `t` (\n  `x` xmltype DEFAULT NULL\n) DEFAULT CHARSET=latin1");
  ASSERT_NE(table.declared, nullptr);
  EXPECT_EQ(table.declared->columns[0].blob_size(), 4);
}

}  // namespace
}  // namespace tailrace::mysql
