// What every test needs: status matchers, scratch folders and the real data.

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "common/base/files.h"
#include "common/base/status.h"

// Skips the test where there is no real data. If the variable is set, missing data is a failure.
#define REQUIRE_REAL_DATA()                                                              \
  if (std::getenv("SONOFOLD_TEST_DATA") == nullptr) {                                    \
    GTEST_SKIP() << "set SONOFOLD_TEST_DATA to the folder that holds data/manifest.csv"; \
  }                                                                                      \
  ASSERT_TRUE(std::filesystem::exists(RealData("manifest.csv")))

namespace sonofold {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline std::filesystem::path RealData(const std::string& name) {
  return std::filesystem::path(std::getenv("SONOFOLD_TEST_DATA")) / "data" / name;
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return arg.ok();
}

MATCHER_P2(Fails, code, words, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && status.message().find(words) != std::string_view::npos;
}

inline auto IsInvalid(const std::string& words) {
  return Fails(absl::StatusCode::kInvalidArgument, words);
}

// A new folder, removed with all in it at the end of the test.
class Scratch {
 public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "sonofold-test-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  ~Scratch() { std::filesystem::remove_all(path_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string operator/(const std::string& name) const { return path_ / name; }

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    EXPECT_THAT(WriteFile(path_ / name, content), IsOk());
    return path_ / name;
  }

  std::string Read(const std::string& name) const { return ReadFile(path_ / name).value(); }

 private:
  std::filesystem::path path_;
};

}  // namespace sonofold
