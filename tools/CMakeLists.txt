sonofold_library(dataset
  SOURCES dataset/csv.cc dataset/descriptor_fit.cc dataset/layouts.cc dataset/manifest.cc
          dataset/operating_points.cc dataset/pack.cc dataset/scores.cc dataset/summary.cc
          dataset/table.cc dataset/truth.cc
  DEPS lesion model_proto scan)
sonofold_library(train
  SOURCES train/augment.cc train/bank.cc train/classifiers.cc train/clicks.cc train/designs.cc
          train/examples.cc train/folds.cc train/framing.cc train/inheritance.cc train/job.cc
          train/outliner.cc train/point_networks.cc train/recipe.cc train/teachers.cc train/train.cc
          train/validation.cc
  DEPS bundle dataset sonofold_torch)
sonofold_program(sonofold-train SOURCES train/main.cc DEPS command_line train)
sonofold_program(sonofold-bench-folds
  SOURCES bench/folds.cc
  DEPS bundle command_line dataset sonofold_torch)

sonofold_library(cli
  SOURCES bench/bench.cc cli/analyze.cc cli/client.cc cli/dataset.cc cli/inputs.cc cli/inspect.cc
          cli/outputs.cc cli/requests.cc cli/result_folder.cc cli/stream.cc
          evaluate/calibrate.cc evaluate/charts.cc
          evaluate/descriptors.cc evaluate/evaluate.cc evaluate/evidence.cc evaluate/html.cc
          evaluate/report.cc evaluate/sheets.cc evaluate/studies.cc evaluate/trial.cc
  DEPS api_client dataset embedded utf8_range::utf8_validity)
target_compile_options(cli PRIVATE -O0)  # The libraries do its work, and it compiles much faster.
sonofold_program(sonofold SOURCES cli/main.cc DEPS cli)
