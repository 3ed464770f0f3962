#include "services/embedded/embedded_server.h"

#include <vector>

#include "common/base/parallel.h"
#include "common/client/remote_api.h"
#include "common/nn/engines.h"
#include "services/aggregator/aggregator.h"
#include "services/classifier/classifier.h"
#include "services/fold/fold.h"
#include "services/gateway/gateway.h"
#include "services/gateway/service.h"
#include "services/preprocess/preprocessor.h"
#include "services/web/site.h"

namespace sonofold {
namespace {

class AllServices final : public EmbeddedServer {
 public:
  AllServices(const ServerOptions& options, Bundle bundle)
      : runtime_(options, v1::Sonofold::service_full_name()),
        bundle_(std::move(bundle)),
        provider_(options.security.oidc) {}
  ~AllServices() override { runtime_.Drain(); }
  AllServices(const AllServices&) = delete;
  AllServices& operator=(const AllServices&) = delete;

  absl::Status Start(nn::Engine engine, const ShadowOptions& shadow) {
    WorkerPool& workers = runtime_.workers();
    folds_.resize(bundle_.fold_count());
    const ForEach sharing = workers.Sharing();
    // The classifier first, since it takes longest.
    RETURN_IF_ERROR(
        ParallelFor(1 + bundle_.fold_count(), workers.size(), [&](int part) -> absl::Status {
          if (part == 0) {
            ASSIGN_OR_RETURN(classifier_, Classifier::Load(bundle_, engine, sharing));
          } else {
            ASSIGN_OR_RETURN(folds_[part - 1],
                             Fold::Load(bundle_, part - 1, engine, runtime_.metrics(), sharing));
          }
          return absl::OkStatus();
        }));

    Backends backends{.preprocess = workers.Bind(preprocessor_, &Preprocessor::Preprocess),
                      .vote = workers.Bind(aggregator_, &Aggregator::Vote),
                      .steady = workers.Bind(aggregator_, &Aggregator::Steady),
                      .draw = workers.Bind(aggregator_, &Aggregator::Draw),
                      .report = workers.Bind(aggregator_, &Aggregator::Report),
                      .finish = workers.Bind(*classifier_, &Classifier::Finish)};
    for (const auto& fold : folds_) backends.folds.push_back(workers.Bind(*fold, &Fold::Mark));
    ASSIGN_OR_RETURN(backends.shadow, Shadow::Connect(shadow, runtime_.metrics()));
    gateway_ = std::make_unique<Gateway>(bundle_, std::move(backends), workers, runtime_.metrics());
    service_ = std::make_unique<GatewayService>(runtime_, api());
    return absl::OkStatus();
  }

  Api api() const override { return gateway_->api(); }

  absl::StatusOr<std::string> Listen() override { return runtime_.Listen(*service_); }

  absl::Status Serve(const web::Archive& archive) override {
    return runtime_.Serve(
        *service_, bundle_.digest(), [&] { return gateway_->WarmUp(); },
        [&](std::shared_ptr<grpc::Channel> self) {
          return web::Site(ApiOf(Remote(std::move(self))),
                           {.archive = archive, .provider = provider_});
        });
  }

 private:
  Runtime runtime_;
  Bundle bundle_;
  OidcOptions provider_;
  Preprocessor preprocessor_{bundle_};
  std::vector<std::unique_ptr<Fold>> folds_;
  Aggregator aggregator_{bundle_, runtime_.workers().Sharing()};
  std::unique_ptr<Classifier> classifier_;
  std::unique_ptr<Gateway> gateway_;
  std::unique_ptr<GatewayService> service_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EmbeddedServer>> EmbeddedServer::Load(
    const ServerOptions& options, const nn::EngineOptions& engine, ShadowOptions shadow) {
  shadow.insecure = options.insecure;
  ASSIGN_OR_RETURN(Bundle bundle,
                   Bundle::Open(options.process.bundle, options.process.calibration));
  ASSIGN_OR_RETURN(const nn::Engine found, nn::FindEngine(engine));
  auto server = std::make_unique<AllServices>(options, std::move(bundle));
  RETURN_IF_ERROR(server->Start(found, shadow));
  return server;
}

}  // namespace sonofold
