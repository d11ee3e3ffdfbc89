#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <bzlib.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <zlib.h>

#include <random>

#include "base/column_builder.h"
#include "unit/encode_file.h"

namespace sluice::formats {
namespace {

using namespace std::string_literals;
using Row = std::vector<std::optional<std::string>>;
using Rows = std::vector<Row>;
using enum TextSettings::Style;
using enum TextSettings::OnDelimiter;
constexpr auto kNull = std::nullopt;

EncodedFile Write(const TextSettings& settings, const Rows& rows, Feeding feeding = {}) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (size_t i = 0; i < (rows.empty() ? 1 : rows.front().size()); ++i) {
    ColumnBuilder builder(arrow::utf8());
    for (const Row& row : rows) row[i] ? builder.AppendBytes(*row[i]) : builder.AppendNull();
    fields.push_back(arrow::field("c", arrow::utf8()));
    columns.push_back(builder.Finish());
  }
  return EncodeFile(*MakeTextFormat(settings),
                    arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), columns), feeding);
}

std::string Text(const TextSettings& settings, const Rows& rows, Feeding feeding = {}) {
  return Write(settings, rows, feeding).bytes->ToString();
}

TEST(TextFormat, P30NullIsItsMarker) {
  const Rows rows = {{"1", kNull, "", "null"}};
  EXPECT_EQ(Text({.null_marker = "\\N"}, rows), "1,\\N,,null\n");
  EXPECT_EQ(Text({}, rows), "1,,,null\n");
  EXPECT_EQ(Text({.style = kCsv, .null_marker = "null"}, rows), "1,null,,\"null\"\n");
  EXPECT_EQ(Text({.style = kCsv}, rows), "1,,\"\",null\n");
}

TEST(TextFormat, P35ADelimiterInPlainTextIsDirtyEscapedOrASpace) {
  const Rows rows = {{"1", "a\nb"}, {"2", "c|d"}, {"3", "e\rf"}, {"4", "o\\k"}};
  const EncodedFile file = Write({.field_delimiter = "|"}, rows);
  EXPECT_EQ(file.bytes->ToString(), "4|o\\k\n");
  ASSERT_EQ(file.rejects.size(), 3U);
  EXPECT_EQ(file.rejects[2].column, 1);
  EXPECT_EQ(file.rejects[2].code, RejectCode::kHoldsDelimiter);
  EXPECT_TRUE(file.rejects[2].reason.contains("onDelimiter"));
  EXPECT_EQ(Text({.field_delimiter = "|", .on_delimiter = kEscape}, rows),
            "1|a\\nb\n2|c\\|d\n3|e\\rf\n4|o\\\\k\n");
  EXPECT_EQ(Text({.field_delimiter = "|", .on_delimiter = kSpace}, rows), "1|a b\n2|c d\n3|e f\n4|o\\k\n");
}

TEST(TextFormat, AValueMustNotRunIntoTheDelimiterAfterIt) {
  const Rows rows = {{"a|", "b"}, {"a|b", "|c|"}};
  EXPECT_EQ(Text({.field_delimiter = "||"}, rows), "a|b|||c|\n");
  EXPECT_EQ(Text({.field_delimiter = "|@"}, rows), "a||@b\na|b|@|c|\n");
}

TEST(TextFormat, LineBreaksAreDataWhereRowsEndOtherwise) {
  EXPECT_EQ(Text({.line_delimiter = ";"}, {{"a\nb"}, {"c;d"}}), "a\nb;");
}

// A reader that knows nothing of the writer: it takes the leftmost delimiter.
Rows Parse(std::string_view text, const TextSettings& settings) {
  const auto take = [&](std::string_view start) {
    const bool found = text.starts_with(start);
    if (found) text.remove_prefix(start.size());
    return found;
  };
  const bool escapes = settings.style == kCsv ? settings.backslash_escapes : settings.on_delimiter == kEscape;
  Rows rows;
  Row row = {""};
  bool quoted = false;
  while (!text.empty()) {
    std::string& value = *row.back();
    if (escapes && take("\\")) {
      value += text[0] == 'n' ? '\n' : text[0] == 'r' ? '\r' : text[0];
      text.remove_prefix(1);
    } else if (quoted && !escapes && take("\"\"")) {
      value += '"';
    } else if (settings.style == kCsv && take("\"")) {
      quoted = !quoted;
    } else if (!quoted && take(settings.line_delimiter)) {
      rows.push_back(std::exchange(row, {""}));
    } else if (!quoted && take(settings.field_delimiter)) {
      row.emplace_back("");
    } else {
      value += text[0];
      text.remove_prefix(1);
    }
  }
  return rows;
}

TEST(TextFormat, EachRowReadsBackOrIsDirty) {
  EXPECT_TRUE(rc::check([] {
    const TextSettings settings{.style = *rc::gen::element(kPlain, kCsv),
                                .field_delimiter = *rc::gen::element(","s, "||"s, "|a|"s),
                                .line_delimiter = *rc::gen::element("\n"s, "\r\n"s, ";;"s),
                                .on_delimiter = *rc::gen::element(kDirty, kEscape),
                                .backslash_escapes = *rc::gen::arbitrary<bool>()};
    const auto value =
        rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::elementOf("an|,;\\\"\r\n #"s)));
    Rows rows(20);
    for (Row& row : rows) row = {*value, *value, *value};
    const EncodedFile file = Write(settings, rows, {.batch_rows = 7});
    RC_ASSERT(file.rejects.empty() || (settings.style == kPlain && settings.on_delimiter == kDirty));
    for (const Reject& reject : file.rejects) rows[reject.row].clear();
    std::erase(rows, Row());
    RC_ASSERT(Parse(file.bytes->ToString(), settings) == rows);
  }));
}

TEST(TextFormat, P36CsvQuotesWhatNeedsIt) {
  EXPECT_EQ(Text({.style = kCsv}, {{"1", "a,\nb", "say \"hi\""}}), "1,\"a,\nb\",\"say \"\"hi\"\"\"\n");
  EXPECT_EQ(Text({.style = kCsv, .line_delimiter = "\r\n"}, {{"#a", "#b", " c", "d\r"}}),
            "\"#a\",#b,\" c\",\"d\r\"\r\n");
  EXPECT_EQ(
      Text({.style = kCsv, .header = {"a", "b"}, .quote = '\'', .force_quotes = true}, {{"it's", kNull}}),
      "'a','b'\n'it''s',\n");
  EXPECT_EQ(Text({.style = kCsv, .use_quotes = false}, {{"a,b"}, {"\"c"}}), "\"c\n");
}

TEST(TextFormat, SqlCommitsEverySoManyRowsAndAtTheEnd) {
  TextSettings settings{.style = kSql, .header = {"a", "b"}, .sql_table = "t", .sql_commit_rows = 2};
  EXPECT_EQ(Text(settings, {{"it's", kNull}, {"null", "\\"}, {"", "3"}}, {.batch_rows = 1}),
            "INSERT INTO t (a,b) VALUES('it''s',NULL);\nINSERT INTO t (a,b) VALUES('null','\\');\ncommit;\n"
            "INSERT INTO t (a,b) VALUES('','3');\ncommit;\n");
  settings.sql_quote = "`";
  EXPECT_EQ(Text(settings, {{"\\'", "1"}}), "INSERT INTO `t` (`a`,`b`) VALUES('\\\\''','1');\ncommit;\n");
}

TEST(TextFormat, P23ARowThatTheEncodingLacksIsDirty) {
  const EncodedFile file = Write({.encoding = "GBK", .header = {"吉", "b"}}, {{kNull, "𠮷"}, {"2", "吉"}});
  EXPECT_EQ(file.bytes->ToString(), "\xbc\xaa,b\n2,\xbc\xaa\n");
  ASSERT_EQ(file.rejects.size(), 1U);
  EXPECT_EQ(file.rejects[0].column, 1);
  EXPECT_EQ(file.rejects[0].code, RejectCode::kBadEncoding);
}

TEST(TextFormat, Utf16HasOneByteOrderMark) {
  EXPECT_EQ(Text({.encoding = "UTF-16"}, {{"a"}, {"b"}}, {.batch_rows = 1}).size(), 10U);
  EXPECT_EQ(Text({.encoding = "UTF-16BE"}, {{"a"}}), "\0a\0\n"s);
}

TEST(TextFormat, SettingsThatCannotBeReadBackAreRefused) {
  for (const TextSettings& settings : std::vector<TextSettings>{
           {.codec = "zip"},
           {.encoding = "no-such"},
           {.encoding = "ISO-8859-1", .null_marker = "空"},
           {.field_delimiter = "\n"},
           {.null_marker = "a,b"},
           {.header = {"a,b"}},
           {.field_delimiter = " ", .on_delimiter = kSpace},
           {.field_delimiter = "n", .on_delimiter = kEscape},
           {.style = kCsv, .field_delimiter = "\""},
       }) {
    EXPECT_THROW(MakeTextFormat(settings), Error);
  }
}

// These two decode the first member only, and expect it to be the whole file.
std::string Gunzip(std::string file, size_t room) {
  std::string text(room, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(file.data()),
                  .avail_in = static_cast<uInt>(file.size())};
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = room;
  inflateInit2(&stream, 16 + MAX_WBITS);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  EXPECT_EQ(stream.avail_in, 0U);
  inflateEnd(&stream);
  return text.substr(0, stream.total_out);
}

std::string Bunzip2(std::string file, size_t room) {
  std::string text(room, '\0');
  bz_stream stream{.next_in = file.data(), .avail_in = static_cast<unsigned>(file.size())};
  stream.next_out = text.data();
  stream.avail_out = room;
  BZ2_bzDecompressInit(&stream, 0, 0);
  EXPECT_EQ(BZ2_bzDecompress(&stream), BZ_STREAM_END);
  EXPECT_EQ(stream.avail_in, 0U);
  BZ2_bzDecompressEnd(&stream);
  return text.substr(0, stream.total_out_lo32);
}

TEST(TextFormat, ACompressedFileIsOneStream) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  Rows rows(60'000);
  for (Row& row : rows) row = {std::to_string(random()), std::to_string(random() % 100)};
  // Runs of four are what bzip2's first pass grows most.
  for (int i = 0; i < 400'000; ++i)
    rows.back()[0]->append(4, static_cast<char>('a' + random() % 2 + i % 2 * 2));
  for (const size_t count : {size_t{0}, size_t{1}, rows.size()}) {
    const Rows some(rows.begin(), rows.begin() + count);
    const std::string text = Text({}, some);
    EXPECT_TRUE(Gunzip(Text({.codec = "GZIP"}, some, {.batch_rows = 9}), text.size() + 1) == text) << count;
    EXPECT_TRUE(Bunzip2(Text({.codec = "bzip2"}, some), text.size() + 1) == text) << count;
  }
}

}  // namespace
}  // namespace sluice::formats
