#pragma once

#include "common/dicom/header.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::labels {

// Where an image was taken, by its laterality, its anatomic and view codes, and its comment.
v1::Place DeclaredPlace(const dicom::Header& header);

}  // namespace sonofold::labels
