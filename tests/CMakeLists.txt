find_package(GTest 1.18 CONFIG REQUIRED)

# sonofold_test(NAME SOURCES file... DEPS target...)
function(sonofold_test name)
  sonofold_program(${name} PLAIN ${ARGN} GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cc)
# LibTorch's own headers change how GoogleTest prints a pair.
set_source_files_properties(unit/depthwise_test.cc unit/teacher_test.cc PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
sonofold_test(unit_tests SOURCES ${unit_sources} DEPS cli internal_grpc torch train)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

sonofold_test(end_to_end_tests
  SOURCES end_to_end/accuracy_test.cc end_to_end/cli_test.cc
          end_to_end/cluster_test.cc end_to_end/serve_test.cc
          end_to_end/train_test.cc util/process.cc
  DEPS lesion nn_graph serving sha256 nlohmann_json::nlohmann_json)
target_compile_definitions(end_to_end_tests PRIVATE SONOFOLD_RUN_SCRIPT="${PROJECT_SOURCE_DIR}/run")
add_dependencies(end_to_end_tests programs)
foreach(suite Accuracy Cli Cluster Demo Programs Serve Train)
  add_test(NAME end_to_end_${suite} COMMAND end_to_end_tests --gtest_filter=*${suite}*.*)
endforeach()
set_tests_properties(end_to_end_Accuracy PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

foreach(suite input awkward scope views clips results patients exam labels site pacs guide live failures limits
              security oidc monitoring page openapi helm install export released)
  add_test(NAME outside_${suite}
           COMMAND ${PROJECT_SOURCE_DIR}/.env-checks/bin/pytest -q -rs -p no:cacheprovider
                   ${CMAKE_CURRENT_SOURCE_DIR}/outside/test_${suite}.py)
endforeach()
set_tests_properties(outside_failures PROPERTIES RUN_SERIAL ON)  # Its replicas have time limits.

add_subdirectory(fuzz)
