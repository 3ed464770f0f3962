#pragma once

#include <span>
#include <vector>

#include "sonofold/v1/sonofold.pb.h"

namespace sonofold::exam {

// Every lesion of those images, in findings that have only their views and their places.
//
// Two lesions are one mass if their views have the same side and clock position and nothing else in
// their labels differs, or share a screen and lie at one depth. Where a view has several lesions,
// depth must also single one out. Any other lesion is a finding by itself.
std::vector<v1::Finding> JoinLesions(std::span<const v1::ExamImage* const> images);

// Of the scan area that holds the lesion. Empty if that is not known.
v1::Place PlaceOf(const v1::ExamImage& image, const v1::Lesion& lesion);

// Of the lesion's top and bottom below the top of its scan area, in pixels.
std::pair<double, double> DepthsOf(const v1::ExamImage& image, const v1::Lesion& lesion);

}  // namespace sonofold::exam
