// The teacher of the folds and the point network, and masks for the scans that came without one.

#pragma once

#include <optional>

#include "common/lesion/inference/inference.h"
#include "tools/commands/train/teachers.h"

namespace sonofold {

// One teacher learns both jobs: every lesion of a whole scan, and the lesion at a point. It holds
// out fold 0. Nothing if the recipe has none, or no network that is wanted needs it.
absl::StatusOr<std::optional<TrainedTeacher>> TrainOutliner(const Run& run);

// Gives each example that awaits a mask the likeliest lesion that `outliners` see in it. They take
// the folds' input.
absl::Status DrawMissingMasks(const Networks& outliners, Run& run);

}  // namespace sonofold
