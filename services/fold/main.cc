#include "common/nn/engines.h"
#include "common/serving/runtime.h"
#include "services/fold/fold.h"
#include "sonofold/internal/v1/internal.grpc.pb.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

class Service final : public pb::Fold::CallbackService {
 public:
  Service(Runtime& runtime, const Fold& fold) : runtime_(runtime), fold_(fold) {}

  grpc::ServerUnaryReactor* Mark(grpc::CallbackServerContext* context,
                                 const pb::MarkRequest* request,
                                 pb::MarkResponse* response) override {
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(fold_, &Fold::Mark));
  }

 private:
  Runtime& runtime_;
  const Fold& fold_;
};

absl::Status Serve(const ServerOptions& options, const absl::StatusOr<nn::Engine>& found,
                   int index) {
  if (index < 0) return Invalid("--fold is required");
  Runtime runtime(options, pb::Fold::service_full_name());
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.process.bundle));
  ASSIGN_OR_RETURN(const nn::Engine engine, found);
  ASSIGN_OR_RETURN(const auto fold, Fold::Load(bundle, index, engine, runtime.metrics(),
                                               runtime.workers().Sharing()));
  Service service(runtime, *fold);
  return runtime.Serve(service, bundle.digest(), [&] { return fold->WarmUp(); });
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-fold", "Runs one U-net for the gateway.");
  int index = -1;
  command.Setting("--fold", &index, "Which fold, from 0; required");
  std::string engine = sonofold::nn::kDefaultEngine;
  sonofold::nn::AddEngineFlag(command, engine);
  std::string device = "cpu";
  sonofold::nn::AddDeviceFlag(command, device);
  sonofold::ServerOptions options;
  options.AddFlags(command);
  command.Examples("  sonofold-fold --fold 0 --listen 127.0.0.1:24010 --http 127.0.0.1:24110");
  command.OnRun(
      [&] { return sonofold::Serve(options, sonofold::nn::FindEngine(engine, device), index); });
  return command.Main(argc, argv);
}
