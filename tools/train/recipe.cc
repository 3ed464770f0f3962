#include "tools/train/recipe.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/bundle/bundle.h"

namespace sonofold {
namespace {

namespace pb = model::v1;

struct FirstError : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int /*column*/, std::string_view message) override {
    status.Update(Invalid("line ", line + 1, ": ", message));
  }
  absl::Status status;
};

struct Bounds {
  const char* setting;
  double value, low, high;
};

absl::Status CheckBounds(std::initializer_list<Bounds> settings) {
  for (const auto& [setting, value, low, high] : settings) {
    if (value >= low && value <= high) continue;
    return Invalid(setting, " is ", value, "; it must be from ", low, " to ", high);
  }
  return absl::OkStatus();
}

absl::Status CheckSchedule(const pb::Schedule& schedule) {
  if (schedule.side() % 32 != 0) return Invalid("side must be a multiple of 32");
  const pb::Augmentation& how = schedule.augmentation();
  return CheckBounds({{"side", 1.0 * schedule.side(), 32, 1024},
                      {"steps", 1.0 * schedule.steps(), 1, 1e7},
                      {"batch", 1.0 * schedule.batch(), 2, 1024},
                      {"learning_rate", schedule.learning_rate(), 1e-9, 1},
                      {"weight_decay", schedule.weight_decay(), 0, 1},
                      {"frozen_layers", 1.0 * schedule.frozen_layers(), 0, 44},
                      {"normal_leniency", schedule.normal_leniency(), 0, 1},
                      {"zoom_out", how.zoom_out(), 0, 0.8},
                      {"zoom_in", how.zoom_in(), 0, 3},
                      {"stretch", how.stretch(), 0, 1},
                      {"rotation", how.rotation(), 0, 180},
                      {"gamma", how.gamma(), 0, 3},
                      {"fade_chance", how.fade_chance(), 0, 1},
                      {"focus_chance", how.focus_chance(), 0, 1},
                      {"caliper_chance", how.caliper_chance(), 0, 1}});
}

absl::Status CheckSharedStages(const pb::SegmenterRecipe& segmenter) {
  std::set<std::string> taken = {"", "fold", "point", "classifier"};
  int before = 1;
  for (const pb::SharedStage& stage : segmenter.shared()) {
    if (!std::ranges::all_of(stage.name(), absl::ascii_islower) ||
        !taken.insert(stage.name()).second) {
      return Invalid("each stage needs a name of its own, in lower-case letters");
    }
    RETURN_IF_ERROR(
        CheckBounds({{"networks", 1.0 * stage.networks(), 2, 1.0 * segmenter.folds()}}));
    if (stage.networks() % std::exchange(before, stage.networks()) != 0) {
      return Invalid(stage.name(), ": networks must be a multiple of the stage before's");
    }
    RETURN_IF_ERROR(About(stage.name(), CheckSchedule(stage.schedule())));
  }
  return absl::OkStatus();
}

absl::Status CheckRecipe(const pb::Recipe& recipe) {
  const pb::SegmenterRecipe& segmenter = recipe.segmenter();
  const pb::ClassifierRecipe& classifier = recipe.classifier();
  const double folds = segmenter.folds();
  RETURN_IF_ERROR(CheckBounds({{"width", recipe.width(), 0.05, 4},
                               {"segmenter.folds", folds, 2, kMaxFolds},
                               {"segmenter.max_stretch", segmenter.max_stretch(), 1, 8},
                               {"segmenter.min_lesion_share", segmenter.min_lesion_share(), 0, 1},
                               {"classifier.members", 1.0 * classifier.members(), 2, folds},
                               {"classifier.context", classifier.context(), 1, 8}}));
  if (!recipe.pretrained().empty() && recipe.width() != 1) {
    return Invalid("width must be 1 with a pretrained encoder");
  }
  RETURN_IF_ERROR(About("segmenter.shared", CheckSharedStages(segmenter)));
  RETURN_IF_ERROR(About("segmenter.fold", CheckSchedule(segmenter.fold())));
  if (recipe.has_point_network()) {
    const pb::PointNetworkRecipe& point = recipe.point_network();
    RETURN_IF_ERROR(CheckBounds({{"point_network.members", 1.0 * point.members(), 1, folds},
                                 {"point_network.context", point.context(), 1, 8}}));
    RETURN_IF_ERROR(About("point_network.member", CheckSchedule(point.member())));
  }
  return About("classifier.member", CheckSchedule(classifier.member()));
}

}  // namespace

absl::StatusOr<pb::Recipe> ReadRecipe(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  FirstError errors;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  pb::Recipe recipe;
  const bool parsed = parser.ParseFromString(text, &recipe);
  RETURN_IF_ERROR(About(path.string(), parsed ? CheckRecipe(recipe) : errors.status));
  return recipe;
}

std::vector<pb::SharedStage> SegmenterStages(const pb::SegmenterRecipe& segmenter) {
  std::vector<pb::SharedStage> stages(segmenter.shared().begin(), segmenter.shared().end());
  pb::SharedStage& folds = stages.emplace_back();
  folds.set_name("fold");
  folds.set_networks(segmenter.folds());
  *folds.mutable_schedule() = segmenter.fold();
  return stages;
}

std::string RecipeText(const google::protobuf::Message& settings) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  printer.PrintToString(settings, &text);
  return text;
}

}  // namespace sonofold
