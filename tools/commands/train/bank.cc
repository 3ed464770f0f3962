#include "tools/commands/train/bank.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <opencv2/imgproc.hpp>
#include <ranges>
#include <stdexcept>

#include "common/base/files.h"
#include "common/base/parallel.h"
#include "common/base/status.h"
#include "common/nn/graph/mobilenet.h"

namespace sonofold {
namespace {

constexpr int kRowsInAFile = 128;
constexpr float kStepsInALogit = 8;
constexpr float kZero = 128;  // The byte of a logit or a feature of 0.

using Bytes = std::span<const uint8_t>;

// Mixes the grey of `other` into `input`, evenly or across a soft seam.
void Blend(std::span<uint8_t> input, Bytes other, const nn::Shape& shape, Random& random) {
  const bool has_seam = random.Chance(0.5);
  const double even = random.Uniform(0, 0.5);
  const double seam = random.Uniform(0.2, 0.8);
  const double steepness = random.Normal(30);
  for (int x = 0; x < shape.width; ++x) {
    const double share =
        has_seam ? 1 / (1 + std::exp(steepness * (seam - 1.0 * x / shape.width))) : even;
    const double spread = std::hypot(share, 1 - share);  // They are to stay standard scores.
    for (int y = 0; y < shape.height; ++y) {
      const int at = (y * shape.width + x) * shape.channels;
      const double mixed = std::lerp(1.0 * input[at], 1.0 * other[at], share) - nn::kInputZero;
      input[at] = cv::saturate_cast<uint8_t>(nn::kInputZero + mixed / spread);
    }
  }
}

struct Questions {
  nn::Batch batch;            // Its outlines have half of the input's side.
  std::vector<bool> blended;  // The targets of those rows mean nothing.
};

Questions Ask(const Run& run, const Job& job, double blend_chance, int file) {
  const nn::Shape& shape = job.graph.input;
  Questions asked{.batch = Draw(run, job, int64_t{file} * kRowsInAFile, kRowsInAFile)};
  const std::vector<int> examples = Order(run, job, int64_t{file} * kRowsInAFile, kRowsInAFile);
  Random random(run.seed, job.name + " blends", file);
  for (const auto& [example, input] :
       std::views::zip(examples, asked.batch.inputs | std::views::chunk(shape.size()))) {
    if (!asked.blended.emplace_back(random.Chance(blend_chance))) continue;
    nn::Batch other;
    job.sample(run.examples.Companion(example, job.examples, random), random, other);
    Blend(input, other.inputs, shape, random);
  }
  if (job.task == nn::Task::kOutline) {
    cv::Mat1f halved;
    cv::resize(cv::Mat1f(kRowsInAFile * shape.height, shape.width, asked.batch.targets.data()),
               halved, {}, 0.5, 0.5, cv::INTER_AREA);
    asked.batch.targets.assign(halved.begin(), halved.end());
  }
  return asked;
}

std::string EncodeRows(const Questions& answered) {
  std::string bytes;
  const auto put = [&](float value) {
    bytes += static_cast<char>(cv::saturate_cast<uint8_t>(value));
  };
  const nn::Batch& batch = answered.batch;
  for (int row = 0; row < kRowsInAFile; ++row) {
    const auto of_row = [&](const auto& values) {
      const size_t size = values.size() / kRowsInAFile;
      return std::span(values).subspan(row * size, size);
    };
    bytes.append_range(of_row(batch.inputs));
    for (const auto [label, logit] : std::views::zip(of_row(batch.targets), of_row(batch.logits))) {
      const float chance = 1 / (1 + std::exp(-logit));
      put(255 * (answered.blended[row] ? chance : (chance + label) / 2));
    }
    for (const float logit : of_row(batch.logits)) put(kZero + kStepsInALogit * logit);
    // A student learns only their direction, so each place has a scale of its own.
    for (const auto place : of_row(batch.features) | std::views::chunk(nn::kFeatureChannels)) {
      const auto [least, most] = std::ranges::minmax(place);
      const float scale = 127 / std::max({-least, most, 1e-6F});
      for (const float feature : place) put(kZero + scale * feature);
    }
  }
  return bytes;
}

// Takes an array of `shape` off the front of `row`, and appends (byte - zero) / steps for each
// value.
template <typename Value>
void Decode(std::span<uint8_t>& row, const nn::Shape& shape, bool mirrored, double zero,
            double steps, std::vector<Value>& values) {
  cv::Mat bytes(shape.height, shape.width, CV_8UC(shape.channels), row.data());
  if (mirrored) cv::flip(bytes, bytes, 1);
  values.resize(values.size() + shape.size());
  cv::Mat_<Value> last(1, shape.size(), values.data() + values.size() - shape.size());
  bytes.reshape(1, 1).convertTo(last, last.type(), 1 / steps, -zero / steps);
  row = row.subspan(shape.size());
}

}  // namespace

int Bank::FileCount(const model::v1::TeacherRecipe& recipe) {
  return (recipe.bank_size() + kRowsInAFile - 1) / kRowsInAFile;
}

absl::StatusOr<Bank> Bank::Fill(const Run& run, const model::v1::TeacherRecipe& recipe,
                                const TrainedTeacher& teacher, const Job& questions, int threads,
                                Progress& progress) {
  const nn::Shape& input = questions.graph.input;
  const int answer_side = questions.task == nn::Task::kOutline ? input.width / 2 : 1;
  const int feature_side = input.width / nn::kFeatureStride;
  Bank bank;
  bank.folder_ =
      run.checkpoints /
      absl::StrCat(questions.name, "-",
                   Fingerprint(run, questions, absl::StrCat(teacher.id, recipe.blend_chance())));
  bank.input_ = input;
  bank.answer_ = {1, answer_side, answer_side};
  bank.features_ = {nn::kFeatureChannels, feature_side, feature_side};
  bank.examples_ = Order(run, questions, 0, recipe.bank_size());
  bank.feature_weight_ = recipe.feature_weight();
  RETURN_IF_ERROR(MakeFolder(bank.folder_));

  std::vector<int> missing;
  for (int file = 0; file < FileCount(recipe); ++file) {
    if (!std::filesystem::exists(bank.PathOf(file))) missing.push_back(file);
  }
  progress.Skip(FileCount(recipe) - std::ssize(missing));
  if (missing.empty()) return bank;
  const nn::Answerer answer =
      nn::MakeAnswerer(teacher.network, input, Draw(run, questions, 0, kRowsInAFile).inputs);
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(missing.size()), threads, [&](int turn) {
    Questions asked = Ask(run, questions, recipe.blend_chance(), missing[turn]);
    answer(asked.batch);
    progress.Advance(questions.name);
    return WriteFile(bank.PathOf(missing[turn]), EncodeRows(asked), Durability::kSurvivesPowerCut);
  }));
  return bank;
}

void Bank::Teach(const Run& run, Share share, Job& student) const {
  student.examples.clear();
  for (const auto& [row, example] : std::views::enumerate(examples_)) {
    if (!share.HoldsOut(run.examples.all[example]))
      student.examples.push_back(static_cast<int>(row));
  }
  student.sample = [this](int row, Random& random, nn::Batch& batch) {
    Read(row, random.Chance(0.5), batch);
  };
  student.feature_weight = feature_weight_;
}

std::filesystem::path Bank::PathOf(int file) const { return folder_ / absl::StrCat(file, ".rows"); }

int64_t Bank::RowBytes() const { return input_.size() + 2 * answer_.size() + features_.size(); }

void Bank::Read(int row, bool mirrored, nn::Batch& batch) const {
  const std::filesystem::path path = PathOf(row / kRowsInAFile);
  std::vector<uint8_t> bytes(RowBytes());
  if (!std::ifstream(path, std::ios::binary)
           .seekg(row % kRowsInAFile * RowBytes())
           .read(reinterpret_cast<char*>(bytes.data()), RowBytes())) {
    throw std::runtime_error(path.string() + ": it cannot be read; delete it and train again");
  }
  std::span rest(bytes);
  Decode(rest, input_, mirrored, 0, 1, batch.inputs);
  Decode(rest, answer_, mirrored, 0, 255, batch.targets);
  Decode(rest, answer_, mirrored, kZero, kStepsInALogit, batch.logits);
  Decode(rest, features_, mirrored, kZero, 127, batch.features);
}

}  // namespace sonofold
