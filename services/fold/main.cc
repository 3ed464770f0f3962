#include "common/nn/engines.h"
#include "common/serving/runtime.h"
#include "services/fold/fold.h"
#include "sonofold/internal/v1/internal.grpc.pb.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

using Folds = std::map<int, std::unique_ptr<Fold>>;

class Service final : public pb::Fold::CallbackService {
 public:
  Service(Runtime& runtime, const Folds& folds) : runtime_(runtime), folds_(folds) {}

  grpc::ServerUnaryReactor* Mark(grpc::CallbackServerContext* context,
                                 const pb::MarkRequest* request,
                                 pb::MarkResponse* response) override {
    // Any fold refuses what is meant for another.
    const auto fold =
        folds_.contains(request->fold()) ? folds_.find(request->fold()) : folds_.begin();
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(*fold->second, &Fold::Mark));
  }

 private:
  Runtime& runtime_;
  const Folds& folds_;
};

absl::Status Serve(const ServerOptions& options, const absl::StatusOr<nn::Engine>& found,
                   const std::vector<int>& indices) {
  if (indices.empty()) return Invalid("--fold is required");
  Runtime runtime(options, pb::Fold::service_full_name());
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.process.bundle));
  ASSIGN_OR_RETURN(const nn::Engine engine, found);
  runtime.metrics().MeasureGpuMemory(nn::GpuMemory);
  Folds folds;
  for (const int index : indices) {
    runtime.metrics().AddPart(absl::StrCat("fold-", index));
    ASSIGN_OR_RETURN(folds[index], Fold::Load(bundle, index, engine, runtime.metrics(),
                                              runtime.workers().Sharing()));
  }
  Service service(runtime, folds);
  return runtime.Serve(service, bundle.digest(), [&] -> absl::Status {
    for (const auto& [index, fold] : folds) RETURN_IF_ERROR(fold->WarmUp());
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-fold", "Runs one U-net for the gateway.");
  std::vector<int> indices;
  command.Setting("--fold", &indices, "Which fold, from 0, or several that share a GPU; required");
  sonofold::nn::EngineOptions engine;
  engine.AddFlags(command);
  sonofold::ServerOptions options;
  options.AddFlags(command);
  command.Examples("  sonofold-fold --fold 0 --listen 127.0.0.1:24010 --http 127.0.0.1:24110");
  command.OnRun(
      [&] { return sonofold::Serve(options, sonofold::nn::FindEngine(engine), indices); });
  return command.Main(argc, argv);
}
