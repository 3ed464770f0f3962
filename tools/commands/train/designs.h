// The networks that a recipe names.

#pragma once

#include "common/bundle/crop_style.h"
#include "common/nn/graph/weights.h"
#include "sonofold/model/v1/recipe.pb.h"

namespace sonofold {

nn::Graph FoldGraph(const model::v1::Recipe& recipe, int side);
nn::Start FoldStart(const model::v1::Recipe& recipe);
nn::Graph PointGraph(const model::v1::Recipe& recipe);
nn::Graph ClassifierGraph(const model::v1::Recipe& recipe);
CropStyle CropStyleOf(const model::v1::Recipe& recipe);

}  // namespace sonofold
