#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's own name.

namespace sonofold::dicom {

// Inflates a deflated data set a piece at a time, since a little of it can be very much.
class Inflater {
 public:
  Inflater();

  void Append(std::string_view bytes);

  // Appends the next piece to `out`, or nothing if it needs more bytes.
  absl::Status InflateSome(std::string& out);

  size_t held_bytes() const { return input_.size(); }

 private:
  std::shared_ptr<z_stream_s> stream_;
  std::string input_;
  size_t read_ = 0;
};

}  // namespace sonofold::dicom
