// The JSON in which manifests and site calibrations are kept.

#pragma once

#include <google/protobuf/util/json_util.h>

#include <string>

#include "common/base/status.h"

namespace sonofold {

inline absl::StatusOr<std::string> ToStoredJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions style;
  style.add_whitespace = true;
  style.preserve_proto_field_names = true;
  std::string json;
  RETURN_IF_ERROR(google::protobuf::util::MessageToJsonString(message, &json, style));
  return json;
}

// An unknown field is an error: a later release may have changed what the file means.
template <typename Message>
absl::Status ParseStoredJson(const std::string& json, int format_version, Message& message) {
  RETURN_IF_ERROR(About("damaged, or from a later release",
                        google::protobuf::util::JsonStringToMessage(json, &message)));
  if (message.format_version() == format_version) return absl::OkStatus();
  return Invalid("format version ", message.format_version(), "; this release reads version ",
                 format_version);
}

}  // namespace sonofold
