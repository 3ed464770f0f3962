#include "services/web/requests.h"

#include <google/protobuf/text_format.h>
#include <utf8_validity.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "common/lesion/messages/json.h"

namespace sonofold::web {
namespace {

namespace proto = google::protobuf;

constexpr BodyLimit kJsonLimit{.bytes = 48 << 20, .copies = 4};  // The largest request, in base64.

bool HasType(const HttpRequest& http, std::string_view type) {
  return absl::AsciiStrToLower(http.header("Content-Type")).starts_with(type);
}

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

}  // namespace

bool HasJson(const HttpRequest& http) { return HasType(http, "application/json"); }

absl::Status ReadJson(const HttpRequest& http, proto::Message& request) {
  ASSIGN_OR_RETURN(const std::string json, http.read_body(kJsonLimit));
  if (proto::util::JsonStringToMessage(json, &request).ok()) return absl::OkStatus();
  // The parser's own words could quote the image.
  return Invalid("the body is not a ", request.GetDescriptor()->name(), " in JSON");
}

absl::Status SetOptions(const HttpRequest& http, proto::Message& request) {
  for (const auto& [path, value] : http.query) RETURN_IF_ERROR(SetField(path, value, request));
  return absl::OkStatus();
}

absl::Status ReadExamRequest(const HttpRequest& http, v1::AnalyzeExamRequest& request,
                             std::vector<NamedFile>& files) {
  if (HasJson(http)) {
    RETURN_IF_ERROR(ReadJson(http, request));
  } else if (HasType(http, "multipart/form-data")) {
    ASSIGN_OR_RETURN(auto parts, http.read_files(kClipLimit));
    for (auto& [name, bytes] : parts) {
      files.push_back(FileInMemory(
          utf8_range::IsStructurallyValid(name) ? name : absl::CHexEscape(name), std::move(bytes)));
    }
  } else {
    ASSIGN_OR_RETURN(std::string bytes, http.read_body(kClipLimit));
    files.push_back(FileInMemory("", std::move(bytes)));
  }
  return SetOptions(http, *request.mutable_options());
}

absl::StatusOr<std::string> ExamsToJson(const std::vector<v1::AnalyzeExamResponse>& exams) {
  std::vector<std::string> texts;
  for (const v1::AnalyzeExamResponse& exam : exams) {
    ASSIGN_OR_RETURN(texts.emplace_back(), ToJson(exam));
  }
  return absl::StrCat(R"({"exams": [)", absl::StrJoin(texts, ","), "]}");
}

}  // namespace sonofold::web
