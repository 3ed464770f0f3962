#include "tools/commands/train/teachers.h"

#include "common/base/files.h"
#include "common/base/status.h"
#include "common/nn/graph/safetensors.h"

namespace sonofold {

absl::StatusOr<nn::Teacher> StartTeacher(const Run& run, const model::v1::TeacherRecipe& recipe,
                                         nn::Task task) {
  const std::string name = recipe.pretrained() + "/model.safetensors";
  const std::filesystem::path path = run.teachers / name;
  if (run.teachers.empty() || !std::filesystem::exists(path)) {
    return Invalid("the recipe has a teacher. Download https://huggingface.co/",
                   recipe.pretrained(), "/resolve/main/model.safetensors to FOLDER/", name,
                   ", and give the folder as --teachers");
  }
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  ASSIGN_OR_RETURN(const nn::Weights published, About(path.string(), nn::DecodeSafetensors(bytes)));
  Random random(run.seed, "teacher's head");
  return About(path.string(), nn::StartTeacher(task, recipe.schedule().side(), published, random));
}

absl::StatusOr<TrainedTeacher> TrainTeacher(const Run& run, const model::v1::TeacherRecipe& recipe,
                                            const Job& job, Progress& progress) {
  ASSIGN_OR_RETURN(const nn::Teacher start, StartTeacher(run, recipe, job.task));
  ASSIGN_OR_RETURN(nn::FitOptions options, PlanFit(run, job, start.weights, progress));
  options.checkpoint_interval = absl::Minutes(2);  // One takes seconds to write.
  ASSIGN_OR_RETURN(nn::Teacher trained, About(job.name, nn::Fit(start, job.graph.input, options)));
  return TrainedTeacher{std::move(trained), options.checkpoint.stem()};
}

}  // namespace sonofold
