#include "common/dicom/jpeg2000.h"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const cv::Size of_the_seeds(48, 40);
  const auto samples = sonofold::dicom::DecodeJpeg2000({data, size}, of_the_seeds);
  if (samples.ok() && samples->values.size() != of_the_seeds) std::abort();
  return 0;
}
