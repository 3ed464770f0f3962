#pragma once

#include "common/client/api.h"
#include "common/serving/runtime.h"
#include "sonofold/v1/sonofold.grpc.pb.h"

namespace sonofold {

// sonofold.v1.Sonofold over gRPC.
class GatewayService final : public v1::Sonofold::CallbackService {
 public:
  GatewayService(Runtime& runtime, Api api) : runtime_(runtime), api_(std::move(api)) {}

  grpc::ServerUnaryReactor* Segment(grpc::CallbackServerContext* context,
                                    const v1::SegmentRequest* request,
                                    v1::SegmentResponse* response) override {
    return runtime_.Answer(context, *request, response, api_.segment);
  }

  grpc::ServerUnaryReactor* Classify(grpc::CallbackServerContext* context,
                                     const v1::ClassifyRequest* request,
                                     v1::ClassifyResponse* response) override {
    return runtime_.Answer(context, *request, response, api_.classify);
  }

  grpc::ServerBidiReactor<v1::SegmentStreamRequest, v1::SegmentStreamResponse>* SegmentStream(
      grpc::CallbackServerContext* context) override {
    return runtime_.Converse(context, api_.segment_stream);
  }

  grpc::ServerBidiReactor<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse>* AnalyzeClip(
      grpc::CallbackServerContext* context) override {
    return runtime_.Converse(context, api_.analyze_clip);
  }

  grpc::ServerBidiReactor<v1::AnalyzeExamRequest, v1::AnalyzeExamResponse>* AnalyzeExam(
      grpc::CallbackServerContext* context) override {
    return runtime_.Converse(context, api_.analyze_exam);
  }

  grpc::ServerUnaryReactor* GetModelInfo(grpc::CallbackServerContext* context,
                                         const v1::GetModelInfoRequest* request,
                                         v1::GetModelInfoResponse* response) override {
    return runtime_.Answer(context, *request, response, api_.get_model_info);
  }

 private:
  Runtime& runtime_;
  Api api_;
};

}  // namespace sonofold
