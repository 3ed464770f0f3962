// Which parts of a scan are analysed, and why the others are not.

#pragma once

#include <string>
#include <vector>

#include "common/scan/scan.h"

namespace sonofold {

// The views of tissue in the file's regions, and any large one that the file does not declare.
std::vector<ScanArea> FindViews(const Scan& scan);

struct LeftOutView {
  cv::Rect box;
  std::string reason;
};

struct Views {
  std::vector<ScanArea> analysed;
  std::vector<LeftOutView> left_out;  // All the rest that may show tissue.
  std::string out_of_scope;           // Why none is analysed, if none is.
};

Views ChooseViews(const Scan& scan);

}  // namespace sonofold
