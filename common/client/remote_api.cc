#include "common/client/remote_api.h"

#include <grpcpp/channel.h>

#include <thread>

#include "sonofold/v1/sonofold.grpc.pb.h"

namespace sonofold {
namespace {

template <typename Request, typename Response>
using Opener = std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> (v1::Sonofold::Stub::*)(
    grpc::ClientContext*);

template <typename Request, typename Response>
absl::Status Converse(const Remote& gateway, Opener<Request, Response> open, const Call& call,
                      const Stream<Request, Response>& caller) {
  grpc::ClientContext context;
  ASSIGN_OR_RETURN(const auto channel, gateway.Prepare(call, context));
  const std::stop_callback on_cancel(call.cancellation, [&] { context.TryCancel(); });
  v1::Sonofold::Stub stub(channel);
  const auto stream = (stub.*open)(&context);

  absl::Status upload;
  std::thread uploader([&] {
    absl::StatusOr<std::optional<Request>> next;
    while ((next = caller.read().Wait()).ok() && next->has_value() && stream->Write(**next))
      continue;
    upload = next.status();
    upload.ok() ? void(stream->WritesDone()) : context.TryCancel();
  });
  for (Response response; stream->Read(&response);) caller.write(response);
  uploader.join();
  upload.Update(FromGrpc(stream->Finish()));
  return upload;
}

template <typename Request, typename Response>
StreamEndpoint<Request, Response> Conversation(const Remote& gateway,
                                               Opener<Request, Response> open) {
  return [gateway, open](const Call& call, const Stream<Request, Response>& caller) {
    const absl::Status status = Converse(gateway, open, call, caller);
    return status.ok() ? Ready<bool>(true) : Ready<bool>(status);
  };
}

}  // namespace

Api ApiOf(const Remote& gateway) {
  Api api{.segment_stream = Conversation(gateway, &v1::Sonofold::Stub::SegmentStream),
          .analyze_clip = Conversation(gateway, &v1::Sonofold::Stub::AnalyzeClip),
          .analyze_exam = Conversation(gateway, &v1::Sonofold::Stub::AnalyzeExam)};
  Connect(api.segment, gateway);
  Connect(api.classify, gateway);
  Connect(api.get_model_info, gateway);
  return api;
}

absl::StatusOr<Api> ConnectApi(const std::string& target, const ClientSecurity& security) {
  ASSIGN_OR_RETURN(const Remote gateway,
                   About("--server", Remote::Open({target}, {.security = security})));
  return ApiOf(gateway);
}

}  // namespace sonofold
