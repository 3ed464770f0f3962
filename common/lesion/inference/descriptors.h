// BI-RADS descriptors, from a few measurements of a lesion and the tissue round it.

#pragma once

#include <array>
#include <opencv2/core/mat.hpp>

#include "common/bundle/bundle.h"
#include "common/lesion/geometry/region.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// Stored models depend on what each means.
using Traits = std::array<double, kTraitCount>;

// `lesion` must overlap `area`.
Traits MeasureTraits(const cv::Mat& grey, const ScanArea& area, const Region& lesion);

const std::string& ChooseTerm(const model::v1::DescriptorModel& model, const Traits& traits);

// The orientation, and each descriptor for which `manifest` has a model.
v1::Descriptors DescribeLesion(const cv::Mat& grey, const ScanArea& area, const Region& lesion,
                               const model::v1::Manifest& manifest);

}  // namespace sonofold
