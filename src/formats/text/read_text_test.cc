#include "unit/read_text.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text.h"

namespace sluice::formats {
namespace {

using namespace std::string_literals;
using Rows = std::vector<std::string>;

Rows Read(std::string_view file, const TextLayout& layout = {}, int fields = 2) {
  Rows rows = ReadText(file, layout, fields, 1 << 20);
  EXPECT_EQ(ReadText(file, layout, fields, 1), rows);
  return rows;
}

TEST(ReadText, QuotesBlanksAndLineEnds) {
  EXPECT_EQ(Read("1,\"a,\nb\"\r\n\n  \n 2\t, \" say \"\"hi\"\" \" \r3,5\"\n4,\"\",surplus\n5,"),
            (Rows{"f:1 [1][a,\nb]", "f:5 [2][ say \"hi\" ]", "f:6 [3][5\"]", "f:7 [4][]", "f:8 [5][]"}));
}

TEST(ReadText, BadRowsAreRejectedOneByOne) {
  EXPECT_EQ(Read("1\n2,\"a\"b\n3,\xFF\n4,ok,\xFF\n"),
            (Rows{"f:1 !malformed_row", "f:2 !malformed_row", "f:3 !bad_encoding", "f:4 [4][ok]"}));
  EXPECT_EQ(Read("1,2,3\n", {.takes_every_field = true}), Rows{"f:1 !malformed_row"});
}

TEST(ReadText, HiveTextHasNoQuotesAndKeepsBlanks) {
  EXPECT_EQ(Read("\"a\x01 b\rc \r\n\x01\n", {.dialect = Dialect::Hive("\x01")}),
            (Rows{"f:1 [\"a][ b\rc ]", "f:2 [][]"}));
  EXPECT_EQ(Read("a\n\nb\n", {.dialect = Dialect::Hive("\x01")}, 1), (Rows{"f:1 [a]", "f:2 []", "f:3 [b]"}));
}

TEST(ReadText, BackslashEscapes) {
  EXPECT_EQ(Read(R"("a\"\\","\n\x41\101\u4e91\ud83d\ude00")", {.dialect = {.backslash_escapes = true}}),
            Rows{"f:1 [a\"\\][\nAA云😀]"});
  EXPECT_EQ(Read("a\\,b\\\nc\\ ,\\N\n\\ud83d,\n",
                 {.dialect = {.quote = std::nullopt, .backslash_escapes = true}, .null_marker = "\\N"}),
            (Rows{"f:1 [a,b\nc ]NULL", "f:3 !bad_encoding"}));
}

TEST(ReadText, CommentsTitlesAndHeaders) {
  EXPECT_EQ(Read("\"Title\n\n#\"note\n\"i\nd\",name\n1,#a\n",
                 {.dialect = {.comment = '#'}, .skip_lines = 1, .skip_header = true}),
            Rows{"f:6 [1][#a]"});
}

TEST(ReadText, OtherDelimiters) {
  EXPECT_EQ(Read("a|b||c\n", {.dialect = {.delimiter = "||"}}), Rows{"f:1 [a|b][c]"});
  EXPECT_EQ(Read("\t b\n", {.dialect = {.delimiter = "\t"}}), Rows{"f:1 [][b]"});
  EXPECT_EQ(Read("a\r\n,b;c,d",
                 {.dialect = {.line_end = ';', .carriage_return = Dialect::CarriageReturn::kIsData}}),
            (Rows{"f:1 [a\r\n][b]", "f:2 [c][d]"}));
}

TEST(ReadText, FailuresNameTheLine) {
  EXPECT_TRUE(Read("1,a\n\"2\n\",\"b\n3,c\n")[0].starts_with("f:3: the quote"));
  const std::string too_long = "1,a\n2," + std::string(50, 'x') + "\n";
  EXPECT_TRUE(Read(too_long, {.max_record_bytes = 52})[0].starts_with("f:2: the record"));
  EXPECT_EQ(Read(too_long, {.max_record_bytes = 53}).size(), 2);
}

TEST(ReadText, AByteOrderMarkWinsOverTheEncoding) {
  EXPECT_EQ(Read("\xEF\xBB\xBF\"云\",b", {.charset = *convert::Charset::Find("GBK")}), Rows{"f:1 [云][b]"});
  EXPECT_EQ(Read("\xFF\xFE\x0A\x4E,\0b\0\n\0"s), Rows{"f:1 [上][b]"});
}

std::string Awkward() {
  const Rows pieces = {
      ",", ",", "\"", "\"", "\n", "\n", "\r", "\\", " ", "\t", "#", "a", "¦", "§", "0123456789abcdef"};
  std::string text;
  for (const std::string& piece : *rc::gen::container<Rows>(rc::gen::elementOf(pieces))) text += piece;
  return text;
}

TEST(ReadTextProperty, ChunkingChangesNothing) {
  EXPECT_TRUE(rc::check([] {
    const auto byte = rc::gen::resize(100, rc::gen::arbitrary<uint8_t>());
    const std::string file = Awkward() + *rc::gen::element("", "", "\x96") + Awkward();
    for (int i = 0; i < 8; ++i) RC_ASSERT(ChunkingChangesNothing(*byte, *byte, file));
  }));
}

TEST(ReadTextProperty, QuotedValuesSurvive) {
  EXPECT_TRUE(rc::check([](bool backslashes) {
    std::string file;
    Rows expected;
    for (int row = 0; row < 3; ++row) {
      const std::string before = ReplaceAll(ReplaceAll(file, "\r\n", "\n"), "\r", "\n");
      expected.push_back(fmt::format("f:{} ", std::ranges::count(before, '\n') + 1));
      for (const char* end : {",", *rc::gen::element<const char*>("\n", "\r\n", "\r")}) {
        const std::string value = Awkward();
        expected.back() += "[" + value + "]";
        file += '"' +
                (backslashes ? ReplaceAll(ReplaceAll(value, "\\", "\\\\"), "\"", "\\\"")
                             : ReplaceAll(value, "\"", "\"\"")) +
                '"' + end;
      }
    }
    RC_ASSERT(ReadText(file, {.dialect = {.backslash_escapes = backslashes}}, 2, 64) == expected);
  }));
}

}  // namespace
}  // namespace sluice::formats
