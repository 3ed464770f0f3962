#pragma once

#include "common/base/command_line.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

// The flags with which the API's clients switch a kind of DICOM result off.
struct DicomKinds {
  bool no_capture = false;
  bool no_report = false;
  bool no_segmentation = false;

  void AddFlags(CommandLine& command) {
    command.Setting("--no-capture", &no_capture, "Make no DICOM Secondary Capture");
    command.Setting("--no-report", &no_report, "Make no DICOM Structured Report");
    command.Setting("--no-segmentation", &no_segmentation, "Make no DICOM Segmentation");
  }

  v1::Extras extras() const {
    v1::Extras wanted;
    wanted.set_secondary_capture(!no_capture);
    wanted.set_structured_report(!no_report);
    wanted.set_segmentation(!no_segmentation);
    return wanted;
  }

  v1::ExamExtras exam_extras() const {
    v1::ExamExtras wanted;
    wanted.set_dicom_pdf(true);
    wanted.set_secondary_capture(!no_capture);
    wanted.set_structured_report(!no_report);
    wanted.set_segmentation(!no_segmentation);
    return wanted;
  }
};

}  // namespace sonofold
