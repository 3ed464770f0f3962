// From HTTP to the API's requests, and from its examinations back.

#pragma once

#include "common/client/exam_upload.h"
#include "common/imaging/limits.h"
#include "common/serving/http.h"

namespace sonofold::web {

inline constexpr BodyLimit kClipLimit{.bytes = 256 << 20};  // It is held whole.

bool HasJson(const HttpRequest& http);
absl::Status ReadJson(const HttpRequest& http, google::protobuf::Message& request);

// The query sets fields by their paths, such as "point.x".
absl::Status SetOptions(const HttpRequest& http, google::protobuf::Message& request);

// From JSON, a form of files, or one file. The query sets its options.
absl::Status ReadExamRequest(const HttpRequest& http, v1::AnalyzeExamRequest& request,
                             std::vector<NamedFile>& files);

// As {"exams": […]}.
absl::StatusOr<std::string> ExamsToJson(const std::vector<v1::AnalyzeExamResponse>& exams);

}  // namespace sonofold::web
