// A bank: varied inputs with a teacher's answers, on disk among the checkpoints. An answer costs
// far more than a student's step, so each is used many times. Only the rows of the batch in hand
// are ever in memory.

#pragma once

#include <filesystem>
#include <vector>

#include "tools/commands/train/teachers.h"

namespace sonofold {

class Bank {
 public:
  // The units of progress that Fill counts.
  static int FileCount(const model::v1::TeacherRecipe& recipe);

  // Has the teacher answer samples of `questions`, unless an earlier run did.
  static absl::StatusOr<Bank> Fill(const Run& run, const model::v1::TeacherRecipe& recipe,
                                   const TrainedTeacher& teacher, const Job& questions, int threads,
                                   Progress& progress);

  // Makes the job learn from the rows whose patients `share` does not hold out, half of the time
  // mirrored. The bank must outlive it.
  void Teach(const Run& run, Share share, Job& student) const;

 private:
  std::filesystem::path PathOf(int file) const;
  int64_t RowBytes() const;
  void Read(int row, bool mirrored, nn::Batch& batch) const;

  std::filesystem::path folder_;
  // A row is these arrays, a byte a value: the input, the targets, the logits and the features.
  nn::Shape input_, answer_, features_;
  std::vector<int> examples_;  // That each row was made from.
  double feature_weight_ = 0;
};

}  // namespace sonofold
