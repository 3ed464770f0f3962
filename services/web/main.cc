#include "absl/log/log.h"
#include "common/client/remote_api.h"
#include "common/serving/dns.h"
#include "common/serving/log.h"
#include "common/serving/monitor.h"
#include "common/serving/stop_signal.h"
#include "services/web/site.h"

namespace sonofold::web {
namespace {

struct Options {
  std::string listen = "127.0.0.1:8080";
  std::string http = "127.0.0.1:0";
  std::string gateway = kDefaultApiAddress;
  ClientSecurity security;  // Only its authority: the page has no identity but its user's.
  HttpsFiles tls;
  std::vector<std::string> hosts;
  Archive archive;
  OidcOptions provider;
  bool insecure = false;
  int drain_delay_seconds = 0;
};

absl::Status Serve(const Options& options) {
  const bool tls = !options.tls.certificate.empty();
  RETURN_IF_ERROR(About("--listen", CheckAddress(options.listen, tls || options.insecure)));
  ASSIGN_OR_RETURN(const Api gateway, ConnectApi(options.gateway, options.security));
  RETURN_IF_ERROR(
      About("--server", CheckAddress(ParseTarget(options.gateway)->address.Text(),
                                     options.insecure || !options.security.authority.empty())));
  RETURN_IF_ERROR(options.archive.Check(options.insecure));
  RETURN_IF_ERROR(options.provider.Check());
  const bool exposed = !options.insecure && !ParseAddress(options.listen)->IsLoopback();

  StartLog(program_invocation_short_name);
  [[maybe_unused]] const StopSignal handlers;
  const Metrics metrics;
  std::atomic<bool> ready = false;
  ASSIGN_OR_RETURN(const auto monitor, HttpServer::Start(options.http, Monitor(metrics, ready)));
  ASSIGN_OR_RETURN(const auto site,
                   HttpServer::Start(options.listen,
                                     Site(gateway, {options.hosts, tls, exposed, options.archive,
                                                    options.provider}),
                                     options.tls));
  ready = true;
  LOG(INFO) << "metrics at http://" << monitor->address() << "/metrics";
  LOG(INFO) << "ready on " << site->address();
  while (!StopSignal::Wait(absl::Hours(1))) continue;
  ready = false;
  absl::SleepFor(absl::Seconds(options.drain_delay_seconds));
  return absl::OkStatus();
}

}  // namespace
}  // namespace sonofold::web

int main(int argc, char** argv) {
  sonofold::CommandLine command("sonofold-web",
                                "Serves the review page, as a client of the gateway.");
  sonofold::web::Options options;
  command.Setting("--listen", &options.listen, "HOST:PORT for the page; port 0 takes a free one");
  command.Setting("--http", &options.http,
                  "HOST:PORT for /metrics and probes; port 0 takes a free one");
  command.Setting("--server", &options.gateway, "HOST:PORT of the gateway");
  command.Setting("--server-ca", &options.security.authority, "PEM; turns TLS to the gateway on");
  command.Setting("--tls-certificate", &options.tls.certificate, "PEM; turns HTTPS on");
  command.Setting("--tls-key", &options.tls.key, "Its key, without a password");
  command.Setting("--hosts", &options.hosts,
                  "Without HTTPS, the names to answer to besides loopback");
  options.archive.AddFlags(command);
  options.provider.AddFlags(command);
  command.Setting("--insecure", &options.insecure,
                  "Allow plain text and strangers beyond loopback");
  command.Setting("--drain-delay-seconds", &options.drain_delay_seconds,
                  "After SIGTERM, how long to go on taking requests");
  command.Range("--drain-delay-seconds", 0, 3600);
  command.Examples("  sonofold-web --listen 127.0.0.1:8080 --server 127.0.0.1:50051");
  command.OnRun([&] { return sonofold::web::Serve(options); });
  return command.Main(argc, argv);
}
