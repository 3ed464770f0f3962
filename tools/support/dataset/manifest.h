// The CSV file that lists labelled images, for training and evaluation.

#pragma once

#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/support/dataset/cells.h"

namespace sonofold {

struct Case {
  std::string place;  // The manifest and the line, for messages.
  std::filesystem::path image;
  std::filesystem::path mask;  // It may have none.
  std::string patient;         // In lower case.
  Label label = Label::kNormal;
  std::string source;  // The data set or site; may be empty.
  std::string split;   // As SplitName gives it; empty if the manifest has no such column.
  Notes notes;
  // If not empty, the label is of all the patient's images that have it, and any may not show the
  // mass.
  std::string group;
  std::string patient_as_typed;

  bool IsForTraining() const { return split.empty() || split == "train"; }
  bool LacksMask() const { return mask.empty() && label != Label::kNormal; }
};

// Reads a manifest as spreadsheets save it. Every failure names the line and the cause. `named` is
// as for ReadTable.
absl::StatusOr<std::vector<Case>> ReadManifest(const std::filesystem::path& path,
                                               const std::vector<std::string>& named = {});

// That they do not contradict each other.
absl::Status CheckCases(const std::vector<Case>& cases);

// A manifest of them, for a file in `folder`.
std::string ManifestText(const std::vector<Case>& cases, const std::filesystem::path& folder);

// Fails if a case with a lesion has no mask. `user` is what needs them.
absl::Status CheckHasMasks(const std::vector<Case>& cases, std::string_view user);

// The case's 0/255 mask, checked against its image's size and its label.
absl::StatusOr<cv::Mat> ReadTrueMask(const Case& entry, cv::Size image_size);

}  // namespace sonofold
