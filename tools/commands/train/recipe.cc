#include "tools/commands/train/recipe.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/plain_spaces.h"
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

// The sides that a design takes. These are a MobileNet's.
struct Sides {
  int multiple = 32;
  int remainder = 0;
};

Sides SidesOf(const pb::SegmenterRecipe& segmenter) {
  if (segmenter.design() == pb::SEGMENTER_DESIGN_UNSPECIFIED) return {};
  return {16, segmenter.design() == pb::SEGMENTER_DESIGN_ORIGINAL_UNET ? 4 : 0};
}

absl::Status CheckSchedule(const pb::Schedule& schedule, Sides sides) {
  if (schedule.side() % sides.multiple != sides.remainder) {
    return Invalid("side must be ",
                   sides.remainder == 0 ? "" : absl::StrCat(sides.remainder, " more than "),
                   "a multiple of ", sides.multiple);
  }
  const bool batch_norm = sides.multiple == Sides().multiple;
  const pb::Augmentation& how = schedule.augmentation();
  return CheckBounds({{"side", 1.0 * schedule.side(), 32, 1024},
                      {"steps", 1.0 * schedule.steps(), 0, 1e7},
                      {"batch", 1.0 * schedule.batch(), batch_norm ? 2.0 : 1.0, 1024},
                      {"batches_per_step", 1.0 * schedule.batches_per_step(), 0, 64},
                      {"max_gradient_norm", schedule.max_gradient_norm(), 0, 1e6},
                      {"momentum", schedule.momentum(), 0, 0.999},
                      {"decay_power", schedule.decay_power(), 0, 10},
                      {"snapshots", 1.0 * schedule.snapshots(), 0, 1000},
                      {"learning_rate", schedule.learning_rate(), 1e-9, 1},
                      {"weight_decay", schedule.weight_decay(), 0, 1},
                      {"frozen_layers", 1.0 * schedule.frozen_layers(), 0, 44},
                      {"normal_leniency", schedule.normal_leniency(), 0, 1},
                      {"source_repeats", 1.0 * schedule.source_repeats(), 0, 100},
                      {"zoom_out", how.zoom_out(), 0, 0.8},
                      {"zoom_in", how.zoom_in(), 0, 3},
                      {"stretch", how.stretch(), 0, 1},
                      {"rotation", how.rotation(), 0, 180},
                      {"gamma", how.gamma(), 0, 3},
                      {"fade_chance", how.fade_chance(), 0, 1},
                      {"focus_chance", how.focus_chance(), 0, 1},
                      {"caliper_chance", how.caliper_chance(), 0, 1},
                      {"erase_chance", how.erase_chance(), 0, 1},
                      {"speckle_chance", how.speckle_chance(), 0, 1},
                      {"bend", how.bend(), 0, 0.1},
                      {"gain_chance", how.gain_chance(), 0, 1},
                      {"shadow_chance", how.shadow_chance(), 0, 1},
                      {"fan_chance", how.fan_chance(), 0, 1},
                      {"join_chance", how.join_chance(), 0, 1},
                      {"clear_chance", how.clear_chance(), 0, 1},
                      {"widen_chance", how.widen_chance(), 0, 1},
                      {"misdraw_chance", how.misdraw_chance(), 0, 1}});
}

absl::Status CheckTeacher(const pb::TeacherRecipe& teacher, bool published_students) {
  if (published_students) return Invalid("only MobileNets can have one");
  if (teacher.pretrained().empty()) return Invalid("pretrained must name its encoder");
  RETURN_IF_ERROR(
      CheckBounds({{"bank_size", 1.0 * teacher.bank_size(), 128, 1e7},
                   {"blend_chance", teacher.blend_chance(), 0, 1},
                   {"feature_weight", teacher.feature_weight(), 0, 100},
                   {"schedule.frozen_layers", 1.0 * teacher.schedule().frozen_layers(), 0, 0}}));
  return About("schedule",
               CheckSchedule(teacher.schedule(), {1, 0}));  // Its encoder checks the side.
}

absl::Status CheckSharedStages(const pb::SegmenterRecipe& segmenter) {
  std::set<std::string> taken = {"", "fold", "point", "classifier", "outliner", "diagnoser"};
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
    if (segmenter.has_teacher() && stage.schedule().side() != segmenter.fold().side()) {
      return Invalid(stage.name(), ": with a teacher, its side must be the folds'");
    }
    RETURN_IF_ERROR(About(stage.name(), CheckSchedule(stage.schedule(), SidesOf(segmenter))));
  }
  return absl::OkStatus();
}

absl::Status CheckSegmenter(const pb::SegmenterRecipe& segmenter) {
  const bool published = segmenter.design() != pb::SEGMENTER_DESIGN_UNSPECIFIED;
  RETURN_IF_ERROR(CheckBounds(
      {{"segmenter.folds", 1.0 * segmenter.folds(), 2, kMaxFolds},
       {"segmenter.networks", 1.0 * segmenter.networks(), 0, 1.0 * segmenter.folds()},
       {"segmenter.published_width", segmenter.published_width(), published ? 0.01 : 0, 2},
       {"segmenter.lesion_bias", segmenter.lesion_bias(), -10, 10},
       {"segmenter.max_stretch", segmenter.max_stretch(), 1, 8},
       {"segmenter.min_lesion_share", segmenter.min_lesion_share(), 0, 1}}));
  if (segmenter.has_teacher()) {
    RETURN_IF_ERROR(About("segmenter.teacher", CheckTeacher(segmenter.teacher(), published)));
  }
  RETURN_IF_ERROR(About("segmenter.shared", CheckSharedStages(segmenter)));
  return About("segmenter.fold", CheckSchedule(segmenter.fold(), SidesOf(segmenter)));
}

absl::Status CheckClassifier(const pb::ClassifierRecipe& classifier, double folds) {
  const bool published = classifier.design() != pb::CLASSIFIER_DESIGN_UNSPECIFIED;
  const double low = classifier.high_sensitivity_threshold();
  RETURN_IF_ERROR(CheckBounds(
      {{"classifier.members", 1.0 * classifier.members(), 1, folds},
       {"classifier.context", classifier.context(), published ? 0.0 : 1.0, 8},
       {"classifier.published_width", classifier.published_width(), published ? 0.01 : 0, 2},
       {"classifier.margin", classifier.margin(), 0, 200},
       {"classifier.margin_step", classifier.margin_step(), 0, classifier.margin()},
       {"classifier.high_sensitivity_threshold", low, 0, 1},
       {"classifier.high_specificity_threshold", classifier.high_specificity_threshold(), low,
        low > 0 ? 1.0 : 0.0},
       {"classifier.birads_share", classifier.birads_share(), 0, 1}}));
  if (classifier.has_teacher()) {
    RETURN_IF_ERROR(About("classifier.teacher", CheckTeacher(classifier.teacher(), published)));
  }
  return About("classifier.member",
               CheckSchedule(classifier.member(), published ? Sides{1, 0} : Sides()));
}

absl::Status CheckRecipe(const pb::Recipe& recipe) {
  RETURN_IF_ERROR(CheckBounds({{"width", recipe.width(), 0.05, 4}}));
  if (!recipe.pretrained().empty() && recipe.width() != 1) {
    return Invalid("width must be 1 with a pretrained encoder");
  }
  RETURN_IF_ERROR(CheckSegmenter(recipe.segmenter()));
  if (recipe.has_point_network()) {
    const pb::PointNetworkRecipe& point = recipe.point_network();
    RETURN_IF_ERROR(CheckBounds(
        {{"point_network.members", 1.0 * point.members(), 1, 1.0 * VoterCount(recipe.segmenter())},
         {"point_network.context", point.context(), 1, 8}}));
    RETURN_IF_ERROR(About("point_network.member", CheckSchedule(point.member(), Sides())));
  }
  return CheckClassifier(recipe.classifier(), recipe.segmenter().folds());
}

}  // namespace

absl::StatusOr<pb::Recipe> ReadRecipe(const std::filesystem::path& path,
                                      const std::vector<std::filesystem::path>& amendments) {
  pb::Recipe recipe;
  std::vector<std::filesystem::path> files = amendments;
  files.insert(files.begin(), path);
  for (const std::filesystem::path& file : files) {
    ASSIGN_OR_RETURN(const std::string saved, ReadTextFile(file));
    const std::string text = WithPlainSpaces(saved);
    FirstError errors;
    google::protobuf::TextFormat::Parser parser;
    parser.RecordErrorsTo(&errors);
    // Only parsing refuses a setting that is given twice.
    if (pb::Recipe alone;
        !parser.ParseFromString(text, &alone) || !parser.MergeFromString(text, &recipe)) {
      return About(file.string(), errors.status);
    }
  }
  RETURN_IF_ERROR(About(path.string(), CheckRecipe(recipe)));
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

pb::TeacherRecipe TeacherOf(const pb::ClassifierRecipe& classifier, int member) {
  pb::TeacherRecipe teacher = classifier.teacher();
  if (member % 2 == 1 && !classifier.odd_teachers_pretrained().empty()) {
    teacher.set_pretrained(classifier.odd_teachers_pretrained());
  }
  return teacher;
}

int VoterCount(const pb::SegmenterRecipe& segmenter) {
  return segmenter.networks() > 0 ? segmenter.networks() : segmenter.folds();
}

std::string RecipeText(const google::protobuf::Message& settings) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  return printer.PrintToString(settings, &text) ? text : "";
}

}  // namespace sonofold
