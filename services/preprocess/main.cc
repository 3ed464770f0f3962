#include "common/serving/runtime.h"
#include "services/preprocess/preprocessor.h"
#include "sonofold/internal/v1/internal.grpc.pb.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

class Service final : public pb::Preprocessor::CallbackService {
 public:
  Service(Runtime& runtime, const Preprocessor& preprocessor)
      : runtime_(runtime), preprocessor_(preprocessor) {}

  grpc::ServerUnaryReactor* Preprocess(grpc::CallbackServerContext* context,
                                       const pb::PreprocessRequest* request,
                                       pb::PreprocessResponse* response) override {
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(preprocessor_, &Preprocessor::Preprocess));
  }

 private:
  Runtime& runtime_;
  const Preprocessor& preprocessor_;
};

absl::Status Serve(const ServerOptions& options) {
  Runtime runtime(options, pb::Preprocessor::service_full_name());
  runtime.metrics().AddPart("preprocess");
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.process.bundle));
  const Preprocessor preprocessor(bundle);
  Service service(runtime, preprocessor);
  return runtime.Serve(service, bundle.digest(), [&] { return preprocessor.WarmUp(); });
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-preprocess", "Decodes images for the gateway.");
  sonofold::ServerOptions options;
  options.AddFlags(command);
  command.Examples("  sonofold-preprocess --listen 127.0.0.1:24001 --http 127.0.0.1:24101");
  command.OnRun([&] { return sonofold::Serve(options); });
  return command.Main(argc, argv);
}
