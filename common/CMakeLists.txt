sonofold_library(base
  SOURCES base/files.cc base/parallel.cc base/progress.cc
  DEPS absl::status_macros absl::statusor absl::str_format absl::strings absl::synchronization
       absl::time)
sonofold_library(sha256 SOURCES base/sha256.cc DEPS absl::strings OpenSSL::Crypto)
sonofold_library(command_line PLAIN SOURCES base/command_line.cc
  DEPS base absl::log_initialize CLI11::CLI11)
target_compile_definitions(command_line PRIVATE SONOFOLD_VERSION="${PROJECT_VERSION}")

sonofold_library(nn_graph HOT
  SOURCES nn/graph/batcher.cc nn/graph/graph.cc nn/graph/mobilenet.cc nn/graph/passes.cc
          nn/graph/published.cc nn/graph/safetensors.cc nn/graph/weights.cc
  DEPS base nlohmann_json::nlohmann_json)
if(TARGET torch)
  sonofold_library(sonofold_torch SHARED
    SOURCES nn/torch/depthwise.cc nn/torch/encoders.cc nn/torch/fit.cc nn/torch/half_network.cc
            nn/torch/loss.cc nn/torch/model.cc nn/torch/optimizer.cc nn/torch/teacher.cc
            nn/torch/torch_network.cc
    DEPS nn_graph)
  target_compile_options(sonofold_torch PRIVATE -fopenmp-simd)
  target_precompile_headers(sonofold_torch PRIVATE <ATen/TensorOperators.h> <algorithm> <filesystem>
                            <absl/status/status_macros.h>)
  target_link_libraries(sonofold_torch PRIVATE torch)
endif()
sonofold_library(nn_engines HOT
  SOURCES nn/engines.cc nn/int8/convolution.cc nn/int8/gradient.cc
          nn/int8/int8_network.cc nn/int8/memory_plan.cc
  DEPS command_line nn_graph absl::log hwy::hwy ${CMAKE_DL_LIBS})
# Highway includes this file in itself, once for each instruction set.
set_source_files_properties(nn/int8/convolution.cc PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

sonofold_library(bundle
  SOURCES bundle/bundle.cc bundle/graph_proto.cc bundle/site_calibration.cc
  DEPS model_proto nn_graph sha256)
sonofold_library(imaging HOT
  SOURCES imaging/codec.cc imaging/colour.cc imaging/fan.cc imaging/image_header.cc imaging/jpeg.cc
          imaging/mask_image.cc imaging/network_input.cc imaging/phantom.cc imaging/png.cc
          imaging/scan_area.cc imaging/scope.cc imaging/screen.cc imaging/seams.cc imaging/tiff.cc
  DEPS base opencv_core opencv_geometry opencv_imgcodecs opencv_imgproc PkgConfig::codecs
       ${TIFFXX_LIBRARY})
sonofold_library(lesion HOT
  SOURCES lesion/drawing/overlay.cc lesion/drawing/text.cc
          lesion/geometry/level_set.cc lesion/geometry/measure.cc lesion/geometry/region.cc
          lesion/geometry/vote.cc
          lesion/inference/crop.cc lesion/inference/descriptors.cc lesion/inference/inference.cc
          lesion/inference/look.cc lesion/inference/search.cc
          lesion/messages/messages.cc lesion/messages/tracker.cc
  DEPS api_proto imaging model_proto Freetype::Freetype PkgConfig::icu)
sonofold_library(finish
  SOURCES lesion/inference/assess.cc lesion/inference/finish.cc lesion/messages/layout.cc
  DEPS bundle internal_proto lesion)

sonofold_library(dicom
  SOURCES dicom/anatomy.cc dicom/frame_splitter.cc dicom/header.cc dicom/identity.cc
          dicom/inflater.cc dicom/jpeg2000.cc dicom/palette.cc dicom/pixels.cc dicom/regions.cc
          dicom/samples.cc dicom/segmentation.cc dicom/subject.cc dicom/toolkit.cc dicom/uid.cc
  DEPS imaging sha256 DCMTK::dcmjpls openjp2 PkgConfig::icu ZLIB::ZLIB)
sonofold_library(scan
  SOURCES scan/clip_reader.cc scan/mask_file.cc scan/scan.cc scan/video.cc scan/views.cc scan/zip.cc
  DEPS dicom LibArchive::LibArchive)
sonofold_library(labels
  SOURCES labels/clues.cc labels/declared.cc labels/places.cc labels/text_lines.cc
  DEPS api_proto scan re2::re2 ${CMAKE_DL_LIBS})
sonofold_library(sonofold_ocr SHARED SOURCES labels/ocr.cc
  DEPS OpenMP::OpenMP_CXX opencv_core PkgConfig::tesseract)
add_dependencies(labels sonofold_ocr)

sonofold_library(exam PLAIN
  SOURCES exam/codes.cc exam/earlier_report.cc exam/exam.cc exam/finding.cc exam/join.cc
          exam/prior.cc exam/studies.cc exam/words.cc
  DEPS dicom lesion)
sonofold_library(report PLAIN SOURCES report/fhir.cc report/pdf.cc
  DEPS exam nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
sonofold_library(sonofold_pdf SHARED SOURCES report/typeset.cc DEPS PkgConfig::pango)
add_dependencies(report sonofold_pdf)
sonofold_library(results PLAIN
  SOURCES results/capture.cc results/exam_report.cc results/exam_results.cc results/filing.cc
          results/origin.cc results/report.cc results/results.cc results/segmentation.cc
          results/tree.cc
  DEPS exam DCMTK::dcmsr)
target_compile_definitions(results PRIVATE SONOFOLD_VERSION="${PROJECT_VERSION}")

sonofold_library(http PLAIN SOURCES serving/address.cc serving/http.cc DEPS base OpenSSL::SSL)
target_compile_definitions(http PRIVATE CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_LISTEN_BACKLOG=1024)
sonofold_library(oidc PLAIN SOURCES serving/oidc.cc DEPS command_line http absl::log)
sonofold_library(serving
  SOURCES serving/admission.cc serving/call.cc serving/clock.cc serving/dns.cc serving/health.cc
          serving/log.cc serving/metrics.cc serving/outbox.cc serving/remote.cc serving/replica_set.cc
          serving/runtime.cc serving/security.cc serving/server_options.cc serving/tokens.cc
          serving/tracer.cc serving/worker_pool.cc
  DEPS command_line health_grpc oidc sha256 absl::log absl::random_random c-ares::cares
       gRPC::grpc++_reflection opencv_core prometheus-cpp::core)
sonofold_library(api_client SOURCES client/clip_upload.cc client/exam_upload.cc client/remote_api.cc
  DEPS api_grpc serving)
