#include "services/web/http_api.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "absl/strings/ascii.h"
#include "common/client/clip_upload.h"
#include "common/imaging/limits.h"
#include "common/lesion/messages/json.h"
#include "services/web/pacs_api.h"
#include "services/web/requests.h"

namespace sonofold::web {
namespace {

constexpr BodyLimit kFileLimit{.bytes = kMaxMessageBytes, .copies = 3};

template <typename Request, typename Response>
absl::StatusOr<std::string> Forward(const Endpoint<Request, Response>& endpoint, const Call& call,
                                    const HttpRequest& http) {
  Request request;
  if (HasJson(http)) {
    RETURN_IF_ERROR(ReadJson(http, request));
  } else {
    ASSIGN_OR_RETURN(*request.mutable_image()->mutable_data(), http.read_body(kFileLimit));
  }
  RETURN_IF_ERROR(SetOptions(http, request));
  ASSIGN_OR_RETURN(const Response reply, endpoint(call, std::move(request)).Wait());
  return ToJson(reply);
}

absl::StatusOr<std::string> ForwardClip(const Api& gateway, const Call& call,
                                        const HttpRequest& http) {
  v1::ClipOptions options;
  RETURN_IF_ERROR(SetOptions(http, options));
  ASSIGN_OR_RETURN(std::string file, http.read_body(kClipLimit));
  const size_t size = file.size();
  std::istringstream input(std::move(file));
  ASSIGN_OR_RETURN(const ClipResult clip, UploadClip(gateway, call, {input, size}, options));
  return ClipToJson(clip.summary, clip.frames);
}

absl::StatusOr<std::string> ForwardExam(const Api& gateway, const Call& call,
                                        const HttpRequest& http) {
  v1::AnalyzeExamRequest request;
  std::vector<NamedFile> files;
  RETURN_IF_ERROR(ReadExamRequest(http, request, files));
  ASSIGN_OR_RETURN(const auto exams,
                   UploadExam(gateway, call, std::move(request), std::move(files)));
  return ExamsToJson(exams);
}

absl::StatusOr<std::string> Forward(const Api& gateway, const Call& call, const HttpRequest& http) {
  if (http.path == "/v1/segment") return Forward(gateway.segment, call, http);
  if (http.path == "/v1/classify") return Forward(gateway.classify, call, http);
  if (http.path == "/v1/clip") return ForwardClip(gateway, call, http);
  if (http.path == "/v1/exam") return ForwardExam(gateway, call, http);
  return absl::NotFoundError(
      "there are only model, segment, classify, clip, exam and pacs under /v1/");
}

absl::StatusOr<HttpResponse> Answer(const Api& gateway, const Archive& archive,
                                    const HttpRequest& http) {
  Call call{.request_id = RequestId(http.header(kRequestIdKey)),
            .deadline = absl::Now() + absl::Seconds(10),
            .traceparent = http.header(kTraceKey),
            .authorization = http.header(kAuthorizationKey)};
  if (!std::ranges::all_of(call.traceparent + call.authorization, absl::ascii_isprint)) {
    return Invalid("a header is not ASCII");
  }
  // First, so that a stranger's upload is never kept.
  ASSIGN_OR_RETURN(const v1::GetModelInfoResponse model, gateway.get_model_info(call, {}).Wait());
  call.caller = model.caller();
  call.deadline =
      absl::Now() + absl::Minutes(http.path == "/v1/clip" || http.path == "/v1/exam" ? 60 : 2);
  if (http.path.starts_with("/v1/pacs/")) return CallPacs(gateway, archive, call, http);
  ASSIGN_OR_RETURN(std::string json,
                   http.path == "/v1/model" ? ToJson(model) : Forward(gateway, call, http));
  return HttpResponse{200, std::move(json), "application/json"};
}

}  // namespace

HttpResponse CallGateway(const Api& gateway, const Archive& archive, const HttpRequest& request) {
  return OrFailure(CatchExceptions([&] { return Answer(gateway, archive, request); }));
}

HttpResponse Failure(const absl::Status& status) {
  using enum absl::StatusCode;
  static const std::map<absl::StatusCode, int> kStatuses = {
      {kInvalidArgument, 400}, {kUnauthenticated, 401}, {kPermissionDenied, 403},
      {kNotFound, 404},        {kOutOfRange, 413},      {kResourceExhausted, 429},
      {kUnavailable, 503},     {kDeadlineExceeded, 504}};
  const nlohmann::json body = {{"code", absl::StatusCodeToString(status.code())},
                               {"message", status.message()}};
  return {kStatuses.contains(status.code()) ? kStatuses.at(status.code()) : 500,
          body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace), "application/json"};
}

}  // namespace sonofold::web
