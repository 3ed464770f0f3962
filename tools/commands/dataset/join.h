#pragma once

#include "tools/commands/dataset/layouts.h"

namespace sonofold {

struct JoinOptions {
  std::filesystem::path images;
  std::filesystem::path sheet;
  std::vector<std::string> columns;  // NAME=HEADER
  std::string split;                 // Unless the sheet has one.
  std::filesystem::path masks;       // A folder for those that signed reports give.
};

// The images of a folder with their rows of a spreadsheet. A row names an image's file; or else an
// accession number or a patient, and perhaps a side, which DICOM headers are matched with. An image
// that a signed report in the folder covers gets the reader's outlines. What finds no match is told
// on standard error.
Listing JoinToSheet(const JoinOptions& options);

}  // namespace sonofold
