#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sonofold/model/v1/recipe.pb.h"

namespace sonofold {

// The settings in each of `amendments` replace those before. Every failure names the line or the
// setting.
absl::StatusOr<model::v1::Recipe> ReadRecipe(
    const std::filesystem::path& path, const std::vector<std::filesystem::path>& amendments = {});

// The shared stages, and then the folds as one more.
std::vector<model::v1::SharedStage> SegmenterStages(const model::v1::SegmenterRecipe& segmenter);

// How many of the folds are trained.
int VoterCount(const model::v1::SegmenterRecipe& segmenter);

// A recipe or a part of one, as text on one line.
std::string RecipeText(const google::protobuf::Message& settings);

model::v1::TeacherRecipe TeacherOf(const model::v1::ClassifierRecipe& classifier, int member);

}  // namespace sonofold
