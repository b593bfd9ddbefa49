#include "base/net/url.h"
#include "base/text/time_text.h"
#include "refusal.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

Url parse(std::string_view text) { return parse_url(text, "the URL"); }

TEST(Url, SplitsAndDecodesEveryPart) {
  const Url url = parse("MySQL://r%6fot:p%2Fa+ss@db.example:3307/my%20db?ssl-mode=REQUIRED&a=%26");
  EXPECT_EQ(url.scheme, "mysql");
  EXPECT_EQ(url.user, "root");
  EXPECT_EQ(url.password, "p/a+ss");
  EXPECT_EQ(url.host, "db.example");
  EXPECT_EQ(url.port, 3307);
  EXPECT_EQ(url.path, "/my db");
  EXPECT_EQ(url.parameters, (decltype(url.parameters){{"ssl-mode", "REQUIRED"}, {"a", "&"}}));
}

TEST(Url, TellsAnEmptyPasswordFromNone) {
  EXPECT_EQ(parse("mysql://u:@h").password, "");
  EXPECT_EQ(parse("mysql://u@h").password, std::nullopt);
}

TEST(Url, TakesRawAtSignsAndColonsInAPassword) {
  const Url url = parse("mysql://me@corp:p@w:d@h");
  EXPECT_EQ(url.user, "me@corp");
  EXPECT_EQ(url.password, "p@w:d");
  EXPECT_EQ(url.host, "h");
}

TEST(Url, TakesRawSeparatorsInParameterValues) {
  Url url = parse("s3://b/p?AWS_ENDPOINT=http://minio:9000&KEY=a/b+c@d==&EMPTY=&");
  EXPECT_EQ(url.host, "b");
  EXPECT_EQ(url.take("AWS_ENDPOINT"), "http://minio:9000");
  EXPECT_EQ(url.take("KEY"), "a/b+c@d==");
  EXPECT_EQ(url.take("EMPTY"), "");
  EXPECT_EQ(url.take("KEY"), std::nullopt);
  EXPECT_TRUE(url.parameters.empty());
}

TEST(Url, TakesPathsAsTheyAre) {
  EXPECT_EQ(parse("file:///my feeds/été/10:00@x").path, "/my feeds/été/10:00@x");
  EXPECT_EQ(parse("file:///x").host, "");
  EXPECT_EQ(parse("s3://bucket/a@b").path, "/a@b");
}

TEST(Url, ReadsIpv6Addresses) {
  EXPECT_EQ(parse("mysql://u:p@[::1]:3306/db").port, 3306);
  EXPECT_EQ(parse("mysql://[fe80::1%25eth0]").host, "fe80::1%eth0");
}

TEST(Url, IgnoresWhatSurroundsTextReadFromAFile) {
  EXPECT_EQ(parse("\uFEFF mysql://h/db\r\n").path, "/db");
}

TEST(Url, RefusesSlipsWithoutShowingThem) {
  expect_refusals(parse, {{"", "the URL does not start with a scheme"},
                          {"u:hunter@h", "scheme"},
                          {"u:hunter@h?x=http://y", "scheme"},
                          {"mysql://u:hunter", "port"},
                          {"mysql://u:hunter#2@h", "%23"},
                          {"mysql://u:hunter/2@h", "%2F"},
                          {"mysql://u:12/hunter@h", "%2F"},
                          {"mysql://u:p@hunter/2@h", "%2F"},
                          {"mysql://u/v:hunter@h", "%2F"},
                          {"mysql://u:hunter?2@h", "%3F"},
                          {"mysql://u:12?hunter@h", "%3F"},
                          {"mysql://u:hunter%@h", "%25"},
                          {"mysql://u:hunter%4@h", "%25"},
                          {"mysql://u:hunter%00@h", "NUL"},
                          {"mysql://u:hun\nter@h", "line break"},
                          {"mysql://h:33x6", "port"},
                          {"mysql://h:99999", "port"},
                          {"mysql://h:0", "port"},
                          {"mysql://h:", "port"},
                          {"mysql://::1", "brackets"},
                          {"mysql://[::1", "IPv6"},
                          {"mysql://[::1]3306", "IPv6"},
                          {"mysql://a b", "host"},
                          {"\u201Cmysql://h\u201D", "curly quote"},
                          {"s3://b?KEY=a&hunter", "(number 2) that is not name=value"},
                          {"s3://b?hunter=1&hunter=2", "repeats"}});
}

TEST(Url, EveryByteButNulSurvivesEncoding) {
  std::string bytes;
  for (int byte = 1; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(parse("mysql://u:" + percent_encode(bytes) + "@h").password, bytes);
  EXPECT_EQ(percent_encode("a b/é~+", "/"), "a%20b/%C3%A9~%2B");
}

TEST(DurationText, ReadsGoSyntax) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration("1m30s"), 90s);
  EXPECT_EQ(parse_duration("-1.5h"), -90min);
  EXPECT_EQ(parse_duration(".25S"), 250ms);
  EXPECT_EQ(parse_duration("3µs"), 3us);
  EXPECT_EQ(parse_duration("0"), 0s);
  EXPECT_EQ(parse_duration("9223372036.854775807s"), Duration::max());
}

TEST(DurationText, RefusesOtherTextAndOverflow) {
  for (const char* text : {"", "-", "5", "s", ".s", "1d", "1h-2m", "1h2", "9223372036.854775808s",
                           "2562047h2562047h", "99999999999999999999ns"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(DurationText, RoundsForPeople) {
  EXPECT_EQ(to_text(0s), "0s");
  EXPECT_EQ(to_text(250ms), "250ms");
  EXPECT_EQ(to_text(999'700us), "1s");
  EXPECT_EQ(to_text(59'700ms), "1m");
  EXPECT_EQ(to_text(200s), "3m20s");
  EXPECT_EQ(to_text(-(2h + 5min + 10s)), "-2h5m");
  EXPECT_EQ(to_text(Duration::min()), "-2562047h47m");
}

TEST(TimeText, ReadsOneInstantInManySpellings) {
  for (const char* text :
       {"2024-01-02T00:00:00Z", "2024-01-02t00:00:00.000z", "2024-01-02", "2024-01-02 00:00",
        "2024-01-02 00:00:00 UTC", "2024-01-01T23:59:60Z", "2024-01-02T05:30:00+05:30",
        "2024-01-01 16:00:00 -0800", "2024-01-02 01:00:00+01"}) {
    EXPECT_EQ(parse_time(text), WallTime{1'704'153'600s}) << text;
  }
}

TEST(TimeText, RefusesImpossibleTimes) {
  for (const char* text :
       {"", "2023-02-29", "2024-13-01", "2024-1-2", "2024-01-02T", "9999-01-01", "0001-01-01",
        "2261-12-31T23:30:00-01:00", "2024-01-02T24:00:00Z", "2024-01-02T10:00:00.Z",
        "2024-01-02T10:00:00+1", "2024-01-02T10:00:00 PST", "2024-01-023"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

TEST(TimeText, PrintsWhatItRead) {
  for (const char* text : {"2024-02-29T10:20:30Z", "2020-01-03T16:38:24.1981334Z",
                           "1969-12-31T23:59:59.999999999Z", "2261-12-31T23:59:00Z"}) {
    EXPECT_EQ(to_text(parse_time(text).value()), text);
  }
}

}  // namespace
}  // namespace tailrace
