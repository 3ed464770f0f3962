#include "services/web/pacs_api.h"

#include "common/client/dicom_kinds.h"
#include "common/serving/log.h"
#include "services/web/requests.h"

namespace sonofold::web {
namespace {

constexpr const char* kJson = "application/json";

void Audit(const Call& call, const char* event, const std::string& study,
           const std::string& instance = "") {
  LogAudit({{"message", event},
            {"request_id", call.request_id},
            {"caller", call.caller},
            {"study_instance_uid", study},
            {"sop_instance_uid", instance}});
}

absl::StatusOr<std::string> SignAndSend(const Api& gateway, const Archive& archive,
                                        const Call& call, const HttpRequest& http) {
  v1::AnalyzeExamRequest request;
  RETURN_IF_ERROR(ReadJson(http, request));
  request.mutable_options()->set_sign(true);
  *request.mutable_options()->mutable_extras() = DicomKinds().exam_extras();
  request.mutable_options()->mutable_extras()->set_pdf(true);
  request.mutable_options()->mutable_extras()->set_fhir(true);
  ASSIGN_OR_RETURN(const auto exams, UploadExam(gateway, call, std::move(request)));
  const v1::AnalyzeExamResponse& exam = exams.at(0);
  if (exam.dicom_objects().empty()) return Invalid("only a DICOM study can be sent to the PACS");
  const absl::Status stored = archive.Store(exam.dicom_objects());
  Audit(call, stored.ok() ? "a signed report is sent" : "a signed report could not be sent",
        exam.study().uid());
  RETURN_IF_ERROR(stored);
  return ExamsToJson(exams);
}

absl::StatusOr<HttpResponse> Reply(absl::StatusOr<std::string> body, const char* type) {
  RETURN_IF_ERROR(body.status());
  return HttpResponse{200, *std::move(body), type};
}

}  // namespace

absl::StatusOr<HttpResponse> CallPacs(const Api& gateway, const Archive& archive, const Call& call,
                                      const HttpRequest& http) {
  if (archive.url.empty()) return absl::NotFoundError("no PACS is set; give --dicomweb");
  if (call.caller.empty()) {
    return absl::PermissionDeniedError(
        "the PACS is only for those who sign in; give the gateway --tokens");
  }
  const auto value = [&](const char* name) {
    const auto found = http.query.find(name);
    return found == http.query.end() ? "" : found->second;
  };
  if (http.path == "/v1/pacs/studies") {
    Audit(call, "the PACS is searched", "");
    return Reply(archive.FindStudies(http.query), kJson);
  }
  if (http.path == "/v1/pacs/instances") {
    Audit(call, "a study is opened", value("study"));
    return Reply(archive.ListInstances(value("study")), kJson);
  }
  if (http.path == "/v1/pacs/instance") {
    Audit(call, "an object is opened", value("study"), value("instance"));
    return Reply(archive.Retrieve(value("study"), value("series"), value("instance")),
                 "application/dicom");
  }
  if (http.path == "/v1/pacs/sign") return Reply(SignAndSend(gateway, archive, call, http), kJson);
  return absl::NotFoundError(
      "there are only studies, instances, instance and sign under /v1/pacs/");
}

}  // namespace sonofold::web
