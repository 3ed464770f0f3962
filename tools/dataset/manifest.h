// The CSV file that lists labelled images, for training and evaluation.

#pragma once

#include <cstdint>
#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace sonofold {

enum class Label : uint8_t { kNormal, kBenign, kMalignant };

struct Case {
  std::string place;  // The manifest and the line, for messages.
  std::filesystem::path image;
  std::filesystem::path mask;  // A normal image may have none.
  std::string patient;
  Label label = Label::kNormal;
  std::string source;  // The data set or site; may be empty.
  std::string split;   // In lower case; empty if the manifest has no such column.
};

// Reads a manifest as spreadsheets save it. Every failure names the line and the cause.
absl::StatusOr<std::vector<Case>> ReadManifest(const std::filesystem::path& path);

// The case's 0/255 mask, checked against its image's size and its label.
absl::StatusOr<cv::Mat> ReadTrueMask(const Case& entry, cv::Size image_size);

}  // namespace sonofold
