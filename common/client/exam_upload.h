// Examinations, sent to AnalyzeExam. For the API's clients.

#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <memory>
#include <string>
#include <vector>

#include "common/client/api.h"

namespace sonofold {

struct NamedFile {
  std::string name;  // In UTF-8.
  // It is called when the file's turn comes. One that cannot be opened is listed as not assessed.
  std::function<absl::StatusOr<std::unique_ptr<std::istream>>()> open;
};

NamedFile FileOnDisk(std::string name, const std::filesystem::path& path);
NamedFile FileInMemory(std::string name, std::string bytes);

// Sends all that `request` holds, however large, and then the files. Blocks.
absl::StatusOr<std::vector<v1::AnalyzeExamResponse>> UploadExam(const Api& api, const Call& call,
                                                                v1::AnalyzeExamRequest request,
                                                                std::vector<NamedFile> files = {});

}  // namespace sonofold
