#include "tools/train/inheritance.h"

#include "common/base/status.h"
#include "tools/train/designs.h"
#include "tools/train/recipe.h"

namespace sonofold {
namespace {

namespace pb = model::v1;

// Leaves in `networks` what the schedule continues.
absl::Status Keep(std::vector<nn::Weights>& networks, const pb::Schedule& schedule, int count,
                  const nn::Graph& graph) {
  if (schedule.afresh() || count == 0) {
    networks.clear();
    return absl::OkStatus();
  }
  if (std::ssize(networks) != count) {
    return Invalid("the bundle has ", networks.size(), ", and the recipe ", count);
  }
  return About("the recipe's are of another design", CheckWeights(graph, networks[0]));
}

}  // namespace

absl::StatusOr<BundleWeights> InheritWeights(const Bundle& parent, const pb::Recipe& recipe) {
  const pb::SegmenterRecipe& segmenter = recipe.segmenter();
  if (!segmenter.shared().empty() && !segmenter.fold().afresh()) {
    return Invalid("the recipe is for a fresh start; recipes/fine-tune.txtpb continues a bundle");
  }
  ASSIGN_OR_RETURN(BundleWeights weights, parent.ReadAllWeights());
  RETURN_IF_ERROR(About("folds", Keep(weights.folds, segmenter.fold(), VoterCount(segmenter),
                                      FoldGraph(recipe, segmenter.fold().side()))));
  RETURN_IF_ERROR(
      About("point networks", Keep(weights.point_networks, recipe.point_network().member(),
                                   recipe.point_network().members(), PointGraph(recipe))));
  RETURN_IF_ERROR(
      About("classifiers", Keep(weights.classifiers, recipe.classifier().member(),
                                recipe.classifier().members(), ClassifierGraph(recipe))));
  return weights;
}

absl::StatusOr<PatientFolds> InheritFolds(const Bundle& parent, const pb::Recipe& recipe) {
  PatientFolds folds;
  for (const pb::Patient& patient : parent.manifest().training().patients()) {
    if (patient.fold() < 0 || patient.fold() >= recipe.segmenter().folds()) {
      return Invalid("the bundle's patients are in more folds than the recipe has");
    }
    folds[patient.id()] = patient.fold();
  }
  return folds;
}

}  // namespace sonofold
