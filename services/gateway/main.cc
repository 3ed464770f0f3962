#include "services/gateway/gateway.h"
#include "services/gateway/service.h"

namespace sonofold {
namespace {

absl::Status Serve(const ServerOptions& options, const BackendOptions& backend,
                   ShadowOptions shadow) {
  Runtime runtime(options, v1::Sonofold::service_full_name());
  ASSIGN_OR_RETURN(const Bundle bundle,
                   Bundle::Open(options.process.bundle, options.process.calibration));
  ASSIGN_OR_RETURN(Backends backends, ConnectBackends(backend, bundle, runtime.metrics()));
  shadow.insecure = options.insecure;
  ASSIGN_OR_RETURN(backends.shadow, Shadow::Connect(shadow, runtime.metrics()));
  const Gateway gateway(bundle, std::move(backends), runtime.workers(), runtime.metrics());
  GatewayService service(runtime, gateway.api());
  return runtime.Serve(service, bundle.digest(), [&] { return gateway.WarmUp(); });
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-gateway",
                                "Serves the public API from the other services' replicas.");
  sonofold::BackendOptions backend;
  command.Setting("--preprocess", &backend.preprocess, "HOST:PORT,... of its replicas");
  command.Setting("--folds", &backend.folds, "N=HOST:PORT,... of every replica of every fold N");
  command.Setting("--aggregator", &backend.aggregator, "HOST:PORT,... of its replicas");
  command.Setting("--classifier", &backend.classifier, "HOST:PORT,... of its replicas");
  backend.security.AddFlags(command);
  command.Setting("--quorum", &backend.quorum, "The folds that must answer [four fifths of them]");
  command.Setting("--fold-patience-ms", &backend.fold_patience_ms,
                  "The least that the other folds get once a quorum has answered");
  command.Range("--fold-patience-ms", 1, 3600000);
  sonofold::ServerOptions options{.listen = sonofold::kDefaultApiAddress};
  options.AddFlags(command);
  options.process.AddCalibrationFlag(command);
  sonofold::ShadowOptions shadow;
  shadow.AddFlags(command);
  command.Examples(
      "  sonofold-gateway --preprocess 127.0.0.1:24001 --aggregator 127.0.0.1:24002 \\\n"
      "    --classifier 127.0.0.1:24003 --folds 0=127.0.0.1:24010,1=127.0.0.1:24011,...");
  command.OnRun([&] { return sonofold::Serve(options, backend, shadow); });
  return command.Main(argc, argv);
}
