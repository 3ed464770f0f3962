#include "common/nn/engines.h"
#include "common/serving/runtime.h"
#include "services/classifier/classifier.h"
#include "sonofold/internal/v1/internal.grpc.pb.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

class Service final : public pb::Classifier::CallbackService {
 public:
  Service(Runtime& runtime, const Classifier& classifier)
      : runtime_(runtime), classifier_(classifier) {}

  grpc::ServerUnaryReactor* Finish(grpc::CallbackServerContext* context,
                                   const pb::FinishRequest* request,
                                   pb::FinishResponse* response) override {
    runtime_.metrics().RecordBatch("classifier", request->items_size());
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(classifier_, &Classifier::Finish));
  }

 private:
  Runtime& runtime_;
  const Classifier& classifier_;
};

absl::Status Serve(const ServerOptions& options, const absl::StatusOr<nn::Engine>& found) {
  Runtime runtime(options, pb::Classifier::service_full_name());
  runtime.metrics().AddPart("classifier");
  runtime.metrics().MeasureGpuMemory(nn::GpuMemory);
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.process.bundle));
  ASSIGN_OR_RETURN(const nn::Engine engine, found);
  ASSIGN_OR_RETURN(const auto classifier,
                   Classifier::Load(bundle, engine, runtime.workers().Sharing()));
  Service service(runtime, *classifier);
  return runtime.Serve(service, bundle.digest(), [&] { return classifier->WarmUp(); });
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-classifier",
                                "Outlines single lesions and scores them for the gateway.");
  sonofold::nn::EngineOptions engine;
  engine.AddFlags(command);
  sonofold::ServerOptions options;
  options.AddFlags(command);
  command.Examples("  sonofold-classifier --listen 127.0.0.1:24003 --http 127.0.0.1:24103");
  command.OnRun([&] { return sonofold::Serve(options, sonofold::nn::FindEngine(engine)); });
  return command.Main(argc, argv);
}
