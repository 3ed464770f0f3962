#pragma once

namespace sonofold {

// How a classifier wants its lesions cut out. common/lesion/inference/crop.h says what comes of it.
struct CropStyle {
  int side = 0;
  int channels = 2;
  double context = 0;
  double margin = 0;

  bool published() const { return channels == 1; }
  int bytes() const { return side * side * channels; }
};

}  // namespace sonofold
