// What every result object has, whatever it says.

#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/dicom/header.h"
#include "common/results/attributes.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::results {

struct Filing {
  v1::DicomKind kind = v1::DICOM_KIND_UNSPECIFIED;
  std::string instance_uid;
  int instance_number = 1;
  std::string version;
  bool signed_by_reader = false;
};

// Of the software and the model.
std::string Version(const v1::Provenance& provenance);

// Whether the image has the UIDs to refer to it by.
bool CanBeReferenced(const dicom::Header& image);

// All that is copied of the patient and the study. If it changes, so must the results' UIDs.
std::string CopiedText(const dicom::Header& source);

// A file in the patient and study of `source`, with what `write` puts in it. That may write UTF-8.
absl::StatusOr<v1::DicomObject> MakeObject(const dicom::Header& source, const Filing& filing,
                                           absl::FunctionRef<absl::Status(DcmDataset&)> write);

}  // namespace sonofold::results
