#include "services/pacs/filer.h"

#include "absl/log/log.h"
#include "common/base/files.h"
#include "common/base/sha256.h"
#include "common/client/clip_upload.h"
#include "common/client/exam_upload.h"
#include "common/dicom/frame_splitter.h"
#include "common/dicom/identity.h"

namespace sonofold::pacs {
namespace {

constexpr const char* kNoUids =
    "the image lacks a study, series or instance UID, so results cannot refer to it";

// It says nothing of the patient.
std::string KeyOf(const std::string& study_uid, const std::string& patient_id) {
  return Sha256(absl::StrCat(study_uid, "/", patient_id)).substr(0, 32);
}

}  // namespace

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
         absl::IsDeadlineExceeded(status) || absl::IsCancelled(status) ||
         absl::IsUnimplemented(status) || absl::IsUnauthenticated(status) ||
         absl::IsAborted(status);
}

absl::Status Filer::TakeImage(const std::string& id) const {
  if (options_.per_image || spool_.LoadResults(id)) return FileImage(id);
  ASSIGN_OR_RETURN(const Call call, Reach(id));
  v1::AnalyzeExamRequest request;
  request.mutable_options()->mutable_extras()->set_records(true);
  request.mutable_options()->set_operating_point(options_.operating_point);
  const auto exams = UploadExam(gateway_, call, request, {FileOnDisk("", spool_.Queued(id))});
  if (MayPass(exams.status())) metrics_.CountRetry("gateway");
  RETURN_IF_ERROR(exams.status());
  if (exams->empty() || exams->front().images().empty()) return Invalid("the file holds no image");
  const v1::AnalyzeExamResponse& exam = exams->front();
  const v1::ExamImage& image = exam.images(0);
  const absl::Status read =
      image.record().has_result() ? absl::OkStatus() : Invalid(image.not_assessed_reason());
  if (exam.study().uid().empty()) return read.ok() ? Invalid(kNoUids) : read;

  v1::AnalyzeExamRequest record;
  *record.add_images() = image;
  if (const absl::Status kept =
          spool_.AddToStudy(KeyOf(exam.study().uid(), exam.patient().id()), id, record);
      !kept.ok()) {
    LOG(WARNING) << id << " is filed by itself: " << kept.message();  // Only that makes room.
    return FileImage(id);
  }
  RETURN_IF_ERROR(read);  // Its study now says so too.
  metrics_.Count("analysed");
  return spool_.Remove(id);
}

absl::Status Filer::FileImage(const std::string& id) const {
  std::optional<v1::ClassifyResponse> results = spool_.LoadResults(id);
  if (!results) {
    ASSIGN_OR_RETURN(const Call call, Reach(id));
    v1::ClipOptions options;
    *options.mutable_extras() = options_.kinds.extras();
    options.set_operating_point(options_.operating_point);
    // A still image is a clip of one frame, and a clip is never degraded.
    absl::StatusOr<ClipResult> clip = UploadClip(gateway_, call, spool_.Queued(id), options);
    if (MayPass(clip.status())) metrics_.CountRetry("gateway");
    RETURN_IF_ERROR(clip.status());
    if (clip->summary.dicom_objects().empty()) return Invalid(kNoUids);
    results = std::move(clip->summary);
    // Kept, so that a delivery that breaks off ends with the same answer even under a new bundle.
    // On a full disk it goes ahead anyway, since only delivering makes room.
    const absl::Status saved = spool_.SaveResults(id, *results);
    LOG_IF(WARNING, !saved.ok()) << saved.message();
  }
  RETURN_IF_ERROR(Send(results->dicom_objects()));
  metrics_.Count("delivered");
  LOG(INFO) << id << " is delivered";
  return spool_.Remove(id);
}

std::vector<std::string> Filer::DueStudies() const {
  std::vector<std::string> keys = spool_.OpenStudies();
  std::erase_if(keys, [&](const std::string& key) {
    return spool_.QuietTime(key) < absl::Seconds(options_.quiet_seconds);
  });
  for (const std::string& id : keys.empty() ? keys : spool_.QueuedIds()) {
    const absl::StatusOr<dicom::Header> header = dicom::ReadHeader(spool_.Queued(id));
    if (!header.ok()) continue;
    const dicom::Identity identity = dicom::IdentityOf(*header);
    std::erase(keys, KeyOf(identity.study_uid, identity.patient_id));
  }
  return keys;
}

absl::Status Filer::FileStudy(const std::string& key) const {
  ASSIGN_OR_RETURN(const Call call, Reach(key));
  ASSIGN_OR_RETURN(v1::AnalyzeExamRequest request, spool_.LoadStudy(key));
  *request.mutable_options()->mutable_extras() = options_.kinds.exam_extras();
  request.mutable_options()->set_operating_point(options_.operating_point);
  const auto exams = UploadExam(gateway_, call, std::move(request));
  if (MayPass(exams.status())) metrics_.CountRetry("gateway");
  RETURN_IF_ERROR(exams.status());

  v1::AnalyzeExamRequest filed;
  for (const v1::AnalyzeExamResponse& exam : *exams) {
    if (exam.images().empty()) continue;  // Only reports are left under a name that was corrected.
    if (exam.dicom_objects().empty()) return Invalid(kNoUids);
    RETURN_IF_ERROR(Send(exam.dicom_objects()));
    for (const v1::DicomObject& object : exam.dicom_objects()) {
      if (object.kind() == v1::DICOM_KIND_STRUCTURED_REPORT ||
          object.kind() == v1::DICOM_KIND_PDF) {
        filed.add_files()->set_data(object.data());
      }
    }
  }
  metrics_.CountStudy("delivered");
  LOG(INFO) << "study " << key << " is delivered";
  return spool_.CloseStudy(key, filed);
}

absl::StatusOr<Call> Filer::Reach(const std::string& id) const {
  const auto model =
      gateway_.get_model_info({.deadline = absl::Now() + absl::Seconds(10)}, {}).Wait();
  if (model.ok())
    return Call{.request_id = RequestId(id), .deadline = absl::Now() + absl::Hours(1)};
  metrics_.CountRetry("gateway");
  return absl::UnavailableError(
      absl::StrCat("cannot reach the gateway: ", model.status().message()));
}

absl::Status Filer::Send(const Results& results) const {
  absl::Status sent = deliver_(results);
  if (MayPass(sent)) metrics_.CountRetry("pacs");
  return sent;
}

}  // namespace sonofold::pacs
