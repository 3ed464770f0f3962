sonofold_library(dataset
  SOURCES dataset/csv.cc dataset/layouts.cc dataset/manifest.cc dataset/operating_points.cc
          dataset/scores.cc dataset/summary.cc dataset/table.cc
  DEPS lesion model_proto)
sonofold_library(train
  SOURCES train/augment.cc train/classifiers.cc train/clicks.cc train/examples.cc train/folds.cc
          train/job.cc train/point_networks.cc train/recipe.cc train/train.cc train/validation.cc
  DEPS bundle dataset scan sonofold_torch)
sonofold_program(sonofold-train SOURCES train/main.cc DEPS command_line train)

sonofold_library(cli
  SOURCES bench/bench.cc cli/analyze.cc cli/client.cc cli/dataset.cc cli/inputs.cc
          cli/inspect.cc cli/outputs.cc cli/requests.cc evaluate/calibrate.cc evaluate/evaluate.cc
          evaluate/trial.cc
  DEPS api_client dataset embedded)
sonofold_program(sonofold SOURCES cli/main.cc DEPS cli)
