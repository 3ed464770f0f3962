# `./run gpu-kit`: the trainer, the services and the benchmarks with all their libraries but
# LibTorch, and the source of the one library that uses it.

set(kit COMPONENT gpu-kit EXCLUDE_FROM_ALL)
set(kit_programs sonofold sonofold-aggregator sonofold-bench-folds sonofold-classifier sonofold-fold
                 sonofold-gateway sonofold-preprocess sonofold-train)
set_target_properties(${kit_programs} PROPERTIES
                      INSTALL_RPATH "$ORIGIN/../lib;${CMAKE_PREFIX_PATH}/lib")
# The host's build of this library holds little else, so no program may take other code from it.
target_link_options(sonofold_torch PRIVATE LINKER:--exclude-libs,ALL)
install(CODE "cmake_policy(VERSION ${CMAKE_MINIMUM_REQUIRED_VERSION})" ${kit})
install(TARGETS ${kit_programs} RUNTIME_DEPENDENCY_SET kit_libraries RUNTIME DESTINATION bin ${kit})
install(RUNTIME_DEPENDENCY_SET kit_libraries PRE_EXCLUDE_REGEXES torch ^libc10
        POST_INCLUDE_REGEXES /[.]env/ POST_EXCLUDE_REGEXES .  # Nothing of the host's.
        LIBRARY DESTINATION lib ${kit})
install(DIRECTORY common/base common/nn DESTINATION common ${kit})
install(DIRECTORY ${CMAKE_PREFIX_PATH}/include/absl ${CMAKE_PREFIX_PATH}/include/nlohmann
        DESTINATION include ${kit})
install(FILES ${CMAKE_PREFIX_PATH}/fonts/DejaVuSans.ttf DESTINATION fonts ${kit})
install(DIRECTORY recipes DESTINATION . ${kit})
install(FILES tools/bench/eager.py tools/bench/layers.py ${dictionaries} DESTINATION . ${kit})
install(PROGRAMS tools/gpu/build.sh tools/gpu/with-torch.sh DESTINATION . ${kit})
