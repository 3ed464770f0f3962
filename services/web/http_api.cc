#include "services/web/http_api.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/client/clip_upload.h"
#include "common/imaging/limits.h"
#include "common/lesion/json.h"

namespace sonofold::web {
namespace {

namespace proto = google::protobuf;

constexpr BodyLimit kFileLimit{.bytes = kMaxMessageBytes, .copies = 3};
constexpr BodyLimit kJsonLimit{.bytes = 48 << 20, .copies = 4};  // The largest request, in base64.
constexpr BodyLimit kClipLimit{.bytes = 256 << 20};              // It is held whole.

// Sets a field by its path, such as "point.x".
absl::Status SetField(const std::string& path, const std::string& value, proto::Message& request) {
  proto::Message* message = &request;
  const proto::FieldDescriptor* field = nullptr;
  for (const std::string_view name : absl::StrSplit(path, '.')) {
    if (field != nullptr) {
      if (field->message_type() == nullptr || field->is_repeated()) {
        return Invalid("there is no option ", path);
      }
      message = message->GetReflection()->MutableMessage(message, field);
    }
    field = message->GetDescriptor()->FindFieldByName(name);
    if (field == nullptr) return Invalid("there is no option ", path);
  }
  if (field->message_type() != nullptr ||
      !proto::TextFormat::ParseFieldValueFromString(value, field, message)) {
    return Invalid("the option ", path, " cannot be '", value, "'");
  }
  return absl::OkStatus();
}

absl::Status SetOptions(const HttpRequest& http, proto::Message& request) {
  for (const auto& [path, value] : http.query) RETURN_IF_ERROR(SetField(path, value, request));
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::StatusOr<std::string> Forward(const Endpoint<Request, Response>& endpoint, const Call& call,
                                    const HttpRequest& http) {
  Request request;
  if (absl::AsciiStrToLower(http.header("Content-Type")).starts_with("application/json")) {
    ASSIGN_OR_RETURN(const std::string json, http.read_body(kJsonLimit));
    // The parser's own words could quote the image.
    if (!proto::util::JsonStringToMessage(json, &request).ok()) {
      return Invalid("the body is not a ", Request::descriptor()->name(), " in JSON");
    }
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

absl::StatusOr<std::string> Answer(const Api& gateway, const HttpRequest& http) {
  Call call{.request_id = RequestId(http.header(kRequestIdKey)),
            .deadline = absl::Now() + absl::Seconds(10),
            .traceparent = http.header(kTraceKey),
            .authorization = http.header(kAuthorizationKey)};
  if (!std::ranges::all_of(call.traceparent + call.authorization, absl::ascii_isprint)) {
    return Invalid("a header is not ASCII");
  }
  // First, so that a stranger's upload is never kept.
  ASSIGN_OR_RETURN(const v1::GetModelInfoResponse model, gateway.get_model_info(call, {}).Wait());
  call.deadline = absl::Now() + absl::Minutes(http.path == "/v1/clip" ? 60 : 2);
  if (http.path == "/v1/model") return ToJson(model);
  if (http.path == "/v1/segment") return Forward(gateway.segment, call, http);
  if (http.path == "/v1/classify") return Forward(gateway.classify, call, http);
  if (http.path == "/v1/clip") return ForwardClip(gateway, call, http);
  return absl::NotFoundError("there are only /v1/model, /v1/segment, /v1/classify and /v1/clip");
}

}  // namespace

HttpResponse CallGateway(const Api& gateway, const HttpRequest& request) {
  absl::StatusOr<std::string> json = CatchExceptions([&] { return Answer(gateway, request); });
  return json.ok() ? HttpResponse{200, *std::move(json), "application/json"}
                   : Failure(json.status());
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
