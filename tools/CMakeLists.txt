# commands/ holds the product's commands, and support/ what several of them share. The other folders
# hold scripts.

file(GLOB dataset_sources CONFIGURE_DEPENDS support/dataset/*.cc)
sonofold_library(dataset SOURCES ${dataset_sources}
  DEPS lesion model_proto scan utf8_range::utf8_validity)

if(TARGET torch)
  file(GLOB train_sources CONFIGURE_DEPENDS commands/train/*.cc)
  list(FILTER train_sources EXCLUDE REGEX /main.cc$)
  sonofold_library(train SOURCES ${train_sources} DEPS bundle dataset sonofold_torch)
  sonofold_program(sonofold-train PLAIN SOURCES commands/train/main.cc DEPS command_line train)
  sonofold_program(sonofold-bench-folds PLAIN
    SOURCES commands/bench_folds.cc
    DEPS bundle command_line dataset sonofold_torch)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS commands/*.cc commands/*/*.cc support/*.cc)
list(FILTER cli_sources EXCLUDE REGEX "/commands/(train/|main.cc|bench_folds.cc)")
sonofold_library(cli PLAIN
  SOURCES ${cli_sources}
  DEPS api_client dataset embedded)
sonofold_program(sonofold PLAIN SOURCES commands/main.cc DEPS cli)
# The loader looks for each symbol in each library in turn, so those that it needs most go first.
set(busiest_libraries gRPC::grpc opencv_core protobuf::libprotobuf opencv_imgproc DCMTK::dcmdata)
list(TRANSFORM busiest_libraries REPLACE .+ $<TARGET_FILE:\\0>)
list(JOIN busiest_libraries , busiest_libraries)
target_link_options(sonofold PRIVATE
                    LINKER:--push-state,--no-as-needed,-lstdc++,${busiest_libraries},-lc,--pop-state)
