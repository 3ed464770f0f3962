#include "services/gateway/exam.h"

#include <deque>

#include "common/exam/exam.h"
#include "common/exam/words.h"
#include "common/imaging/limits.h"
#include "common/serving/log.h"
#include "services/gateway/exam_file.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;
using ExamStream = Stream<v1::AnalyzeExamRequest, v1::AnalyzeExamResponse>;
using Chunk = std::optional<std::string>;

constexpr size_t kFilesAtOnce = 6;
constexpr size_t kLargeFileBytes = 8 << 20;  // Such files are analysed one at a time.
constexpr size_t kFirstPartBytes = 1 << 20;  // Enough for a header, or for a whole report.

// The caller's messages, as files and as what has been analysed.
class Intake {
 public:
  Intake(const Services& services, const Call& call, const ExamStream& stream)
      : services_(services), call_(call), stream_(stream) {}

  // Each file becomes an image or a report of the request. Nothing is still running at the end.
  Future<v1::AnalyzeExamRequest> TakeAll() {
    const absl::StatusOr<bool> taken = co_await Attempt(TakeFiles());
    const auto rest = co_await All(
        std::vector(std::move_iterator(running_.begin()), std::move_iterator(running_.end())));
    co_await taken.status();
    for (const auto& found : rest) {
      co_await found.status();
      co_await Keep(*found);
    }
    co_return std::move(analysed_);
  }

 private:
  Future<bool> TakeFiles() {
    while (std::optional<v1::ExamFile> first = co_await NextPart()) {
      while (in_file_ && first->data().size() < kFirstPartBytes) {
        first->mutable_data()->append((co_await NextOfFile()).value());
      }
      // One that is still arriving must be done before the stream is read again.
      const bool alone = in_file_ || first->data().size() > kLargeFileBytes;
      FileJob job{
          asked_, analysed_.options().extras().all_pictures(), *std::move(first),
          [this, more = in_file_] { return more ? NextOfFile() : Ready<Chunk>(std::nullopt); }};
      running_.push_back(AnalyzeExamFile(services_, call_, std::move(job)));
      while (running_.size() >= (alone ? 1 : kFilesAtOnce)) {
        Future<v1::AnalyzeExamRequest> oldest = std::move(running_.front());
        running_.pop_front();
        co_await Keep(co_await std::move(oldest));
      }
      while (in_file_) co_await NextOfFile();  // The rest of one that could not be read.
    }
    co_return true;
  }

  Future<std::optional<v1::ExamFile>> NextPart() {
    while (parts_.empty()) {
      std::optional<v1::AnalyzeExamRequest> message = co_await stream_.read();
      co_await call_.CheckWanted();  // A broken stream ends like a finished one.
      if (!message) co_return std::nullopt;
      if (std::exchange(begun_, true)) {
        if (message->has_options())
          co_return absl::FailedPreconditionError("options may come only in the first message");
      } else {
        asked_ = co_await Ready(CheckRequest(message->options(), services_.bundle));
      }
      message_memory_ = co_await Ready(call_.Reserve(message->ByteSizeLong()));
      for (v1::ExamFile& part : *message->mutable_files()) parts_.push_back(std::move(part));
      message->clear_files();
      co_await Keep(*message);
    }
    v1::ExamFile part = std::move(parts_.front());
    parts_.pop_front();
    in_file_ = part.continues();
    co_return part;
  }

  Future<Chunk> NextOfFile() {
    if (!in_file_) co_return std::nullopt;
    std::optional<v1::ExamFile> part = co_await NextPart();
    if (!part) co_return absl::FailedPreconditionError("the last file says that it continues");
    co_return std::move(*part->mutable_data());
  }

  absl::Status Keep(const v1::AnalyzeExamRequest& found) {
    analysed_.MergeFrom(found);
    if (analysed_.images_size() + analysed_.earlier_reports_size() > kMaxExamImages) {
      return absl::OutOfRangeError(
          absl::StrCat("the call is over the limit of ", kMaxExamImages, " images"));
    }
    kept_bytes_ += found.ByteSizeLong();
    if (kept_bytes_ > kMaxExamBytes) {
      return absl::OutOfRangeError(
          absl::StrCat("the images' records are over the limit of ", kMaxExamBytes >> 20, " MiB"));
    }
    kept_memory_.reset();
    ASSIGN_OR_RETURN(kept_memory_, call_.Reserve(2 * kept_bytes_));  // Documents need a copy.
    return absl::OkStatus();
  }

  const Services& services_;
  const Call& call_;
  const ExamStream& stream_;
  AnalysisRequest asked_;
  bool begun_ = false;
  bool in_file_ = false;
  std::deque<v1::ExamFile> parts_;
  std::deque<Future<v1::AnalyzeExamRequest>> running_;
  v1::AnalyzeExamRequest analysed_;
  size_t kept_bytes_ = 0;
  Lease message_memory_;
  Lease kept_memory_;
};

exam::Setting SettingOf(const Bundle& bundle, const Call& call, const v1::ExamOptions& options) {
  const bool specific = options.operating_point() == v1::OPERATING_POINT_HIGH_SPECIFICITY;
  const Thresholds& thresholds = bundle.thresholds();
  return {.scale = {specific ? thresholds.high_specificity : thresholds.high_sensitivity,
                    bundle.bands()},
          .provenance = ProvenanceOf(bundle, call),
          .caller = call.caller,
          .now = absl::Now()};
}

Future<exam::Exam> WithDocuments(const Services& services, Call call, v1::ExamExtras extras,
                                 exam::Exam exam) {
  if (extras.pdf() || extras.fhir() || extras.dicom_pdf() || extras.structured_report() ||
      extras.secondary_capture() || extras.segmentation()) {
    pb::ReportRequest request;
    request.set_bundle_digest(services.bundle.digest());
    *request.mutable_extras() = extras;
    *request.mutable_exam() = exam;
    pb::ReportResponse made = co_await services.backends.report(call, std::move(request));
    exam.set_pdf(std::move(*made.mutable_documents()->mutable_pdf()));
    exam.set_fhir_json(made.documents().fhir_json());
    exam.mutable_dicom_objects()->Swap(made.mutable_documents()->mutable_dicom_objects());
  }
  if (!extras.records() && !extras.all_pictures()) {
    for (v1::ExamImage& image : *exam.mutable_images()) image.clear_record();
  }
  co_return exam;
}

}  // namespace

Future<bool> AnalyzeExam(const Services& services, Call call, ExamStream stream) {
  Intake intake(services, call, stream);
  absl::StatusOr<v1::AnalyzeExamRequest> analysed = co_await Attempt(intake.TakeAll());
  // Until here they had other codes, so as not to pass for the fault of one file.
  if (absl::IsFailedPrecondition(analysed.status()) || absl::IsOutOfRange(analysed.status())) {
    co_return Invalid(analysed.status().message());
  }
  co_await analysed.status();
  const v1::ExamExtras extras = analysed->options().extras();
  const exam::Setting setting = SettingOf(services.bundle, call, analysed->options());
  std::vector<exam::Exam> exams = co_await services.workers.Submit(
      call.ForOneFrame(), [&] { return exam::ComposeExams(*std::move(analysed), setting); });
  for (exam::Exam& plain : exams) {
    exam::Exam whole =
        co_await WithDocuments(services, call.ForOneFrame(), extras, std::move(plain));
    if (exam::IsSigned(whole)) {
      LogAudit({{"message", "a report is signed"},
                {"request_id", call.request_id},
                {"caller", call.caller},
                {"reader", whole.reading().reader()},
                {"study_instance_uid", whole.study().uid()}});
    }
    stream.write(std::move(whole));
    co_await stream.flush();
  }
  co_return true;
}

}  // namespace sonofold
