#include <charconv>
#include <cmath>
#include <limits>
#include <random>

#include "base/text/digits.h"
#include "base/text/json_text.h"
#include "base/text/text.h"
#include "format/encoding.h"
#include "format/json/float_text.h"
#include "format/json/geojson.h"
#include "refusal.h"

namespace tailrace {
namespace {

using enum ColumnType;
using testing::HasSubstr;

// The JSON and the CSV of one value.
using Forms = std::pair<std::string, std::string>;

Forms forms(Column column, Value value) {
  column.name = "c";
  const SchemaPtr schema = table_of({std::move(column)});
  const std::string message = encode(schema, {.envelope = Envelope::bare}, {}, {value});
  const std::size_t start = Bytes{R"({"c": )"}.size();
  return {message.substr(start, message.size() - start - 1),
          encode(schema, {.format = "csv"}, {}, {value})};
}
Forms forms(ColumnType type, Value value) { return forms(Column{.type = type}, value); }
Forms forms(ColumnType type, Bytes bytes) { return forms(type, Value::of_bytes(bytes)); }

Forms number(const std::string& digits) { return {digits, digits}; }
Forms string(const std::string& letters) { return {'"' + letters + '"', letters}; }

std::string unhex(std::string hex) {
  std::erase(hex, ' ');
  return from_hex(hex).value();
}

Charset charset(std::string_view name) { return Charset::named(name, Flavor::mysql).value(); }

TEST(Values, NullIsTheSameInEveryType) {
  for (int type = 0; type <= static_cast<int>(inet6); ++type) {
    EXPECT_EQ(forms(static_cast<ColumnType>(type), Value{}), Forms("null", "NULL"));
  }
}

TEST(Values, IntegersAndDecimalsKeepEveryDigit) {
  EXPECT_EQ(forms(signed_integer, Value::of_int(INT64_MIN)), number("-9223372036854775808"));
  EXPECT_EQ(forms(unsigned_integer, Value::of_uint(UINT64_MAX)), number("18446744073709551615"));
  EXPECT_EQ(forms(year, Value::of_uint(0)), number("0"));
  EXPECT_EQ(forms(decimal, "-0.00000010"), number("-0.00000010"));
}

TEST(Values, FloatsAreTheShortestTextForTheirWidth) {
  EXPECT_EQ(forms(float32, Value::of_double(0.1F)), number("0.1"));
  EXPECT_EQ(forms(float64, Value::of_double(0.1F)), number("0.10000000149011612"));
  EXPECT_EQ(forms(float32, Value::of_double(16777216)), number("16777216"));
  const std::pair<double, std::string> doubles[] = {
      {45, "45"},        {1500, "1500"}, {1e5, "1e+05"},
      {1e-7, "1e-07"},   {-0.0, "-0"},   {-2.2250738585072014e-308, "-2.2250738585072014e-308"},
      {5e-324, "5e-324"}};
  for (const auto& [value, digits] : doubles) {
    EXPECT_EQ(forms(float64, Value::of_double(value)), number(digits));
  }
}

template <typename Number>
void expect_as_to_chars(char* (*write)(char*, Number), Number number) {
  char ours[max_float_bytes];
  char standard[max_float_bytes];
  ASSERT_EQ(Bytes(ours, write(ours, number)),
            Bytes(standard, std::to_chars(standard, std::end(standard), number).ptr));
}

TEST(Values, IntegersOfEveryLengthAreSpelledAsByTheStandardLibrary) {
  std::mt19937_64 random{1};
  std::vector<std::uint64_t> numbers;
  for (std::uint64_t power = 1, i = 0; i < 20; power *= 10, ++i) {
    numbers.insert(numbers.end(), {power - 1, power, power + 1});
  }
  for (int i = 0; i < 20'000; ++i) numbers.push_back(random() >> i % 64);
  for (const std::uint64_t number : numbers) {
    expect_as_to_chars(write_integer, number);
    expect_as_to_chars(write_integer, static_cast<std::int64_t>(-number));
    expect_as_to_chars(write_integer, static_cast<std::int16_t>(number));
  }
}

template <typename Float>
void expect_floats_as_to_chars() {
  std::mt19937_64 random{1};
  std::vector<double> numbers;
  for (int i = -20; i < 70; ++i) numbers.push_back(std::ldexp(1.0, i));
  for (int i = 0; i < 10'000; ++i) {
    const double power = std::pow(10.0, i % 25 - 8);
    const int multiple = i / 25;
    numbers.insert(numbers.end(), {power * multiple, power * std::ldexp(random() >> 11, -53)});
  }
  for (const double each : numbers) {
    const auto number = static_cast<Float>(each);
    for (const Float near :
         {number, -number, std::nextafter(number, Float{0}), std::nextafter(number, 2 * number)}) {
      expect_as_to_chars<Float>(write_json_float, near);
    }
  }
}

TEST(Values, FloatsOfEverySizeAreSpelledAsByTheStandardLibrary) {
  expect_floats_as_to_chars<float>();
  expect_floats_as_to_chars<double>();
}

TEST(Values, FloatsThatJsonLacksAreStrings) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(forms(float64, Value::of_double(std::nan(""))), string("NaN"));
  EXPECT_EQ(forms(float64, Value::of_double(infinity)), string("Infinity"));
  EXPECT_EQ(forms(float32, Value::of_double(-infinity)), string("-Infinity"));
}

TEST(Values, BitsFillTheirColumn) {
  EXPECT_EQ(forms({.type = bit, .bits = 5}, Value::of_uint(5)), string("00101"));
  EXPECT_EQ(forms({.type = bit, .bits = 64}, Value::of_uint(1ULL << 63)),
            string("1" + std::string(63, '0')));
}

TEST(Values, BytesAreHex) {
  EXPECT_EQ(forms(binary, unhex("00ff")), Forms(R"("\\x00ff")", R"(\x00ff)"));
  EXPECT_EQ(forms(binary, ""), Forms(R"("\\x")", R"(\x)"));
}

TEST(Values, TextIsConvertedBeforeItIsEscaped) {
  // The second byte of this character is a backslash.
  EXPECT_EQ(forms({.type = text, .charset = charset("sjis")}, Value::of_bytes("\x95\x5c")),
            string("表"));
  EXPECT_EQ(forms({.type = text, .charset = charset("latin1")}, Value::of_bytes("\x80\t")),
            Forms(R"("€\t")", "€\t"));
}

TEST(Values, LongOnesAreWhole) {
  for (const std::size_t size : {short_string_bytes, short_string_bytes + 1, std::size_t{70'000}}) {
    EXPECT_EQ(forms(text, std::string(size, 'x')), string(std::string(size, 'x')));
    EXPECT_EQ(forms(binary, std::string(size, '\x11')).second, "\\x" + std::string(2 * size, '1'));
  }
}

TEST(Values, EnumsGiveTheirLabel) {
  const std::string long_label(300, 'x');
  const Column column{.type = enumeration,
                      .charset = charset("latin1"),
                      .labels = {"caf\xe9", "a,\"b", long_label}};
  EXPECT_EQ(forms(column, Value::of_uint(0)), Forms(R"("")", R"("")"));
  EXPECT_EQ(forms(column, Value::of_uint(1)), string("café"));
  EXPECT_EQ(forms(column, Value::of_uint(2)), Forms(R"("a,\"b")", R"("a,""b")"));
  EXPECT_EQ(forms(column, Value::of_uint(3)), string(long_label));
  EXPECT_THROW(forms(column, Value::of_uint(4)), DecodeError);
}

TEST(Values, SetsListTheirLabelsInOrder) {
  Column column{.type = set};
  for (int i = 0; i < 64; ++i) column.labels.push_back(std::to_string(i));
  EXPECT_EQ(forms(column, Value::of_uint(0)).first, R"("")");
  EXPECT_EQ(forms(column, Value::of_uint(1ULL << 63 | 5)), Forms(R"("0,2,63")", R"("0,2,63")"));
  column.labels.resize(2);
  EXPECT_THROW(forms(column, Value::of_uint(4)), DecodeError);
}

Value morning(std::uint32_t microsecond) {
  return Value::of_civil({microsecond, 5, 4, 3, /*day=*/2, /*month=*/1, /*year=*/2019});
}

TEST(Values, FractionsOfASecondLoseTrailingZeros) {
  EXPECT_EQ(forms(datetime, morning(0)), Forms(R"("2019-01-02T03:04:05")", "2019-01-02 03:04:05"));
  EXPECT_EQ(forms(datetime, morning(962'730)).first, R"("2019-01-02T03:04:05.96273")");
  EXPECT_EQ(forms(datetime, morning(1)).first, R"("2019-01-02T03:04:05.000001")");
  EXPECT_EQ(forms(timestamp, morning(200'000)),
            Forms(R"("2019-01-02T03:04:05.2Z")", "2019-01-02 03:04:05.2+00"));
  EXPECT_THROW(forms(datetime, morning(1'000'000)), DecodeError);
}

TEST(Values, ZeroAndImpossibleDatesKeepTheirDigits) {
  EXPECT_EQ(forms(date, Value::of_civil({})), string("0000-00-00"));
  EXPECT_EQ(forms(date, Value::of_civil({.day = 31, .month = 2, .year = 21})),
            string("0021-02-31"));
  EXPECT_EQ(forms(timestamp, Value::of_civil({})).first, R"("0000-00-00T00:00:00Z")");
  EXPECT_THROW(forms(date, Value::of_civil({.year = 10'000})), DecodeError);
}

TEST(Values, TimesMayBeNegativeOrLongerThanADay) {
  EXPECT_EQ(forms(ColumnType::time, Value::of_int(0)), string("00:00:00"));
  EXPECT_EQ(forms(ColumnType::time, Value::of_int(-10'000)), string("-00:00:00.01"));
  EXPECT_EQ(forms(ColumnType::time, Value::of_int(-3'020'399'000'000)), string("-838:59:59"));
}

TEST(Values, DocumentsAreEmbeddedInTheServersOrder) {
  EXPECT_EQ(forms(json, "{\"b\":[1,2.50],\n\"aa\":null}"),
            Forms(R"({"b": [1, 2.50], "aa": null})", R"("{""b"": [1, 2.50], ""aa"": null}")"));
  EXPECT_EQ(forms(json, Value::of_bytes(R"("a")", Value::Tag::spelled_json)),
            Forms(R"("a")", R"("""a""")"));
  EXPECT_EQ(forms(json, "null"), number("null"));
  EXPECT_EQ(
      forms({.type = json, .charset = charset("latin1")}, Value::of_bytes("[\"\xe9\"]")).first,
      R"(["é"])");
}

TEST(Values, ADocumentThatIsNotJsonIsAStringWithAWarning) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(forms(json, "[1.]").first, R"("[1.]")");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("column c of shop.t holds text"));
}

TEST(Values, VectorsAreArrays) {
  EXPECT_EQ(forms(vector, unhex("cdcccc3d 000000c0")), Forms("[0.1, -2]", R"("[0.1, -2]")"));
  EXPECT_EQ(forms(vector, ""), number("[]"));
  EXPECT_THROW(forms(vector, "12345"), DecodeError);
}

TEST(Values, AddressesAreAsMariaDbPrintsThem) {
  EXPECT_EQ(forms(uuid, unhex("123e4567e89b12d3a456426655440000")),
            string("123e4567-e89b-12d3-a456-426655440000"));
  EXPECT_EQ(forms(inet4, unhex("c0a800ff")), string("192.168.0.255"));
  const std::pair<std::string, std::string> addresses[] = {
      {"0000 0000 0000 0000 0000 0000 0000 0000", "::"},
      {"0000 0000 0000 0000 0000 0000 0000 0001", "::1"},
      {"2001 0db8 0000 0000 0001 0000 0000 0001", "2001:db8::1:0:0:1"},
      {"0001 0002 0003 0004 0005 0006 0007 0000", "1:2:3:4:5:6:7::"},
      {"0000 0000 0000 0000 0000 ffff c000 0280", "::ffff:192.0.2.128"},
      {"0000 0000 0000 0000 0000 0000 c000 0280", "::192.0.2.128"}};
  for (const auto& [hex, address] : addresses) EXPECT_EQ(forms(inet6, unhex(hex)), string(address));
}

TEST(Values, ARefusalNamesTheColumnAndAWayOn) {
  const SchemaPtr schema = table_of({{"id"}, {"token", uuid}});
  const std::vector row{Value::of_int(1), Value::of_bytes("hunter")};
  for (const char* format : {"json", "csv"}) {
    EXPECT_EQ(refusal<DecodeError>([&] { return encode(schema, {.format = format}, {}, row); }),
              "column token of shop.t: a UUID has 6 bytes, not 16\n"
              "  fix: leave the column out with exclude_columns");
  }
}

const std::string one_two = "000000000000f03f 0000000000000040";
const std::string point = "01 01000000" + one_two;
const std::string path = "02000000" + one_two + one_two;
const std::string line = "01 02000000" + path;
const std::string polygon = "01 03000000 01000000" + path;
const std::string collection_of_one = "01 07000000 01000000";

std::string geojson(const std::string& wkb, const std::string& srid = "00000000") {
  return forms(geometry, unhex(srid + wkb)).first;
}

TEST(GeoJson, HasEveryKind) {
  EXPECT_EQ(geojson(point), R"({"coordinates": [1, 2], "type": "Point"})");
  EXPECT_EQ(geojson(line), R"({"coordinates": [[1, 2], [1, 2]], "type": "LineString"})");
  EXPECT_EQ(geojson(polygon), R"({"coordinates": [[[1, 2], [1, 2]]], "type": "Polygon"})");
  EXPECT_EQ(geojson("01 04000000 02000000" + point + point),
            R"({"coordinates": [[1, 2], [1, 2]], "type": "MultiPoint"})");
  EXPECT_EQ(geojson("01 05000000 01000000" + line),
            R"({"coordinates": [[[1, 2], [1, 2]]], "type": "MultiLineString"})");
  EXPECT_EQ(geojson("01 06000000 01000000" + polygon),
            R"({"coordinates": [[[[1, 2], [1, 2]]]], "type": "MultiPolygon"})");
  EXPECT_EQ(geojson("01 07000000 00000000"), R"({"geometries": [], "type": "GeometryCollection"})");
}

TEST(GeoJson, NamesItsCrsOnceUnlessItIsTheDefault) {
  const std::string crs = R"("crs": {"properties": {"name": "EPSG:3857"}, "type": "name"})";
  EXPECT_EQ(geojson(point, "e6100000"), geojson(point));
  EXPECT_EQ(geojson(point, "110f0000"),
            R"({"coordinates": [1, 2], )" + crs + R"(, "type": "Point"})");
  EXPECT_EQ(
      geojson(collection_of_one + point, "110f0000"),
      "{" + crs + R"(, "geometries": [)" + geojson(point) + R"(], "type": "GeometryCollection"})");
}

TEST(GeoJson, LetsEachPartChooseItsByteOrder) {
  const std::string big_endian_point = "00 00000001 3ff0000000000000 4000000000000000";
  EXPECT_EQ(geojson("00 00000004 00000002" + point + big_endian_point),
            geojson("01 04000000 02000000" + point + point));
}

TEST(GeoJson, OfNoBytesIsNull) { EXPECT_EQ(geojson("", ""), "null"); }

TEST(GeoJson, RefusesWhatIsNotWkb) {
  const auto refused = [](const std::string& wkb) {
    return refusal<DecodeError>([&] { return geojson(wkb); });
  };
  EXPECT_THAT(refused("02 01000000" + one_two), HasSubstr("byte order 2"));
  EXPECT_THAT(refused("01 08000000"), HasSubstr("unknown kind 8"));
  EXPECT_THAT(refused("01 04000000 01000000" + line), HasSubstr("MultiPoint holds a LineString"));
  EXPECT_THAT(refused(point + "0000"), HasSubstr("2 stray bytes"));
  EXPECT_THROW(geojson("01 02000000 ffffffff" + one_two), DecodeError);

  std::string nested = point;
  for (int depth = 0; depth < max_geometry_depth; ++depth) nested.insert(0, collection_of_one);
  EXPECT_THAT(geojson(nested), HasSubstr(geojson(point)));
  EXPECT_THAT(refused(collection_of_one + nested), HasSubstr("limit of 100 collections"));
}

}  // namespace
}  // namespace tailrace
