#include "tools/commands/train/designs.h"

#include "common/nn/graph/mobilenet.h"
#include "common/nn/graph/published.h"

namespace sonofold {

namespace pb = model::v1;

nn::Graph FoldGraph(const pb::Recipe& recipe, int side) {
  switch (recipe.segmenter().design()) {
    case pb::SEGMENTER_DESIGN_MULTI_UNET:
      return nn::MultiUnet(side, recipe.segmenter().published_width());
    case pb::SEGMENTER_DESIGN_ORIGINAL_UNET:
      return nn::OriginalUnet(side, recipe.segmenter().published_width());
    default:
      return nn::MobileUnet(side, recipe.width());
  }
}

nn::Start FoldStart(const pb::Recipe& recipe) {
  switch (recipe.segmenter().design()) {
    case pb::SEGMENTER_DESIGN_MULTI_UNET:
      return nn::Start::kLeCunUniform;
    case pb::SEGMENTER_DESIGN_ORIGINAL_UNET:
      return nn::Start::kXavierNormal;
    default:
      return nn::Start::kHeUniform;
  }
}

nn::Graph PointGraph(const pb::Recipe& recipe) {
  return nn::MobilePointNetwork(recipe.point_network().member().side(), recipe.width());
}

nn::Graph ClassifierGraph(const pb::Recipe& recipe) {
  const CropStyle style = CropStyleOf(recipe);
  return style.published() ? nn::GoogLeNet(style.side, recipe.classifier().published_width())
                           : nn::MobileClassifier(style.side, recipe.width());
}

CropStyle CropStyleOf(const pb::Recipe& recipe) {
  const pb::ClassifierRecipe& classifier = recipe.classifier();
  return {.side = classifier.member().side(),
          .channels = classifier.design() == pb::CLASSIFIER_DESIGN_GOOGLENET ? 1 : 2,
          .context = classifier.context(),
          .margin = classifier.margin()};
}

}  // namespace sonofold
