sonofold_library(dataset
  SOURCES dataset/csv.cc dataset/manifest.cc dataset/scores.cc
  DEPS lesion)
sonofold_library(train
  SOURCES train/augment.cc train/classifiers.cc train/examples.cc train/folds.cc train/job.cc
          train/recipe.cc train/train.cc
  DEPS bundle dataset sonofold_torch)
sonofold_program(sonofold-train SOURCES train/main.cc DEPS command_line train)
