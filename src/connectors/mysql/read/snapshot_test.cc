#include "connectors/mysql/read/snapshot.h"

#include <gtest/gtest.h>

namespace sluice::mysql {
namespace {

std::optional<std::string> Writers(int next_id, std::string_view transactions) {
  return WritersIn(
      fmt::format("TRANSACTIONS\n------------\nTrx id counter {}\n{}\nFILE I/O\n", next_id, transactions));
}

TEST(WritersIn, ChangesWithEveryCommit) {
  const auto before = Writers(90, "---TRANSACTION 85, ACTIVE 3 sec");
  ASSERT_TRUE(before);
  EXPECT_NE(Writers(90, ""), before);
  EXPECT_NE(Writers(91, "---TRANSACTION 85, ACTIVE 3 sec"), before);
  EXPECT_FALSE(Writers(90, "---TRANSACTION 85, ACTIVE (PREPARED) 3 sec committing"));
  EXPECT_FALSE(Writers(90, "... truncated...\n---TRANSACTION 85, ACTIVE 3 sec"));
  EXPECT_FALSE(WritersIn(""));
}

TEST(WritersIn, IgnoresReadersAndTheTime) {
  EXPECT_EQ(Writers(90, "---TRANSACTION 85, ACTIVE 3 sec"),
            Writers(90,
                    "---TRANSACTION 421938475, not started\n---TRANSACTION (0x7f00), ACTIVE 0 sec\n"
                    "---TRANSACTION 85, ACTIVE 4 sec inserting"));
}

}  // namespace
}  // namespace sluice::mysql
