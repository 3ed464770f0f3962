#pragma once

#include <map>

#include "services/gateway/analysis.h"

namespace sonofold {

// By frame number.
using KeyImages = std::map<int, internal::v1::PreprocessResponse>;

using TrackedOutlines = google::protobuf::RepeatedPtrField<v1::TrackedOutline>;

// Adds the pictures and the DICOM objects that `extras` asks for. `images` holds the reply's frame
// and those of its lesions. A clip's summary also gets the mask of its own lesions.
Future<v1::ClassifyResponse> AddExtras(const Services& services, Call call, v1::Extras extras,
                                       KeyImages images, v1::ClassifyResponse reply,
                                       TrackedOutlines outlines = {});

}  // namespace sonofold
