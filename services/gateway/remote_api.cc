#include "services/gateway/remote_api.h"

#include <grpcpp/channel.h>

#include <thread>

#include "common/serving/remote.h"
#include "sonofold/v1/sonofold.grpc.pb.h"

namespace sonofold {
namespace {

absl::Status SendClip(const Replicas& server, const Call& call,
                      const Stream<v1::AnalyzeClipRequest, v1::AnalyzeClipResponse>& caller) {
  grpc::ClientContext context;
  context.AddMetadata(kRequestIdKey, call.request_id);
  context.set_deadline(absl::ToChronoTime(call.deadline));
  const std::stop_callback on_cancel(call.cancellation, [&] { context.TryCancel(); });
  const auto stream = v1::Sonofold::NewStub(server.NextChannel())->AnalyzeClip(&context);

  absl::Status upload;
  std::thread uploader([&] {
    absl::StatusOr<std::optional<v1::AnalyzeClipRequest>> next;
    while ((next = caller.read().Wait()).ok() && next->has_value() && stream->Write(**next))
      continue;
    upload = next.status();
    upload.ok() ? void(stream->WritesDone()) : context.TryCancel();
  });
  for (v1::AnalyzeClipResponse response; stream->Read(&response);) caller.write(response);
  uploader.join();
  upload.Update(FromGrpc(stream->Finish()));
  return upload;
}

}  // namespace

Api ConnectApi(const std::string& address) {
  const Replicas server({address});
  Api api;
  Connect(api.segment, server);
  Connect(api.classify, server);
  Connect(api.get_model_info, server);
  api.analyze_clip = [server](const Call& call, const auto& caller) {
    const absl::Status status = SendClip(server, call, caller);
    return status.ok() ? Ready<bool>(true) : Ready<bool>(status);
  };
  return api;
}

}  // namespace sonofold
