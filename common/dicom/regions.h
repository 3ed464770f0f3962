// Where a DICOM image shows tissue, and at what scale (PS3.3 C.8.5.5).

#pragma once

#include <string>
#include <vector>

#include "common/dicom/header.h"
#include "common/imaging/geometry.h"

namespace sonofold::dicom {

struct Layout {
  // The 2D tissue regions, in the file's order and within the image. The whole image if the file
  // has no regions, or they do not fit it. None if it has only traces, such as M-mode.
  std::vector<ScanArea> areas;
  std::vector<cv::Rect> traces;   // M-mode and spectral regions, which may look like tissue.
  std::string no_spacing_reason;  // Why an area has no spacing, if one has none.
};

Layout ReadLayout(const Header& header);

}  // namespace sonofold::dicom
