#include "services/gateway/gateway.h"
#include "services/gateway/service.h"

namespace sonofold {
namespace {

absl::Status Serve(const ServerOptions& options, const BackendAddresses& addresses) {
  Runtime runtime(options, v1::Sonofold::service_full_name());
  ASSIGN_OR_RETURN(const Bundle bundle,
                   Bundle::Open(options.process.bundle, options.process.calibration));
  ASSIGN_OR_RETURN(Backends backends, ConnectBackends(addresses, bundle));
  const Gateway gateway(bundle, std::move(backends), runtime.workers(), runtime.metrics());
  GatewayService service(runtime, gateway.api());
  return runtime.Serve(service, [&] { return gateway.WarmUp(); });
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-gateway",
                                "Serves the public API from the other services' replicas.");
  sonofold::BackendAddresses addresses;
  command.Setting("--preprocess", &addresses.preprocess, "HOST:PORT,... of its replicas");
  command.Setting("--folds", &addresses.folds, "N=HOST:PORT,... of every replica of every fold N");
  command.Setting("--aggregator", &addresses.aggregator, "HOST:PORT,... of its replicas");
  command.Setting("--classifier", &addresses.classifier, "HOST:PORT,... of its replicas");
  sonofold::ServerOptions options{.listen = sonofold::kDefaultApiAddress};
  options.AddFlags(command);
  options.process.AddCalibrationFlag(command);
  command.Examples(
      "  sonofold-gateway --preprocess 127.0.0.1:24001 --aggregator 127.0.0.1:24002 \\\n"
      "    --classifier 127.0.0.1:24003 --folds 0=127.0.0.1:24010,1=127.0.0.1:24011,...");
  command.OnRun([&] { return sonofold::Serve(options, addresses); });
  return command.Main(argc, argv);
}
