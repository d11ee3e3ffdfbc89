#include "connectors/sql/write/plan.h"

#include <gtest/gtest.h>
#include "connectors/sql/table_names.h"

namespace sluice::sql::write {
namespace {

using enum Statement::Effect;
using enum Plan::Route;

constexpr Lexicon kMysql{.backslash_escapes = true, .mysql_comments = true};

std::vector<Statement> Script(std::string_view text) { return ParseScript(text, kMysql, /*split=*/true); }

TEST(ScriptTest, TellsWhatAStatementDoes) {
  for (const auto& [text, effect] : std::vector<std::pair<std::string_view, Statement::Effect>>{
           {"/* why */ Delete from t", kDelete},
           {"with old as (delete from t returning *) select 1", kDelete},
           {"update t set note = 'delete; drop'", kRows},
           {"set @day = 1", kRows},
           {"set autocommit = 1", kUnknown},
           {"truncate a, b", kTruncate},
           {"create index i on t (a)", kDefinition},
           {"create index concurrently i on t (a)", kUnknown},
           {"/*!40000 alter table t disable keys */", kUnknown},
           {"create procedure p() begin delete from t; end", kUnknown},
           {"call p()", kUnknown}}) {
    const auto statements = Script(text);
    ASSERT_EQ(statements.size(), 1) << text;
    EXPECT_EQ(statements[0].effect, effect) << text;
  }
  EXPECT_TRUE(Script(" ; -- nothing").empty());
  EXPECT_EQ(ParseScript("delete from a; drop table b", kMysql, /*split=*/false)[0].effect, kUnknown);
}

TEST(ScriptTest, NamesTheTableOnlyOfAPlainTruncate) {
  EXPECT_EQ(Script("TRUNCATE TABLE `d`.t;")[0].table, "`d`.t");
  EXPECT_EQ(Script("truncate t restart identity")[0].table, "");
  EXPECT_EQ(Script("truncate")[0].table, "");
}

TEST(ScriptTest, KnowsWhatChangesColumns) {
  using enum Statement::Shaping;
  EXPECT_EQ(Script("create table if not exists t (a int)")[0].shaping, kCreatesIfMissing);
  EXPECT_EQ(Script("drop table if exists t")[0].shaping, kChangesColumns);
  EXPECT_EQ(Script("alter table t add b int")[0].shaping, kChangesColumns);
  EXPECT_EQ(Script("alter table t add partition (partition p values in (1))")[0].shaping, kNone);
  EXPECT_EQ(Script("alter table t truncate partition p")[0].shaping, kNone);
}

TEST(NamesTest, CutsAtDotsOutsideQuotes) {
  using Parts = std::vector<std::string>;
  EXPECT_EQ(NameParts("db . t"), (Parts{"db", "t"}));
  EXPECT_EQ(NameParts("`a.``b`.[c.d]"), (Parts{"a.`b", "c.d"}));
  EXPECT_EQ(NameParts("\"open"), Parts{"\"open"});
}

TEST(PlanTest, KeepsInTheTransactionWhatFollowsTheLastFinalStatement) {
  const auto pre_sql = Script("delete from a; drop index i on t; delete from t");
  const Plan held_back = ChoosePlan({.pre_sql = pre_sql});
  EXPECT_EQ(held_back.route, kSpool);
  EXPECT_EQ(held_back.before.size(), 2);
  EXPECT_EQ(held_back.within.size(), 1);

  const Plan atomic = ChoosePlan({.traits = {.transactional_ddl = true}, .pre_sql = pre_sql});
  EXPECT_EQ(atomic.route, kSpool);
  EXPECT_EQ(atomic.within.size(), 3);
}

TEST(PlanTest, AnUpsertThatRebuildsItsTableIsAtomic) {
  EXPECT_FALSE(ChoosePlan({.pre_sql = Script("update t set live = 0"), .idempotent = true}).one_transaction);
  EXPECT_TRUE(ChoosePlan({.pre_sql = Script("delete from t"), .idempotent = true}).one_transaction);
}

}  // namespace
}  // namespace sluice::sql::write
