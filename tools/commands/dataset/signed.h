#pragma once

#include <map>

#include "sonofold/v1/sonofold.pb.h"
#include "tools/commands/dataset/layouts.h"

namespace sonofold {

// The readings of the latest signed report on each study in a folder.
class SignedOutlines {
 public:
  static absl::StatusOr<SignedOutlines> In(const std::filesystem::path& folder);

  // Gives `entry` the reader's category and outline, which is written to `mask_file`, or makes it
  // normal if the reader did. False if it shows several findings, since
  // one label cannot speak for them all.
  absl::StatusOr<bool> Apply(const std::string& image_uid, const std::filesystem::path& mask_file,
                             Listed& entry) const;

 private:
  std::map<std::string, std::vector<v1::Finding>> findings_;  // By image, with just its views.
};

}  // namespace sonofold
