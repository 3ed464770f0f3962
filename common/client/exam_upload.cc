#include "common/client/exam_upload.h"

#include <deque>
#include <fstream>
#include <ranges>
#include <sstream>

#include "common/imaging/limits.h"

namespace sonofold {
namespace {

constexpr size_t kPartBytes = 8 << 20;  // Most images then go whole, and so side by side.

class Messages {
 public:
  Messages(v1::AnalyzeExamRequest request, std::vector<NamedFile> files)
      : files_(std::from_range, files | std::views::as_rvalue) {
    for (v1::ExamImage& image : *request.mutable_images())
      *ready_.emplace_back().add_images() = std::move(image);
    for (v1::ExamFile& file : *request.mutable_files())
      *ready_.emplace_back().add_files() = std::move(file);
    request.clear_images();
    request.clear_files();
    ready_.push_front(std::move(request));
  }

  absl::StatusOr<std::optional<v1::AnalyzeExamRequest>> Next() {
    v1::AnalyzeExamRequest message;
    if (!ready_.empty()) {
      message = std::move(ready_.front());
      ready_.pop_front();
      return message;
    }
    if (input_ == nullptr) {
      if (files_.empty()) return std::nullopt;
      const NamedFile file = std::move(files_.front());
      files_.pop_front();
      absl::StatusOr<std::unique_ptr<std::istream>> opened = file.open();
      if (!opened.ok()) return Unopened(file.name, opened.status());
      input_ = *std::move(opened);
      name_ = file.name;
    }
    v1::ExamFile& part = *message.add_files();
    part.set_name(name_);
    part.mutable_data()->resize_and_overwrite(kPartBytes, [&](char* bytes, size_t room) {
      return input_->read(bytes, static_cast<std::streamsize>(room)).gcount();
    });
    part.mutable_data()->shrink_to_fit();
    if (input_->bad()) return absl::DataLossError("cannot read " + name_);
    part.set_continues(input_->peek() != EOF);
    if (!part.continues()) input_.reset();
    return message;
  }

 private:
  v1::AnalyzeExamRequest Unopened(const std::string& name, const absl::Status& why) {
    v1::AnalyzeExamRequest message;
    v1::ExamImage& image = *message.add_images();
    image.set_id(absl::StrCat("unread-", ++unopened_));
    image.set_name(name);
    image.set_outcome(v1::OUTCOME_NOT_ASSESSED);
    image.set_not_assessed_reason(why.message());
    return message;
  }

  std::deque<v1::AnalyzeExamRequest> ready_;
  std::deque<NamedFile> files_;
  std::unique_ptr<std::istream> input_;
  std::string name_;
  int unopened_ = 0;
};

}  // namespace

NamedFile FileOnDisk(std::string name, const std::filesystem::path& path) {
  return {std::move(name), [path] -> absl::StatusOr<std::unique_ptr<std::istream>> {
            std::error_code error;
            const uintmax_t size = std::filesystem::file_size(path, error);
            if (error) return absl::ErrnoToStatus(error.value(), "cannot read the file");
            if (size > kMaxClipBytes) return Invalid(kClipTooLarge);
            auto input = std::make_unique<std::ifstream>(path, std::ios::binary);
            if (!*input) return absl::ErrnoToStatus(errno, "cannot read the file");
            return input;
          }};
}

NamedFile FileInMemory(std::string name, std::string bytes) {
  return {std::move(name), [bytes = std::move(bytes)] mutable {
            return std::make_unique<std::istringstream>(std::move(bytes));
          }};
}

absl::StatusOr<std::vector<v1::AnalyzeExamResponse>> UploadExam(const Api& api, const Call& call,
                                                                v1::AnalyzeExamRequest request,
                                                                std::vector<NamedFile> files) {
  Messages messages(std::move(request), std::move(files));
  std::vector<v1::AnalyzeExamResponse> exams;
  const auto read = [&] { return Ready(messages.Next()); };
  const auto write = [&](v1::AnalyzeExamResponse exam) { exams.push_back(std::move(exam)); };
  RETURN_IF_ERROR(api.analyze_exam(call, {read, write}).Wait().status());
  return exams;
}

}  // namespace sonofold
