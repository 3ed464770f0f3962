#include "services/web/openapi.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::web {
namespace {

using google::protobuf::Descriptor;
using Field = google::protobuf::FieldDescriptor;
using Json = nlohmann::json;

Json ArrayOf(Json items) { return {{"type", "array"}, {"items", std::move(items)}}; }

Json ObjectOf(Json properties) {
  return {{"type", "object"}, {"properties", std::move(properties)}};
}

Json Content(const char* type, Json schema) { return {{type, {{"schema", std::move(schema)}}}}; }

// As protobuf writes it in JSON.
Json Scalar(const Field& field) {
  switch (field.cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return {{"type", "boolean"}};
    case Field::CPPTYPE_INT32:
    case Field::CPPTYPE_UINT32:
      return {{"type", "integer"}};
    case Field::CPPTYPE_FLOAT:
    case Field::CPPTYPE_DOUBLE:
      return {{"type", "number"}};
    case Field::CPPTYPE_ENUM: {
      Json names;
      for (int i = 0; i < field.enum_type()->value_count(); ++i)
        names.push_back(field.enum_type()->value(i)->name());
      return {{"type", "string"}, {"enum", names}};
    }
    default:
      if (field.type() == Field::TYPE_BYTES)
        return {{"type", "string"}, {"contentEncoding", "base64"}};
      return {{"type", "string"}};
  }
}

auto FieldsOf(const Descriptor& message) {
  return std::views::iota(0, message.field_count()) |
         std::views::transform([&](int i) -> const Field& { return *message.field(i); });
}

// Every field that a query can set, by its path.
Json QueryOf(const Descriptor& message) {
  Json parameters = Json::array();
  std::vector<std::pair<std::string, const Descriptor*>> waiting = {{"", &message}};
  for (size_t i = 0; i < waiting.size(); ++i) {
    const auto [prefix, inner] = waiting[i];
    for (const Field& field : FieldsOf(*inner)) {
      const std::string path = absl::StrCat(prefix, field.name());
      if (field.message_type() != nullptr) {
        if (!field.is_repeated()) waiting.emplace_back(path + ".", field.message_type());
      } else if (field.cpp_type() != Field::CPPTYPE_STRING) {
        parameters.push_back(
            {{"name", path},
             {"in", "query"},
             {"schema", field.is_repeated() ? ArrayOf(Scalar(field)) : Scalar(field)}});
      }
    }
  }
  return parameters;
}

Json Reference(const Descriptor& message) {
  return {{"$ref", absl::StrCat("#/components/schemas/", message.full_name())}};
}

Json Element(const Field& field) {
  return field.message_type() == nullptr ? Scalar(field) : Reference(*field.message_type());
}

Json Schemas() {
  const auto& file = *v1::Image::descriptor()->file();
  auto messages = std::views::iota(0, file.message_type_count()) |
                  std::views::transform([&](int i) { return file.message_type(i); }) |
                  std::ranges::to<std::vector>();
  Json schemas;
  for (size_t i = 0; i < messages.size(); ++i) {
    const Descriptor& message = *messages[i];
    Json properties = Json::object();
    for (const Field& field : FieldsOf(message)) {
      Json& property = properties[field.name()];
      if (field.is_map()) {
        property = {{"type", "object"},
                    {"additionalProperties", Element(*field.message_type()->map_value())}};
        continue;
      }
      property = field.is_repeated() ? ArrayOf(Element(field)) : Element(field);
      if (field.message_type() != nullptr && !std::ranges::contains(messages, field.message_type()))
        messages.push_back(field.message_type());
    }
    schemas[message.full_name()] = ObjectOf(properties);
  }
  return schemas;
}

Json Operation(const char* name, Json reply) {
  const Json text = {{"type", "string"}};
  const Json failure = ObjectOf({{"code", text}, {"message", text}});
  return {{"operationId", name},
          {"responses",
           {{"200",
             {{"description", "The reply"},
              {"content", Content("application/json", std::move(reply))}}},
            {"default",
             {{"description", "A failure"}, {"content", Content("application/json", failure)}}}}}};
}

// Its body is a file, or one of `other_bodies`.
Json Post(const char* name, const Descriptor& options, Json other_bodies, Json reply) {
  Json operation = Operation(name, std::move(reply));
  other_bodies["application/octet-stream"] = Json::object();
  operation["parameters"] = QueryOf(options);
  operation["requestBody"] = {{"required", true}, {"content", std::move(other_bodies)}};
  return {{"post", operation}};
}

template <typename Request, typename Response>
Json Unary(const char* name) {
  return Post(name, *Request::descriptor(),
              Content("application/json", Reference(*Request::descriptor())),
              Reference(*Response::descriptor()));
}

}  // namespace

std::string OpenApi() {
  Json exam_bodies = Content("application/json", Reference(*v1::AnalyzeExamRequest::descriptor()));
  exam_bodies.update(
      Content("multipart/form-data",
              ObjectOf({{"file", ArrayOf({{"contentMediaType", "application/octet-stream"}})}})));
  const Json clip = {
      {"allOf",
       {Reference(*v1::ClassifyResponse::descriptor()),
        ObjectOf({{"frames", ArrayOf(Reference(*v1::FrameResult::descriptor()))}})}}};
  const Json exams =
      ObjectOf({{"exams", ArrayOf(Reference(*v1::AnalyzeExamResponse::descriptor()))}});
  const Json paths = {
      {"/v1/segment", Unary<v1::SegmentRequest, v1::SegmentResponse>("Segment")},
      {"/v1/classify", Unary<v1::ClassifyRequest, v1::ClassifyResponse>("Classify")},
      {"/v1/clip", Post("AnalyzeClip", *v1::ClipOptions::descriptor(), Json::object(), clip)},
      {"/v1/exam", Post("AnalyzeExam", *v1::ExamOptions::descriptor(), exam_bodies, exams)},
      {"/v1/model",
       {{"get", Operation("GetModelInfo", Reference(*v1::GetModelInfoResponse::descriptor()))}}}};
  return Json{{"openapi", "3.1.0"},
              {"info",
               {{"title", "Sonofold"},
                {"version", "v1"},
                {"description", "sonofold.proto explains each field."}}},
              {"paths", paths},
              {"security", {Json::object(), {{"token", Json::array()}}}},
              {"components",
               {{"schemas", Schemas()},
                {"securitySchemes", {{"token", {{"type", "http"}, {"scheme", "bearer"}}}}}}}}
      .dump(1);
}

}  // namespace sonofold::web
