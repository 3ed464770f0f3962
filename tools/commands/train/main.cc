// `sonofold train`. It is a program of its own, so that nothing else pays for loading LibTorch.

#include <malloc.h>

#include <climits>
#include <opencv2/core/utility.hpp>

#include "common/base/command_line.h"
#include "common/base/files.h"
#include "common/base/parallel.h"
#include "tools/commands/train/train.h"

int main(int argc, char** argv) {
  // Every step frees and allocates the same large tensors. Keeping them saves the page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  cv::setNumThreads(0);

  sonofold::TrainOptions options{.recipe = sonofold::ShippedPath("recipes/default.txtpb"),
                                 .threads = sonofold::UsableCores()};
  sonofold::CommandLine command(
      "sonofold train",
      "Trains the folds and the classifier on a manifest's train split, and writes a bundle. "
      "After an interruption, the same command resumes.");
  command.Required(
      "--manifest", &options.manifest,
      "A CSV file with the columns image, patient, label and, optionally, mask and split");
  command.Flag("--column", &options.columns, "NAME=HEADER, for a column whose header is unclear");
  command.Flag("--more", &options.more_manifests, "Further manifests, of other patients");
  command.Required("--out", &options.out, "The bundle's folder, which must be new");
  command.Flag("--recipe", &options.recipe, "The networks and their schedules");
  command.Flag("--amend", &options.amendments,
               "Files of settings that replace the recipe's, in turn");
  command.Flag("--pretrained", &options.pretrained, "The encoder that the recipe names");
  command.Flag("--teachers", &options.teachers,
               "A folder with ID/model.safetensors for each teacher that the recipe names");
  command.Flag("--from", &options.from, "A bundle to fine-tune, in place of a fresh start");
  command.Flag("--keep", &options.keep,
               "Take these networks from that bundle as they are, and train the rest afresh");
  command.Choices("--keep", {"fold", "point", "classifier"});
  command.Flag("--checkpoints", &options.checkpoints, "Their folder [OUT.checkpoints]");
  command.Flag("--device", &options.device, "cpu, cuda or cuda:N");
  command.Flag("--seed", &options.seed, "Of every random choice");
  command.Flag("--threads", &options.threads, "Networks to train side by side");
  command.Range("--threads", 1, 1024);
  command.Flag("--only", &options.only,
               "Train and validate just these, such as fold-0,classifier-0, and write no bundle");
  command.Flag("--measure-teachers", &options.measure_teachers,
               "Also report each teacher's accuracy on the splits that are not trained on");
  command.Examples(
      "  sonofold train --manifest data.csv --pretrained model.safetensors --teachers hub --out "
      "bundle\n"
      "  sonofold train --manifest data/manifest.csv --recipe idea.txtpb --only fold-0 --out idea");
  command.OnRun([&] {
    // Beside a GPU the threads allocate too often to share one arena.
    if (options.device == "cpu")
      mallopt(M_ARENA_MAX, 1);
    else
      mallopt(M_TOP_PAD, 64 << 20);  // Their own arenas then keep their memory too.
    return sonofold::TrainBundle(options);
  });
  return command.Main(argc, argv);
}
