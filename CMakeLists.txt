cmake_minimum_required(VERSION 4.4)
project(sonofold VERSION 0.4.1 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Sonofold needs GCC 16 or later. ./run build installs it.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# gRPC's release build links only with code that is compiled with NDEBUG too.
add_compile_definitions(NDEBUG)
add_compile_definitions(ABSL_DEFINE_UNQUALIFIED_STATUS_MACROS)
add_compile_options(-O2 -fno-semantic-interposition -Wall -Wextra -Werror
                    -ffp-contract=off  # So that every instruction set gives the same bits.
                    -Wno-missing-field-initializers
                    -Wno-dangling-else  # GCC sees one in Abseil's RETURN_IF_ERROR.
                    -Wno-subobject-linkage)  # It takes the sources of a unity build for headers.
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

option(SONOFOLD_FUZZ "Build for ./run fuzz, with Clang" OFF)
if(SONOFOLD_FUZZ)
  add_compile_options(-O1 -g1 -w -fsanitize=address,fuzzer-no-link)
  add_link_options(-fsanitize=address)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

include(cmake/dependencies.cmake)
include(cmake/torch.cmake)
include(cmake/targets.cmake)

include(cmake/shipped.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(services)
add_subdirectory(tools)
set(demo_programs sonofold sonofold-aggregator sonofold-classifier sonofold-fold sonofold-gateway
                  sonofold-preprocess)
set(programs ${demo_programs} sonofold-pacs sonofold-web)
set(plug_ins sonofold_ocr sonofold_pdf)
if(TARGET torch)
  list(APPEND programs sonofold-train)
  list(APPEND plug_ins sonofold_torch)
endif()
add_custom_target(demo)
add_dependencies(demo ${demo_programs})
add_custom_target(programs)
add_dependencies(programs ${programs})
include(cmake/install.cmake)

if(TARGET torch)
  include(cmake/gpu_kit.cmake)
  enable_testing()
  add_subdirectory(tests)
endif()
