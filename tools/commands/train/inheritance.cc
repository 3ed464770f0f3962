#include "tools/commands/train/inheritance.h"

#include <algorithm>
#include <array>

#include "common/base/status.h"
#include "tools/commands/train/designs.h"
#include "tools/commands/train/recipe.h"

namespace sonofold {
namespace {

namespace pb = model::v1;

// One kind of network, as the bundle has it and as the recipe describes it.
struct Part {
  const char* kind;
  std::vector<nn::Weights>& networks;
  const pb::Ensemble& stored;
  const pb::Schedule& schedule;
  int count;
  nn::Graph graph;
};

// Leaves in the part's networks what is taken over.
absl::Status Take(const Part& part, const std::vector<std::string>& kept) {
  const bool taken =
      kept.empty() ? !part.schedule.afresh() : std::ranges::contains(kept, part.kind);
  if (!taken || part.count == 0) {
    part.networks.clear();
    return absl::OkStatus();
  }
  if (std::ssize(part.networks) != part.count) {
    return Invalid("the bundle has ", part.networks.size(), ", and the recipe ", part.count);
  }
  if (!kept.empty() && part.stored.graph().input_side() != part.graph.input.width) {
    return Invalid("the bundle's have a side of ", part.stored.graph().input_side(),
                   ", and the recipe's of ", part.graph.input.width);
  }
  return About("the recipe's are of another design", CheckWeights(part.graph, part.networks[0]));
}

}  // namespace

absl::StatusOr<BundleWeights> InheritWeights(const Bundle& parent, const pb::Recipe& recipe,
                                             const std::vector<std::string>& kept) {
  const pb::SegmenterRecipe& segmenter = recipe.segmenter();
  if (kept.empty() && !segmenter.shared().empty() && !segmenter.fold().afresh()) {
    return Invalid("the recipe is for a fresh start; recipes/fine-tune.txtpb continues a bundle");
  }
  ASSIGN_OR_RETURN(BundleWeights weights, parent.ReadAllWeights());
  const std::array<Part, 3> parts = {
      {{"fold", weights.folds, parent.segmenter().folds(), segmenter.fold(), VoterCount(segmenter),
        FoldGraph(recipe, segmenter.fold().side())},
       {"point", weights.point_networks, parent.point_network().members(),
        recipe.point_network().member(), recipe.point_network().members(), PointGraph(recipe)},
       {"classifier", weights.classifiers, parent.classifier().members(),
        recipe.classifier().member(), recipe.classifier().members(), ClassifierGraph(recipe)}}};
  for (const Part& part : parts) {
    RETURN_IF_ERROR(About(absl::StrCat(part.kind, " networks"), Take(part, kept)));
  }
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
