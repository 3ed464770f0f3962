// The CSV file that lists labelled images, for training and evaluation.

#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonofold {

enum class Label : uint8_t { kNormal, kBenign, kMalignant };

std::string_view LabelName(Label label);

struct Case {
  std::string place;  // The manifest and the line, for messages.
  std::filesystem::path image;
  std::filesystem::path mask;  // A normal image may have none, and for training so may any.
  std::string patient;
  Label label = Label::kNormal;
  std::string source;  // The data set or site; may be empty.
  std::string split;   // In lower case; empty if the manifest has no such column.
  std::map<std::string, std::string> notes;  // Its cells in the columns below, in lower case.

  bool IsForTraining() const { return split.empty() || split == "train"; }
  bool LacksMask() const { return mask.empty() && label != Label::kNormal; }
};

// Optional columns that are kept as they are written.
inline constexpr const char* kBirads = "birads";
inline constexpr const char* kHistology = "histology";
inline constexpr const char* kMarks = "marks";
inline constexpr std::array kDescriptors = {"shape", "margin", "echo_pattern",
                                            "posterior_features"};
inline constexpr std::array kNotes = {kBirads,         kHistology,      kMarks,
                                      kDescriptors[0], kDescriptors[1], kDescriptors[2],
                                      kDescriptors[3]};

enum class Masks : uint8_t { kRequired, kOptional };

// Reads a manifest as spreadsheets save it. Every failure names the line and the cause.
absl::StatusOr<std::vector<Case>> ReadManifest(const std::filesystem::path& path,
                                               Masks masks = Masks::kRequired);

// The case's 0/255 mask, checked against its image's size and its label.
absl::StatusOr<cv::Mat> ReadTrueMask(const Case& entry, cv::Size image_size);

}  // namespace sonofold
