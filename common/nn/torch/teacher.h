// Teachers: a large pretrained encoder with a head for one task. They are far too slow to serve, so
// they learn from the labels and then answer inputs for the small networks to learn from.

#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "common/nn/graph/network.h"
#include "common/nn/torch/fit.h"

namespace sonofold::nn {

// It takes a student's input, of one channel or two, and enlarges it to `side`. One that outlines
// marks every lesion or, given a peak in the second channel, the one there.
struct Teacher {
  Task task = Task::kOutline;
  int side = 0;
  Weights weights;
  std::string device = "cpu";
};

// With a random head. `published` holds the tensors of a ConvNeXt or of DINOv2.
absl::StatusOr<Teacher> StartTeacher(Task task, int side, const Weights& published, Random& random);

// Trains it on inputs of that shape.
absl::StatusOr<Teacher> Fit(const Teacher& start, const Shape& input, const FitOptions& options);

// For validation, and for outlining scans that have no mask.
std::unique_ptr<Network> MakeTeacherNetwork(const Teacher& teacher, const Shape& input);

// Sets a batch's logits, at the side of its targets, and its features. Thread-safe.
using Answerer = std::function<void(Batch&)>;

// Its features are the kFeatureChannels principal components that the inputs `typical` show.
Answerer MakeAnswerer(const Teacher& teacher, const Shape& input, std::span<const uint8_t> typical);

}  // namespace sonofold::nn
