#pragma once

#include <google/protobuf/util/json_util.h>

#include <span>
#include <string>

#include "absl/strings/str_join.h"
#include "common/base/status.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// A reply as users get it: with the proto's own field names, and its zeros.
inline absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message,
                                          bool indent = false) {
  google::protobuf::util::JsonPrintOptions style;
  style.add_whitespace = indent;
  style.always_print_fields_with_no_presence = true;
  style.preserve_proto_field_names = true;
  std::string json;
  RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(message, &json, style));
  return json;
}

// A clip's summary, with its frames under "frames", one a line.
inline absl::StatusOr<std::string> ClipToJson(const google::protobuf::Message& summary,
                                              std::span<const v1::FrameResult> frames) {
  std::vector<std::string> lines;
  for (const v1::FrameResult& frame : frames) {
    ASSIGN_OR_RETURN(lines.emplace_back(), ToJson(frame));
  }
  ASSIGN_OR_RETURN(std::string json, ToJson(summary, /*indent=*/true));
  return json.insert(json.rfind("\n}"),
                     absl::StrCat(",\n \"frames\": [\n  ", absl::StrJoin(lines, ",\n  "), "\n ]"));
}

}  // namespace sonofold
