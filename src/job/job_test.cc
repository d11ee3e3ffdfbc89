#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <ctime>
#include <nlohmann/json.hpp>
#include <regex>

#include "base/error.h"
#include "base/secrets.h"
#include "job/bind.h"
#include "job/date_expression.h"
#include "job/json_parser.h"
#include "job/json_writer.h"
#include "job/jvm_flags.h"
#include "job/masking.h"
#include "job/scalars.h"

namespace sluice::job {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// The message of the kBadJob that `action` throws.
std::string Refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.kind() == ErrorKind::kBadJob ? error.what() : "another kind of error";
  }
  return "no error";
}

#define EXPECT_REFUSED(statement, phrase)                        \
  do {                                                           \
    const std::string message = Refusal([&] { statement; });     \
    EXPECT_TRUE(message.contains(phrase)) << "got: " << message; \
  } while (false)

Node Parse(const std::string& text, const Variables& variables = {}) {
  return ParseJson(text, "j", &variables).root;
}

std::string Concatenation(const std::vector<std::string>& pieces) {
  std::string text;
  for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
    text += piece;
  return text;
}

std::string AwkwardText() {
  return Concatenation(
      {"a", "\"", "'", "\\", "\n", "\t", "\x01", "//", "/*", "}", ",", " ", "$x", "${x}", "中", "😀"});
}

Node RandomTree(int depth) {
  const auto kind = static_cast<Node::Kind>(*rc::gen::inRange(0, depth == 0 ? 4 : 6).as("kind"));
  Node node{.kind = kind};
  if (kind == Node::Kind::kBool) node.text = "true";
  if (kind == Node::Kind::kNumber) node.text = std::to_string(*rc::gen::arbitrary<int64_t>());
  if (kind == Node::Kind::kString) node.text = AwkwardText();
  for (int i = kind >= Node::Kind::kList ? *rc::gen::inRange(0, 4) : 0; i > 0; --i) {
    node.children.push_back(RandomTree(depth - 1));
    node.children.back().key = AwkwardText() + std::to_string(i);
  }
  return node;
}

TEST(JsonDialect, TakesWhatEitherOfDataXsParsersTakes) {
  for (const auto& [text, strict] : Cases{
           {"\xEF\xBB\xBF{\"a\":1}", R"({"a":1})"},
           {R"({'a':'x"y', b_2:"x'y"})", R"({"a":"x\"y","b_2":"x'y"})"},
           {R"({,"a":[,1,,2,],,"b":2,})", R"({"a":[1,2],"b":2})"},
           {R"({"a":1 "b":["x" "y"]})", R"({"a":1,"b":["x","y"]})"},
           {"{\"a\":\"x\n\ty\x01\"}", R"({"a":"x\n\ty\u0001"})"},
           {R"({"a":{"x":1},"b":2,"a":{"y":1}})", R"({"a":{"y":1},"b":2})"},
           {"// c\n// d\r{/* e */\"a\"/**/:[1, // f\n2]// g\n} // h", R"({"a":[1,2]})"},
           {R"(["http://h/*x*/"])", R"(["http://h/*x*/"])"},
           {R"(["\x41\xe9\v\F\'\/\001"])", R"(["Aé\u000b\f'/\u000001"])"},
           {R"json(["\.\#\&\[\]\@\(\)"])json", R"json([".#&[]@()"])json"},
           {R"(["\u4e2d\ud83d\ude00"])", R"(["中😀"])"},
           {"[-1.50e3, 123456789012345678901234567890, null]",
            "[-1.50e3,123456789012345678901234567890,null]"},
           {"{$gte: 1}", R"({"$gte":1})"},
       }) {
    EXPECT_EQ(Parse(text).ToJson(), strict) << text;
  }
}

TEST(JsonDialect, ErrorsGiveLineAndColumn) {
  for (const auto& [text, message] : Cases{
           {" ", "j:1:2: the file is empty"},
           {"{\n # c\n}", "j:2:2: a comment starts"},
           {"{\r\n\"中\": word}", "j:2:6: expected a value, found a bare word"},
           {"{} {}", "j:1:4: text after the end"},
           {R"(["\N"])", "j:1:3: unknown escape"},
           {R"(["\u12"])", "j:1:3: this escape needs 4"},
           {R"(["\ud83d"])", "half of a character"},
           {"[\n\"abc", "j:2:1: this string has no closing quote"},
           {"[1 /* x", "j:1:4: this comment has no closing"},
           {"{\"a\":[1}", "j:1:8: expected ']' to close the list at j:1:6"},
           {"{\"a\":1", "j:1:7: expected '}' to close the object at j:1:1"},
           {"{\"a\" 1}", "j:1:2: expected a key and ':'"},
           {"{\"a\":}", "j:1:6: expected a value, found '}'"},
           {"[1，2]", "j:1:3: unexpected character \"，\""},
       }) {
    EXPECT_REFUSED(Parse(text), message);
  }
}

TEST(JsonDialect, RefusesPastItsLimits) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(Parse(nested(kMaxDepth)).ToJson(), nested(kMaxDepth));
  EXPECT_REFUSED(Parse(nested(kMaxDepth + 1)), "limit of 64 levels");
  std::string many = "[";
  for (int i = 0; i < kMaxValues; ++i) many += "1,";
  EXPECT_REFUSED(Parse(many + "]"), "limit of 200000 values");
  EXPECT_REFUSED(Parse("['$a$a$a$a$a']", {{"a", std::string(1 << 20, 'x')}}), "limit of 4 MiB");
}

TEST(JsonDialect, AgreesWithAStrictParser) {
  EXPECT_TRUE(rc::check([] {
    const Node tree = RandomTree(3);
    const auto strict = nlohmann::ordered_json::parse(WriteJson(tree, 2));
    RC_ASSERT(ParseJson(strict.dump(1, '\t', /*ensure_ascii=*/true), "j").root.ToJson() == tree.ToJson());
  }));
}

TEST(JsonDialect, AnyTextParsesOrFailsWithAPlace) {
  EXPECT_TRUE(rc::check([] {
    const std::string text =
        Concatenation({"{", "}", "[", "]",  ":",  ",",  "\"", "'",  "\\", "\\u", "d83d",
                       "1", "a", "$", "${", "$x", "/*", "*/", "//", "\n", "中",  "\"k\":"});
    const std::string message = Refusal([&] { Parse("[" + text + "]", {{"x", "[\""}}); });
    RC_ASSERT(message == "no error" || std::regex_search(message, std::regex(R"(^j:\d+:\d+)")));
  }));
}

TEST(Variables, AreFilledInOnceByWholeName) {
  const Variables variables = {
      {"dt", "D"},    {"dt2", "E"},           {"n", "3"},        {"empty", ""}, {"a.b", "AB"},
      {"ref", "$dt"}, {"list", "'a', \"b\""}, {"member", "x: 1"}};
  for (const auto& [text, strict] : Cases{
           {"['$dt $dt2 ${dt}2 $dt_x $dt.x']", R"(["D E D2 $dt_x D.x"])"},
           {"['${a.b}', '${empty}', '$ref']", R"(["AB","","$dt"])"},
           {R"({"n":$n})", R"({"n":3})"},
           {"{n: 1${n}${n}, c: [${list}], ${member}, ${empty}}", R"({"n":133,"c":["a","b"],"x":1})"},
           {"{'dfs.${dt}.x': 1, k$n: 2}", R"({"dfs.D.x":1,"k3":2})"},
           {"['$gte V$SESSION $ $$ ${} ${hivevar:x} $[0]']",
            R"(["$gte V$SESSION $ $$ ${} ${hivevar:x} $[0]"])"},
           {"[/* ${unset} */ '\\u0024{dt}']", R"(["${dt}"])"},
       }) {
    EXPECT_EQ(Parse(text, variables).ToJson(), strict) << text;
  }
  EXPECT_REFUSED(Parse("[\n 'x${dt3}']", variables), "j:2:4: the variable ${dt3} is not defined (dt is)");
  EXPECT_REFUSED(Parse("[$unset]", variables), "the variable $unset is not defined");
  EXPECT_REFUSED(Parse("['${dt']", variables), "no closing brace");
  EXPECT_REFUSED(Parse("[${dt}]", variables), "j:1:2 (in the variable's value)");
  EXPECT_REFUSED(Parse("['$x']", {{"x", "\xD6\xD0"}}), "not UTF-8");
}

TEST(Variables, KeepAnyValueIntactInsideAString) {
  EXPECT_TRUE(rc::check([] {
    const std::string value = AwkwardText();
    const Node list = Parse(R"(["<${x}>", '$x'])", {{"x", value}});
    RC_ASSERT(list.children.size() == 2U);
    RC_ASSERT(list.children[0].text == "<" + value + ">");
    RC_ASSERT(list.children[1].text == value);
  }));
}

Variables Flags(std::string_view text) {
  Variables variables;
  ReadJvmFlags(text, "-p", variables);
  return variables;
}

TEST(JvmFlags, AreSplitAsAShellWould) {
  EXPECT_EQ(Flags(" -Da=1 -Db=x=y -Xmx1G -Da=2 -Dc"), (Variables{{"a", "2"}, {"b", "x=y"}, {"c", ""}}));
  EXPECT_EQ(Flags(R"("-Da=1" "-Db=2")"), (Variables{{"a", "1"}, {"b", "2"}}));
  for (const auto& [text, value] : Cases{
           {"-Dv='a b'", "a b"},
           {R"(-Dv="a b")", "a b"},
           {R"(-Dv=a\ b)", "a b"},
           {R"x(-Dv="id in ('a')")x", "id in ('a')"},
           {R"(-Dv="\"\\\n")", R"("\\n)"},
           {R"(-Dv='\t'\''')", R"(\t')"},
           {"-Dv=a\\\nb", "ab"},
           {"-Dv=\"$(id) `id` $HOME\"", "$(id) `id` $HOME"},
       }) {
    EXPECT_EQ(Flags(text).at("v"), value) << text;
  }
  EXPECT_REFUSED(Flags("-Dt=2024-03-15 00:00:00"), "a stray word follows -Dt");
  EXPECT_REFUSED(Flags("-Dt='a"), "quote is not closed");
  EXPECT_REFUSED(Flags("t=1"), "-Dname=value");
}

TEST(Scalars, ReadSizes) {
  EXPECT_EQ(ParseByteSize("1048576"), 1 << 20);
  EXPECT_EQ(ParseByteSize("1024m"), 1 << 30);
  EXPECT_EQ(ParseByteSize("1.5 KiB"), 1536);
  EXPECT_EQ(ParseByteSize("2", 1 << 20), 2 << 20);
  for (const char* text : {"", "m", "1x", "1mm", "99999999999t"}) EXPECT_FALSE(ParseByteSize(text)) << text;
}

class Binding : public testing::Test {
 protected:
  Options Bind(const std::string& text, const std::string& given = "{}", const std::string& site = "{}") {
    Parameters parameters(Parse(given), Parse(site));
    const OptionList declared = {&size_, &mode_, &flag_, &names_, &inner_};
    return {BindObject(Parse(text), declared, "p", parameters, Side::kReader), "p"};
  }

  const Option size_{.name = "size",
                     .type = OptionType::kInteger,
                     .default_value = "7",
                     .min = 1,
                     .aliases = {"batch"},
                     .parameters = {"source.size", "target.size"}};
  const Option mode_{.name = "mode", .default_value = "append", .choices = {"append", "nonConflict"}};
  const Option flag_{.name = "flag", .type = OptionType::kBool};
  const Option names_{.name = "names", .type = OptionType::kStringList};
  const Option url_{.name = "url", .required = true};
  const Option inner_{.name = "inner", .type = OptionType::kObjectList, .children = {&url_}};
};

TEST_F(Binding, CoercesAsDataXDoes) {
  const Options options =
      Bind("{batch: '3', mode: 'NONCONFLICT', flag: 'TRUE', names: 5, inner: {url: [1]}}");
  EXPECT_EQ(options.Integer(size_), 3);
  EXPECT_EQ(options.String(mode_), "nonConflict");
  EXPECT_TRUE(options.Bool(flag_));
  EXPECT_EQ(options.Strings(names_), std::vector<std::string>{"5"});
  EXPECT_EQ(options.Objects(inner_).at(0).String(url_), "[1]");
}

TEST_F(Binding, TakesEmptyValuesAsAbsent) {
  const Options options = Bind("{size: '', mode: '', flag: null, names: [''], inner: []}");
  for (const Option* option : {&size_, &mode_, &flag_, &names_, &inner_}) EXPECT_FALSE(options.Has(*option));
  EXPECT_EQ(options.Integer(size_), 7);
  EXPECT_EQ(options.String(mode_), "append");
}

TEST_F(Binding, NamesThePlaceAndTheKeyOfAWrongValue) {
  for (const auto& [text, message] : Cases{
           {"{size: 3.0}", "j:1:2: p.size: expected a whole number, found \"3.0\""},
           {"{size: 0}", "p.size: expected at least 1"},
           {"{flag: 1}", "p.flag: expected true or false"},
           {"{mode: 'x'}", "p.mode: expected one of append, nonConflict"},
           {"{names: ['a', {}]}", "j:1:15: p.names[1]: expected a string, found an object"},
           {"{inner: [{url: 'u'}, {}]}", "j:1:22: p.inner[1].url: required, but missing"},
           {"{inner: {url: ''}}", "p.inner[0].url: required, but empty"},
       }) {
    EXPECT_REFUSED(Bind(text), message);
  }
}

TEST_F(Binding, RanksParameterOverKeyOverSite) {
  EXPECT_EQ(Bind("{size: 1}", "{source.size: 2}", "{source.size: 3}").Integer(size_), 2);
  EXPECT_EQ(Bind("{size: 1}", "{}", "{source.size: 3}").Integer(size_), 1);
  EXPECT_EQ(Bind("{}", "{target.size: 2}", "{source.size: 3}").Integer(size_), 3);
}

TEST(Masking, FindsSecretsThatNoOptionDeclares) {
  HideLikelySecrets(Parse(R"({
    pasword: "marker-1", conf: {"fs.s3a.secret.key": "marker-2", "ssl.keystore.password": 73318841},
    url: ["jdbc:mysql://u:marker-3@h/db?a=1&password=marker%2D4&b=kept-1", "jdbc:sqlserver://h;PWD=marker-5;c=kept-2"],
    "source.urlSuffix": "trustCertificateKeyStorePassword=marker-6", password: "marker\"7",
    where: "secret=kept-3", usePassword: "true"})"));
  EXPECT_EQ(
      MaskSecrets(R"(marker-1 marker-2 marker-3 marker-4 marker%2D4 marker-5 marker-6 marker\"7 73318841)"),
      "****** ****** ****** ****** ****** ****** ****** ****** ******");
  EXPECT_EQ(MaskSecrets("kept-1 kept-2 kept-3 true"), "kept-1 kept-2 kept-3 true");
}

class DateExpressions : public testing::Test {
 protected:
  static void UseZone(const char* zone) {
    setenv("TZ", zone, 1);
    tzset();
  }
  void SetUp() override { UseZone("CST-8"); }
  void TearDown() override {
    unsetenv("TZ");
    tzset();
  }

  static std::string Expand(const std::string& body, const char* base = "2024-03-15 02:30:45") {
    return ExpandDateExpressions("$[" + body + "]", ParseLocalTime(base).value());
  }
};

TEST_F(DateExpressions, GiveDolphinSchedulersResults) {
  for (const auto& [body, result] : Cases{
           {"yyyyMMddHHmmss", "20240315023045"},
           {"yyyyMMdd", "20240315"},
           {"yyyy-MM-dd", "2024-03-15"},
           {"HHmmss", "023045"},
           {"yyyy-MM-dd HH:mm:ss", "2024-03-15 02:30:45"},
           {"yyyy-MM-dd'T'HH:mm:ss", "2024-03-15T02:30:45"},
           {"yyyyMM01", "20240301"},
           {"yyyy-MM-dd 00:00:00", "2024-03-15 00:00:00"},
           {"yyyy-MM-dd 00:00:00-1", "2024-03-14 00:00:00"},
           {"yyyyMMdd-1", "20240314"},
           {"yyyy-MM-dd-1", "2024-03-14"},
           {"yyyyMMdd+1", "20240316"},
           {"yyyyMMdd-15", "20240229"},
           {"yyyyMMdd+7*2", "20240329"},
           {"yyyyMMdd-7*1", "20240308"},
           {"yyyyMMdd+1-3", "20240313"},
           {"HHmmss-1/24", "013045"},
           {"yyyyMMddHH-3/24", "2024031423"},
           {"HHmmss+1/24/60", "023145"},
           {"HHmmss-30/24/60", "020045"},
           {"HHmmss+1/7", "055545"},
           {"timestamp(yyyyMMddHHmmss)", "1710441045"},
           {"timestamp(yyyyMMddHHmmss-1)", "1710354645"},
           {"timestamp(month_begin(yyyyMMdd000000,0))", "1709222400"},
           {"add_months(yyyyMMdd,-1)", "20240215"},
           {"add_months(yyyyMMdd,12*1)", "20250315"},
           {"add_months(yyyy-MM,-3)", "2023-12"},
           {"month_begin(yyyyMMdd,0)", "20240301"},
           {"month_begin(yyyyMMdd,-1)", "20240229"},
           {"month_begin(yyyyMMddHHmmss,1)", "20240302023045"},
           {"month_end(yyyyMMdd,0)", "20240331"},
           {"month_end(yyyyMMdd,1)", "20240401"},
           {"week_begin(yyyyMMdd,0)", "20240311"},
           {"week_begin(yyyyMMdd,-7)", "20240304"},
           {"week_end(yyyyMMdd,0)", "20240317"},
           {"week_end(yyyyMMdd,-1)", "20240316"},
           {"this_day(yyyy-MM-dd)", "2024-03-15"},
           {"last_day(yyyy-MM-dd)", "2024-03-14"},
           {"month_first_day(yyyy-MM-dd)", "2024-03-01"},
           {"month_first_day(yyyy-MM-dd,-1)", "2024-02-01"},
           {"month_last_day(yyyy-MM-dd,-1)", "2024-02-29"},
           {"week_first_day(yyyy-MM-dd,-1)", "2024-03-04"},
           {"week_last_day(yyyy-MM-dd,-1)", "2024-03-10"},
           {"year_week(yyyy-MM-dd)", "2024-11"},
           {"year_week(yyyyMMdd)", "202411"},
           {"year_week(yyyyMMdd,5)", "202412"},
           {"timestamp(yyyyMMdd000000)", "1710432000"},
           {"add_months(yyyyMMdd, -1)", "20240215"},
       }) {
    EXPECT_EQ(Expand(body), result) << body;
  }
  EXPECT_EQ(Expand("add_months(yyyyMMdd,-1)", "2024-03-31"), "20240229");
  EXPECT_EQ(Expand("week_begin(yyyyMMdd,0)", "20240317"), "20240311");
  EXPECT_EQ(Expand("yy年M月d日 hh a EEE MMMM SSS", "2024-03-05T13:00:00"), "24年3月5日 01 PM Tue March 000");
}

TEST_F(DateExpressions, AreRightWhereDolphinSchedulerIsNot) {
  EXPECT_EQ(Expand("add_months(yyyyMMdd,-1+2)"), "20240415");
  EXPECT_EQ(Expand("year_week(yyyy-MM-dd)", "2024-12-30"), "2025-01");
  EXPECT_EQ(Expand("year_week(yyyy-MM-dd)", "2021-01-01"), "2020-53");
  EXPECT_EQ(Expand("yyyy-MM'-01'"), "2024-03-01");
  for (const std::string path : {"0", "10", "*", "last-1", "0 to 3", "'address'", "\"ssn\"", ""}) {
    EXPECT_EQ(Expand(path), "$[" + path + "]");
  }
}

TEST_F(DateExpressions, ShiftByElapsedTimeAcrossAClockChange) {
  UseZone("EST5EDT,M3.2.0,M11.1.0");
  EXPECT_EQ(Expand("dd HH-1", "2024-03-10 12:00:00"), "09 11");
  EXPECT_EQ(Expand("last_day(dd HH)", "2024-03-10 12:00:00"), "09 12");
}

TEST_F(DateExpressions, RefuseWrongAndAmbiguousForms) {
  for (const std::string body :
       {"timestamp(yyyyMMdd)", "timestamp()", "add_months(yyyyMMdd)", "month_begin(yyyyMMdd)",
        "yyyy-MM-ddTHH", "yyyyMMdd-(1+1)", "yyyyMMdd-1-1", "yyyyMMdd-1+2", "yyyyMMdd - 1", "yyyyMMdd -1",
        "yyyyMMdd-0.5", "HHmmss+1/24/60/60", "yyyyMMdd-1/0", "yyyyMMdd+99999999999", "add_days(yyyyMMdd,1)",
        "yyyy-01-01", "this_day(yyyyMMdd)-1", "year_week(yyyy,8)", "yyyy'T"}) {
    EXPECT_REFUSED(Expand(body), "$[" + body + "]: ");
  }
  EXPECT_REFUSED(Expand("yyyy-MM-01"), "month_begin(yyyy-MM-dd,0)");
  for (const char* time : {"2024-02-30", "2024-03-15 24:00:00", "01/02/2024", ""})
    EXPECT_FALSE(ParseLocalTime(time));
}

}  // namespace
}  // namespace sluice::job
