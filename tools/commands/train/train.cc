#include "tools/commands/train/train.h"

#include <algorithm>
#include <print>
#include <ranges>
#include <set>

#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/bundle/bundle.h"
#include "common/bundle/graph_proto.h"
#include "common/nn/graph/safetensors.h"
#include "tools/commands/train/classifiers.h"
#include "tools/commands/train/folds.h"
#include "tools/commands/train/hold_out.h"
#include "tools/commands/train/inheritance.h"
#include "tools/commands/train/outliner.h"
#include "tools/commands/train/point_networks.h"
#include "tools/commands/train/recipe.h"
#include "tools/support/dataset/operating_points.h"

namespace sonofold {
namespace {

namespace pb = model::v1;

absl::StatusOr<nn::Weights> ReadPretrained(const pb::Recipe& recipe,
                                           const std::filesystem::path& path) {
  if (recipe.pretrained().empty()) {
    if (!path.empty()) return Invalid("--pretrained is given, but the recipe names no encoder");
    return nn::Weights();
  }
  if (path.empty()) {
    return Invalid("the recipe starts from ImageNet weights. Download https://huggingface.co/",
                   recipe.pretrained(),
                   "/resolve/main/model.safetensors and give it as --pretrained");
  }
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  ASSIGN_OR_RETURN(nn::Weights weights, About(path.string(), nn::DecodeSafetensors(bytes)));
  if (weights.empty()) return Invalid(path.string(), ": it holds no F16 or F32 tensors");
  return weights;
}

absl::Status CheckNames(const pb::Recipe& recipe, std::vector<std::string> names) {
  const auto allow = [&](const std::string& kind, int count) {
    for (int i = 0; i < count; ++i) std::erase(names, absl::StrCat(kind, "-", i));
  };
  for (const auto& stage : SegmenterStages(recipe.segmenter())) {
    allow(stage.name(), stage.networks());
  }
  allow("outliner", recipe.segmenter().has_teacher() ? 1 : 0);
  allow("point", recipe.point_network().members());
  allow("classifier", recipe.classifier().members());
  return names.empty() ? absl::OkStatus() : Invalid("--only: the recipe has no network ", names[0]);
}

absl::StatusOr<std::vector<Case>> ReadCases(const TrainOptions& options) {
  ASSIGN_OR_RETURN(std::vector<Case> cases, ReadManifest(options.manifest, options.columns));
  for (const std::filesystem::path& path : options.more_manifests) {
    ASSIGN_OR_RETURN(const std::vector<Case> more, ReadManifest(path));
    const auto earlier = std::ranges::to<std::set>(std::views::transform(cases, &Case::patient));
    for (const Case& entry : more) {
      if (earlier.contains(entry.patient)) {
        return Invalid(entry.place, ": an earlier manifest has this patient too");
      }
    }
    cases.append_range(more);
  }
  return cases;
}

absl::StatusOr<Examples> LoadOtherSplits(std::vector<Case> cases, int threads) {
  std::erase_if(cases,
                [](const Case& entry) { return entry.IsForTraining() || entry.LacksMask(); });
  PatientFolds one_fold;
  for (const Case& entry : cases) one_fold[entry.patient] = 0;
  return LoadExamples(cases, std::move(one_fold), threads);
}

absl::Status CheckTeachers(const Run& run) {
  const pb::Recipe& recipe = run.recipe;
  if (recipe.segmenter().has_teacher() && !(run.Keeps("fold") && run.Keeps("point"))) {
    RETURN_IF_ERROR(StartTeacher(run, recipe.segmenter().teacher(), nn::Task::kOutline).status());
  }
  if (!recipe.classifier().has_teacher() || run.Keeps("classifier")) return absl::OkStatus();
  std::set<std::string> checked;
  for (const int member : run.Wanted("classifier", recipe.classifier().members())) {
    const pb::TeacherRecipe teacher = TeacherOf(recipe.classifier(), member);
    if (!checked.insert(teacher.pretrained()).second) continue;
    RETURN_IF_ERROR(StartTeacher(run, teacher, nn::Task::kDiagnose).status());
  }
  return absl::OkStatus();
}

// Does all that can fail quickly before anything that takes long.
absl::StatusOr<Run> Prepare(const TrainOptions& options, std::vector<Case>& held_out) {
  if (!options.keep.empty() && options.from.empty()) return Invalid("--keep needs --from");
  Run run{.teachers = options.teachers,
          .kept = options.keep,
          .seed = static_cast<uint32_t>(options.seed),
          .device = options.device,
          .checkpoints = options.checkpoints,
          .threads = options.threads,
          .only = options.only};
  if (run.checkpoints.empty()) {
    run.checkpoints = absl::StrCat(absl::StripSuffix(options.out.string(), "/"), ".checkpoints");
  }
  RETURN_IF_ERROR(nn::CheckDevice(options.device));
  RETURN_IF_ERROR(CheckBundleDestination(options.out));
  ASSIGN_OR_RETURN(run.recipe, ReadRecipe(options.recipe, options.amendments));
  RETURN_IF_ERROR(CheckNames(run.recipe, run.only));
  ASSIGN_OR_RETURN(std::vector<Case> listed, ReadCases(options));
  ASSIGN_OR_RETURN(run.pretrained, ReadPretrained(run.recipe, options.pretrained));
  RETURN_IF_ERROR(CheckTeachers(run));
  PatientFolds folds;
  if (!options.from.empty()) {
    ASSIGN_OR_RETURN(run.parent, Bundle::Open(options.from));
    ASSIGN_OR_RETURN(run.inherited,
                     About("--from", InheritWeights(run.parent, run.recipe, run.kept)));
    ASSIGN_OR_RETURN(folds, About("--from", InheritFolds(run.parent, run.recipe)));
    held_out = HoldOut(listed, folds, run.seed);
    if (run.recipe.name() == run.parent.manifest().name())
      run.recipe.set_name(run.recipe.name() + "-tuned");
  }
  const auto cases =
      listed | std::views::filter(&Case::IsForTraining) | std::ranges::to<std::vector>();
  if (run.recipe.classifier().birads_share() > 0) RETURN_IF_ERROR(CheckCategories(cases));
  ASSIGN_OR_RETURN(folds, SplitByPatient(cases, run.recipe.segmenter().folds(), run.seed, folds));
  std::println(stderr, "Training on {} images", cases.size());
  ASSIGN_OR_RETURN(run.examples, LoadExamples(cases, std::move(folds), run.threads));
  for (const Label label : {Label::kBenign, Label::kMalignant}) {
    if (std::ranges::contains(run.examples.all, label, &Example::label)) continue;
    return Invalid("the train split needs both benign and malignant images");
  }
  if (options.measure_teachers) {
    ASSIGN_OR_RETURN(run.unseen, LoadOtherSplits(listed, run.threads));
  }
  RETURN_IF_ERROR(MakeFolder(run.checkpoints));
  return run;
}

Networks AsFolds(const Run& run, const TrainedTeacher& teacher) {
  const int side = run.recipe.segmenter().fold().side();
  Networks networks;
  networks.push_back(nn::MakeTeacherNetwork(teacher.network, {1, side, side}));
  return networks;
}

// Those of the folds that were wanted.
Networks Voters(const Run& run, const TrainedFolds& folds) {
  Networks networks;
  for (const nn::Weights& weights : folds.weights) {
    if (!weights.empty()) networks.push_back(MakeTrainedNetwork(run, folds.graph, weights));
  }
  return networks;
}

std::vector<nn::Weights> WithLesionBias(const Run& run, const TrainedFolds& folds) {
  std::vector<nn::Weights> biased = folds.weights;
  if (run.Keeps("fold")) return biased;
  for (nn::Weights& fold : biased) {
    fold.at(folds.graph.layers.back().name + nn::kBias).values.at(0) +=
        static_cast<float>(run.recipe.segmenter().lesion_bias());
  }
  return biased;
}

// Whether the held-out patients are enough to set thresholds. It says so if they are not.
bool CanCalibrate(const Run& run) {
  ByPatient<Scored> patients;
  for (const Example& example : run.examples.all) {
    if (example.label == Label::kNormal || example.AwaitsMask()) continue;
    patients[example.patient].push_back({0, example.label == Label::kMalignant});
  }
  const absl::Status enough = CheckEnoughPatients(patients);
  if (enough.ok()) return true;
  const bool inherits = run.parent.manifest().has_classifier();
  std::println(
      stderr, "Thresholds: {}. {}", std::string(enough.message()),
      inherits
          ? "Those of --from are kept, with its calibration; check them before you rely on them."
          : "They are set even so, and are not to be relied on.");
  return !inherits;
}

pb::Classifier DescribeClassifier(const Run& run, const TrainedClassifiers& trained) {
  const pb::ClassifierRecipe& recipe = run.recipe.classifier();
  Calibration calibration;
  Thresholds thresholds{recipe.high_sensitivity_threshold(), recipe.high_specificity_threshold()};
  if (thresholds.high_sensitivity == 0 && !CanCalibrate(run)) {
    calibration = {run.parent.classifier().slope(), run.parent.classifier().intercept()};
    thresholds = run.parent.thresholds();
  } else if (thresholds.high_sensitivity == 0) {
    calibration = FitCalibration(trained.logits);
    std::vector<Scored> scores = trained.logits;
    for (Scored& score : scores) score.value = calibration.Score(score.value);
    thresholds = ChooseThresholds(scores);
  }
  pb::Classifier classifier;
  *classifier.mutable_members()->mutable_graph() = GraphToProto(trained.graph);
  classifier.set_context(recipe.context());
  classifier.set_margin(recipe.margin());
  classifier.set_slope(calibration.slope);
  classifier.set_intercept(calibration.intercept);
  classifier.set_high_sensitivity_threshold(thresholds.high_sensitivity);
  classifier.set_high_specificity_threshold(thresholds.high_specificity);
  return classifier;
}

pb::Manifest Describe(const Run& run, const TrainedFolds& folds, const TrainedPointNetworks& points,
                      const TrainedClassifiers& classifiers) {
  pb::Manifest manifest;
  manifest.set_name(run.recipe.name());
  *manifest.mutable_descriptors() = run.parent.manifest().descriptors();

  pb::Segmenter& segmenter = *manifest.mutable_segmenter();
  *segmenter.mutable_folds()->mutable_graph() = GraphToProto(folds.graph);
  segmenter.set_max_stretch(run.recipe.segmenter().max_stretch());
  segmenter.set_min_lesion_share(run.recipe.segmenter().min_lesion_share());
  segmenter.set_mirror_odd_folds(run.recipe.segmenter().mirror_odd_folds());

  if (!points.weights.empty()) {
    *manifest.mutable_point_network()->mutable_members()->mutable_graph() =
        GraphToProto(points.graph);
    manifest.mutable_point_network()->set_context(run.recipe.point_network().context());
    manifest.mutable_point_network()->set_only_for_points(run.recipe.segmenter().design() !=
                                                          pb::SEGMENTER_DESIGN_UNSPECIFIED);
  }

  *manifest.mutable_classifier() = DescribeClassifier(run, classifiers);

  pb::Training& training = *manifest.mutable_training();
  training.set_recipe(RecipeText(run.recipe));
  training.set_seed(static_cast<int>(run.seed));
  for (const auto& [patient, fold] : run.examples.patient_folds) {
    pb::Patient& entry = *training.add_patients();
    entry.set_id(patient);
    entry.set_fold(fold);
  }
  training.set_out_of_fold_dice(folds.dice);
  training.set_out_of_fold_auc(Auc(classifiers.logits));
  return manifest;
}

}  // namespace

absl::Status TrainBundle(const TrainOptions& options) {
  std::vector<Case> held_out;
  ASSIGN_OR_RETURN(Run run, Prepare(options, held_out));
  ASSIGN_OR_RETURN(const std::optional<TrainedTeacher> teacher, TrainOutliner(run));
  if (teacher) RETURN_IF_ERROR(DrawMissingMasks(AsFolds(run, *teacher), run));
  ASSIGN_OR_RETURN(const TrainedFolds folds, TrainFolds(run, teacher));
  if (!teacher) {
    const Networks voters = Voters(run, folds);
    if (!voters.empty()) RETURN_IF_ERROR(DrawMissingMasks(voters, run));
  }
  TrainedPointNetworks points;
  TrainedClassifiers classifiers;
  RETURN_IF_ERROR(ParallelFor(2, run.threads, [&](int part) {
    if (part == 0) {
      ASSIGN_OR_RETURN(points, TrainPointNetworks(run, folds, teacher));
    } else {
      ASSIGN_OR_RETURN(classifiers, TrainClassifiers(run, folds.outlines));
    }
    return absl::OkStatus();
  }));
  if (!run.only.empty()) return absl::OkStatus();
  if (!HasBothKinds(classifiers.logits)) {
    return Invalid("the held-out patients need both benign and malignant lesions");
  }

  const pb::Manifest manifest = Describe(run, folds, points, classifiers);
  RETURN_IF_ERROR(WriteBundle(options.out, manifest,
                              {WithLesionBias(run, folds), classifiers.weights, points.weights}));
  std::println(
      "Wrote {}. Out of fold, single networks: Dice {:.4f}{}, AUC {:.4f}", options.out.string(),
      folds.dice,
      run.recipe.segmenter().has_teacher() ? " (fold 0 alone; the teacher saw the rest)" : "",
      manifest.training().out_of_fold_auc());
  return options.from.empty() ? absl::OkStatus()
                              : CompareWithParent(held_out, options.out, options.from);
}

}  // namespace sonofold
