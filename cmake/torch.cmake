# The target `torch`, unless SONOFOLD_TORCH is "none". The images choose it; see deploy/Dockerfile.

set(SONOFOLD_TORCH "$ENV{SONOFOLD_TORCH}" CACHE STRING
    "Empty for the environment's LibTorch, none, or a folder that holds PyTorch's CUDA wheels")
if(SONOFOLD_TORCH STREQUAL "")
  find_package(Torch 2.14 CONFIG REQUIRED)
elseif(NOT SONOFOLD_TORCH STREQUAL none)
  # The wheel's own CMake package would want a CUDA compiler, which we have no use for.
  add_library(torch INTERFACE IMPORTED)
  file(GLOB cuda_headers ${SONOFOLD_TORCH}/nvidia/cu[0-9]*/include)
  target_include_directories(torch INTERFACE ${SONOFOLD_TORCH}/torch/include ${cuda_headers})
  target_compile_definitions(torch INTERFACE SONOFOLD_CUDA)
  foreach(name torch torch_cpu torch_cuda c10 c10_cuda)
    target_link_libraries(torch INTERFACE ${SONOFOLD_TORCH}/torch/lib/lib${name}.so)
  endforeach()
  file(GLOB cuda_runtime ${SONOFOLD_TORCH}/nvidia/cu[0-9]*/lib/libcudart.so.*)
  target_link_libraries(torch INTERFACE ${cuda_runtime})
  target_link_options(torch INTERFACE LINKER:--no-as-needed)  # They register their operators.
  file(GLOB folders ${SONOFOLD_TORCH}/torch/lib ${SONOFOLD_TORCH}/nvidia/*/lib)
  list(JOIN folders : search_path)
  add_link_options(LINKER:-rpath-link,${search_path})
endif()
