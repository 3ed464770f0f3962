#pragma once

#include <string>

#include "common/nn/torch/teacher.h"
#include "tools/commands/train/job.h"

namespace sonofold {

struct TrainedTeacher {
  nn::Teacher network;
  std::string id;  // Changes if anything that made it does.
};

// Reads the published weights from the run's folder of teachers, or says where to get them.
absl::StatusOr<nn::Teacher> StartTeacher(const Run& run, const model::v1::TeacherRecipe& recipe,
                                         nn::Task task);

// Trains or resumes. Of the job's graph, only the input counts.
absl::StatusOr<TrainedTeacher> TrainTeacher(const Run& run, const model::v1::TeacherRecipe& recipe,
                                            const Job& job, Progress& progress);

}  // namespace sonofold
