#include <csignal>
#include <thread>

#include "absl/log/log.h"
#include "common/client/remote_api.h"
#include "common/dicom/toolkit.h"
#include "common/serving/log.h"
#include "common/serving/monitor.h"
#include "common/serving/stop_signal.h"
#include "services/pacs/courier.h"
#include "services/pacs/listener.h"
#include "services/pacs/receiver.h"
#include "services/pacs/sender.h"
#include "services/pacs/tls.h"

namespace sonofold::pacs {
namespace {

constexpr absl::Duration kIdlePause = absl::Milliseconds(100);
constexpr absl::Duration kMaxRetryPause = absl::Seconds(10);

struct Options {
  std::string listen = "127.0.0.1:11112";
  std::string http = "127.0.0.1:0";
  std::string gateway = kDefaultApiAddress;
  std::string pacs;
  std::filesystem::path spool;
  std::string operating_point = "high-sensitivity";
  ReceiverOptions receiver;
  FilingOptions filing;
  TlsFiles tls;
  ClientSecurity security;  // Towards the gateway.
  bool plain_pacs = false;
  bool insecure = false;
};

absl::Status CheckTitles(const ReceiverOptions& receiver, const std::string& pacs) {
  std::vector<std::string> titles = receiver.senders;
  titles.append_range(receiver.breast_senders);
  if (titles.empty()) return Invalid("name who may send, with --senders or --breast-senders");
  titles.insert(titles.end(), {receiver.ae_title, pacs});
  for (const std::string& title : titles) {
    if (title.empty() || title.size() > 16) {
      return Invalid("the AE title '", title, "' is not 1 to 16 characters");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Destination> FindDestination(const Options& options) {
  const size_t at = options.pacs.rfind('@');
  if (at == std::string::npos) return Invalid("give --pacs as AE_TITLE@HOST:PORT");
  const std::string address = options.pacs.substr(at + 1);
  ASSIGN_OR_RETURN(const Address parsed, About("--pacs", ParseAddress(address)));
  Destination pacs{.own_title = options.receiver.ae_title,
                   .title = options.pacs.substr(0, at),
                   .host = address.substr(0, address.rfind(':'))};
  pacs.port = parsed.port;
  if (!options.plain_pacs) pacs.tls = options.tls;
  RETURN_IF_ERROR(About("--pacs", CheckAddress(address, options.insecure || pacs.tls.given())));
  return pacs;
}

absl::StatusOr<FilingOptions> Wanted(const Options& options) {
  FilingOptions wanted = options.filing;
  if (wanted.per_image && wanted.kinds.extras().ByteSizeLong() == 0) {
    return Invalid("every kind of result is switched off");
  }
  if (options.operating_point == "high-specificity") {
    wanted.operating_point = v1::OPERATING_POINT_HIGH_SPECIFICITY;
  }
  return wanted;
}

[[noreturn]] void DeliverForever(Courier courier, const Spool& spool, absl::Duration keep) {
  absl::Time tidied;
  for (absl::Duration pause = kIdlePause;; absl::SleepFor(pause)) {
    if (absl::Now() - tidied > absl::Hours(1)) {
      spool.ForgetStudies(keep);
      tidied = absl::Now();
    }
    pause = courier.Round() ? kIdlePause : std::min(2 * pause, kMaxRetryPause);
  }
}

absl::Status Serve(const Options& options) {
  StartLog(program_invocation_short_name);
  dicom::StartToolkit();
  if (options.spool.empty()) return Invalid("--spool is required");
  ASSIGN_OR_RETURN(const Destination pacs, FindDestination(options));
  RETURN_IF_ERROR(CheckTitles(options.receiver, pacs.title));
  ASSIGN_OR_RETURN(const FilingOptions wanted, Wanted(options));
  RETURN_IF_ERROR(LoadTls(options.tls).status());
  RETURN_IF_ERROR(
      About("--listen", CheckAddress(options.listen, options.insecure || options.tls.given())));
  ASSIGN_OR_RETURN(const Api gateway, ConnectApi(options.gateway, options.security));
  ASSIGN_OR_RETURN(const Spool spool, Spool::Open(options.spool));

  [[maybe_unused]] const StopSignal handlers;
  // So that only the write fails.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  Metrics exposed;
  BridgeMetrics metrics(exposed);
  const absl::Duration quiet = absl::Seconds(wanted.quiet_seconds);
  metrics.MeasureBacklog(spool, quiet);
  std::atomic<bool> ready = false;
  ASSIGN_OR_RETURN(const auto monitor, HttpServer::Start(options.http, Monitor(exposed, ready)));
  ASSIGN_OR_RETURN(const std::string address,
                   ListenForever(options.listen, options.tls, [&](T_ASC_Association& association) {
                     Receive(association, options.receiver, spool, metrics);
                   }));
  const Filer filer(spool, gateway, wanted, std::bind_front(SendResults, pacs), metrics);
  std::thread(DeliverForever, Courier(spool, filer, metrics), std::cref(spool),
              absl::Hours(24) * wanted.keep_days)
      .detach();
  ready = true;
  LOG(INFO) << "metrics at http://" << monitor->address() << "/metrics";
  LOG(INFO) << "ready on " << address;
  while (!StopSignal::Wait(absl::Seconds(1))) metrics.MeasureBacklog(spool, quiet);
  FlushLog();
  std::_Exit(0);  // The spool is sound at every moment, so there is nothing to wind down.
}

void AddFlags(CommandLine& command, Options& options) {
  command.Setting("--spool", &options.spool,
                  "The folder for images until their results are delivered");
  command.Setting("--pacs", &options.pacs, "AE_TITLE@HOST:PORT, to which results go");
  command.Setting("--senders", &options.receiver.senders, "The AE titles that may send");
  command.Setting("--breast-senders", &options.receiver.breast_senders,
                  "More of those, whose images are breast unless their headers say otherwise");
  command.Setting("--ae-title", &options.receiver.ae_title, "The bridge's own");
  command.Setting("--listen", &options.listen, "HOST:PORT for DICOM; port 0 takes a free one");
  command.Setting("--http", &options.http,
                  "HOST:PORT for /metrics and probes; port 0 takes a free one");
  command.Setting("--server", &options.gateway, "HOST:PORT of the gateway");
  options.security.AddFlags(command);
  command.Setting("--operating-point", &options.operating_point, "Which kind of mistake to avoid");
  command.Choices("--operating-point", {"high-sensitivity", "high-specificity"});
  command.Setting("--quiet-seconds", &options.filing.quiet_seconds,
                  "A study is filed once none of it has come for so long");
  command.Range("--quiet-seconds", 0, 86400);
  command.Setting("--keep-days", &options.filing.keep_days,
                  "How long a filed study's records wait for more of it");
  command.Range("--keep-days", 1, 3650);
  command.Setting("--per-image", &options.filing.per_image,
                  "File each image at once, and no summary");
  options.filing.kinds.AddFlags(command);
  command.Setting("--tls-certificate", &options.tls.certificate,
                  "PEM; turns DICOM TLS on, in and out");
  command.Setting("--tls-key", &options.tls.key, "Its key, without a password");
  command.Setting("--tls-ca", &options.tls.authority,
                  "PEM; whom peers' certificates must come from");
  command.Setting("--plain-pacs", &options.plain_pacs, "Send results without TLS even so");
  command.Setting("--insecure", &options.insecure, "Allow plain text beyond loopback");
}

}  // namespace
}  // namespace sonofold::pacs

int main(int argc, char** argv) {
  sonofold::CommandLine command(
      "sonofold-pacs", "Receives ultrasound by DICOM, and files the gateway's results in a PACS.");
  sonofold::pacs::Options options;
  sonofold::pacs::AddFlags(command, options);
  command.Examples("  sonofold-pacs --spool spool --senders US1,US2 --pacs ORTHANC@127.0.0.1:4242");
  command.OnRun([&] { return sonofold::pacs::Serve(options); });
  return command.Main(argc, argv);
}
