// The PACS, by DICOMweb (PS3.18).

#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "common/base/command_line.h"
#include "common/serving/http.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::web {

// It reaches no address but under `url`: what callers give goes in only as UIDs and as the values
// of a query. Its calls block, and are thread-safe.
struct Archive {
  std::string url;  // Empty if there is none.
  std::filesystem::path authority;
  std::filesystem::path authorization_file;

  void AddFlags(CommandLine& command);
  absl::Status Check(bool insecure) const;

  // These two give DICOM JSON. `search` may have a name, id, accession and date.
  absl::StatusOr<std::string> FindStudies(
      const std::multimap<std::string, std::string>& search) const;
  absl::StatusOr<std::string> ListInstances(const std::string& study) const;

  // The DICOM file, as it is stored.
  absl::StatusOr<std::string> Retrieve(const std::string& study, const std::string& series,
                                       const std::string& instance) const;

  // In their order. It stops at the first that is refused.
  absl::Status Store(const google::protobuf::RepeatedPtrField<v1::DicomObject>& objects) const;

 private:
  absl::StatusOr<HttpResponse> Ask(const std::string& path, HttpCall call) const;
};

}  // namespace sonofold::web
