#include "common/serving/runtime.h"
#include "services/aggregator/aggregator.h"
#include "sonofold/internal/v1/internal.grpc.pb.h"

namespace sonofold {
namespace {

namespace pb = internal::v1;

class Service final : public pb::Aggregator::CallbackService {
 public:
  Service(Runtime& runtime, const Aggregator& aggregator)
      : runtime_(runtime), aggregator_(aggregator) {}

  grpc::ServerUnaryReactor* Vote(grpc::CallbackServerContext* context,
                                 const pb::VoteRequest* request,
                                 pb::VoteResponse* response) override {
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(aggregator_, &Aggregator::Vote));
  }

  grpc::ServerUnaryReactor* Steady(grpc::CallbackServerContext* context,
                                   const pb::SteadyRequest* request,
                                   pb::SteadyResponse* response) override {
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(aggregator_, &Aggregator::Steady));
  }

  grpc::ServerUnaryReactor* Draw(grpc::CallbackServerContext* context,
                                 const pb::DrawRequest* request,
                                 pb::DrawResponse* response) override {
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(aggregator_, &Aggregator::Draw));
  }

  grpc::ServerUnaryReactor* Report(grpc::CallbackServerContext* context,
                                   const pb::ReportRequest* request,
                                   pb::ReportResponse* response) override {
    return runtime_.Answer(context, *request, response,
                           runtime_.workers().Bind(aggregator_, &Aggregator::Report));
  }

 private:
  Runtime& runtime_;
  const Aggregator& aggregator_;
};

absl::Status Serve(const ServerOptions& options) {
  Runtime runtime(options, pb::Aggregator::service_full_name());
  runtime.metrics().AddPart("aggregator");
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.process.bundle));
  const Aggregator aggregator(bundle, runtime.workers().Sharing());
  Service service(runtime, aggregator);
  return runtime.Serve(service, bundle.digest(), absl::OkStatus);
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-aggregator",
                                "Holds the folds' vote and draws results for the gateway.");
  sonofold::ServerOptions options;
  options.AddFlags(command);
  command.Examples("  sonofold-aggregator --listen 127.0.0.1:24002 --http 127.0.0.1:24102");
  command.OnRun([&] { return sonofold::Serve(options); });
  return command.Main(argc, argv);
}
