#include "services/pacs/receiver.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmnet/dimse.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "common/base/status.h"
#include "common/dicom/frame_splitter.h"
#include "common/dicom/identity.h"
#include "common/dicom/subject.h"
#include "common/serving/log.h"
#include "services/pacs/incoming_file.h"
#include "services/pacs/listener.h"

namespace sonofold::pacs {
namespace {

// Why an object is not to be analysed, or null. One that cannot be read is, so that it fails in
// view.
const char* WhySkip(const absl::StatusOr<dicom::Header>& header, bool from_breast_sender) {
  if (!header.ok()) return dicom::IsOtherKind(header.status()) ? "not_ultrasound" : nullptr;
  switch (dicom::ReadSubject(*header).kind) {
    case dicom::Subject::kOwnOutput:
      return "own_output";
    case dicom::Subject::kOtherBodyPart:
      return "other_body_part";
    case dicom::Subject::kUnknown:
      return from_breast_sender ? nullptr : "unknown_body_part";
    default:
      return nullptr;
  }
}

// Also of an object that is not ultrasound, or whose pixels are damaged.
std::string AccessionOf(const absl::StatusOr<dicom::Header>& header,
                        const std::filesystem::path& file) {
  if (header.ok()) return dicom::AccessionNumber(*header);
  constexpr int kEnoughBytes = 64 << 10;
  const absl::StatusOr<dicom::Header> start =
      dicom::ParseAttributes(ReadFileStart(file, kEnoughBytes).value_or(""));
  return start.ok() ? dicom::AccessionNumber(*start) : "";
}

class Association {
 public:
  Association(T_ASC_Association& association, const ReceiverOptions& options, const Spool& spool,
              BridgeMetrics& metrics)
      : association_(&association), options_(options), spool_(spool), metrics_(metrics) {}

  void Run() {
    if (!Negotiate()) return;
    OFCondition state;
    while (state.good()) state = AnswerOne();
    state == DUL_PEERREQUESTEDRELEASE ? ASC_acknowledgeRelease(association_)
                                      : ASC_abortAssociation(association_);
  }

 private:
  bool Negotiate() {
    const DUL_ASSOCIATESERVICEPARAMETERS& request = association_->params->DULparams;
    caller_ = absl::StripAsciiWhitespace(request.callingAPTitle);
    breast_sender_ = std::ranges::contains(options_.breast_senders, caller_);
    const bool allowed = breast_sender_ || std::ranges::contains(options_.senders, caller_);
    if (!allowed || absl::StripAsciiWhitespace(request.calledAPTitle) != options_.ae_title) {
      LOG_EVERY_N_SEC(WARNING, 1) << "turned away " << Printable(caller_) << ", which called "
                                  << Printable(request.calledAPTitle);
      T_ASC_RejectParameters why{ASC_RESULT_REJECTEDPERMANENT, ASC_SOURCE_SERVICEUSER,
                                 allowed ? ASC_REASON_SU_CALLEDAETITLENOTRECOGNIZED
                                         : ASC_REASON_SU_CALLINGAETITLENOTRECOGNIZED};
      ASC_rejectAssociation(association_, &why);
      return false;
    }
    // Every class is taken, so that a whole study can be forwarded without an error.
    std::vector<const char*> classes(dcmAllStorageSOPClassUIDs,
                                     dcmAllStorageSOPClassUIDs + numberOfDcmAllStorageSOPClassUIDs);
    classes.push_back(UID_VerificationSOPClass);
    std::vector<const char*> syntaxes;
    for (const dicom::TransferSyntax& syntax : dicom::AcceptedTransferSyntaxes()) {
      syntaxes.push_back(syntax.uid);
    }
    ASC_acceptContextsWithPreferredTransferSyntaxes(
        association_->params, classes.data(), static_cast<int>(classes.size()), syntaxes.data(),
        static_cast<int>(syntaxes.size()));
    return ASC_acknowledgeAssociation(association_).good();
  }

  OFCondition AnswerOne() {
    T_ASC_PresentationContextID context = 0;
    T_DIMSE_Message message;
    const OFCondition received = DIMSE_receiveCommand(
        association_, DIMSE_NONBLOCKING, kPeerTimeoutSeconds, &context, &message, nullptr);
    if (received.bad()) return received;
    if (message.CommandField == DIMSE_C_ECHO_RQ) {
      return DIMSE_sendEchoResponse(association_, context, &message.msg.CEchoRQ, STATUS_Success,
                                    nullptr);
    }
    if (message.CommandField != DIMSE_C_STORE_RQ) return DIMSE_BADCOMMANDTYPE;
    return Store(context, message.msg.CStoreRQ);
  }

  OFCondition Store(T_ASC_PresentationContextID context, const T_DIMSE_C_StoreRQ& request) {
    const std::string id = Spool::NewId();
    const absl::Cleanup tidy = [&] { unlink(spool_.Incoming(id).c_str()); };
    IncomingFile file(spool_.Incoming(id), request, *association_, context);
    const OFCondition received = DIMSE_receiveDataSetInFile(
        association_, DIMSE_NONBLOCKING, kPeerTimeoutSeconds, &context, &file, nullptr, nullptr);
    if (received.bad()) return received;

    absl::Status kept = file.Close();
    if (kept.ok()) kept = CatchExceptions([&] { return Keep(id, request.AffectedSOPInstanceUID); });
    if (!kept.ok()) {
      metrics_.Count("refused");
      LOG(WARNING) << id << " is refused: " << kept.message();
    }
    const Uint16 status = kept.ok() ? STATUS_Success : STATUS_STORE_Refused_OutOfResources;
    T_DIMSE_C_StoreRSP response{.DataSetType = DIMSE_DATASET_NULL, .DimseStatus = status};
    return DIMSE_sendStoreResponse(association_, context, &request, &response, nullptr);
  }

  absl::Status Keep(const std::string& id, const char* instance_uid) {
    const absl::StatusOr<dicom::Header> header = dicom::ReadHeader(spool_.Incoming(id));
    const std::string accession = AccessionOf(header, spool_.Incoming(id));
    const char* skipped = WhySkip(header, breast_sender_);
    if (skipped != nullptr) {
      metrics_.CountSkipped(skipped);
    } else {
      RETURN_IF_ERROR(spool_.Enqueue(id));
      metrics_.Count("queued");
    }
    LogAudit({{"message",
               skipped != nullptr ? absl::StrCat(id, " is skipped: ", skipped) : id + " is queued"},
              {"request_id", id},
              {"sender", caller_},
              {"peer", association_->params->DULparams.callingPresentationAddress},
              {"accession_number", accession},
              {"sop_instance_uid", instance_uid}});
    return absl::OkStatus();
  }

  T_ASC_Association* association_;
  const ReceiverOptions& options_;
  const Spool& spool_;
  BridgeMetrics& metrics_;
  std::string caller_;
  bool breast_sender_ = false;
};

}  // namespace

void Receive(T_ASC_Association& association, const ReceiverOptions& options, const Spool& spool,
             BridgeMetrics& metrics) {
  Association(association, options, spool, metrics).Run();
}

}  // namespace sonofold::pacs
