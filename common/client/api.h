#pragma once

#include "common/serving/stream.h"
#include "sonofold/v1/sonofold.pb.h"

namespace sonofold {

inline constexpr const char* kDefaultApiAddress = "127.0.0.1:50051";

// The public service, be it a Gateway in this process or one across the network.
struct Api {
  Endpoint<v1::SegmentRequest, v1::SegmentResponse> segment;
  Endpoint<v1::ClassifyRequest, v1::ClassifyResponse> classify;
  StreamEndpoint<v1::SegmentStreamRequest, v1::SegmentStreamResponse> segment_stream;
  StreamEndpoint<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse> analyze_clip;
  StreamEndpoint<v1::AnalyzeExamRequest, v1::AnalyzeExamResponse> analyze_exam;
  Endpoint<v1::GetModelInfoRequest, v1::GetModelInfoResponse> get_model_info;
};

}  // namespace sonofold
