#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Property tests are repeatable unless the caller asks for another seed.
  setenv("RC_PARAMS", "seed=20270102 max_success=200", /*replace=*/0);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
