#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "sonofold/model/v1/recipe.pb.h"

namespace sonofold {

// Every failure names the line or the setting.
absl::StatusOr<model::v1::Recipe> ReadRecipe(const std::filesystem::path& path);

// A recipe or a part of one, as text on one line.
std::string RecipeText(const google::protobuf::Message& settings);

}  // namespace sonofold
