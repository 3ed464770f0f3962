#include "services/pacs/sender.h"

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcistrmb.h>
#include <dcmtk/dcmnet/scu.h>

#include "absl/strings/str_format.h"
#include "common/base/status.h"
#include "common/dicom/toolkit.h"
#include "services/pacs/listener.h"

namespace sonofold::pacs {
namespace {

constexpr int kConnectTimeoutSeconds = 10;

absl::Status Reach(const OFCondition& condition) {
  return dicom::Check(condition, "cannot reach the PACS", absl::StatusCode::kUnavailable);
}

absl::Status Parse(const std::string& bytes, DcmFileFormat& file) {
  DcmInputBufferStream stream;
  stream.setBuffer(bytes.data(), std::ssize(bytes));
  stream.setEos();
  file.transferInit();
  const OFCondition parsed = file.read(stream);
  file.transferEnd();
  return dicom::Check(parsed, "a result is damaged");
}

bool MayPass(Uint16 refusal) {
  // dcm4chee's codes for an object that was rejected earlier, and for a patient in conflict.
  if (refusal == 0xA771 || (refusal >= 0xA777 && refusal <= 0xA779)) return false;
  return (refusal & 0xFF00) == STATUS_STORE_Refused_OutOfResources ||
         refusal == STATUS_N_ProcessingFailure;
}

absl::Status Store(DcmSCU& client, DcmDataset& object) {
  const std::string sop_class = dicom::Text(object, DCM_SOPClassUID);
  const char* name = dcmFindNameOfUID(sop_class.c_str(), "the result");
  const T_ASC_PresentationContextID context =
      client.findAnyPresentationContextID(sop_class.c_str(), "");
  if (context == 0) {
    return absl::FailedPreconditionError(absl::StrCat("the PACS does not take ", name));
  }
  Uint16 status = 0;
  RETURN_IF_ERROR(dicom::Check(client.sendSTORERequest(context, "", &object, status),
                               absl::StrCat("the PACS broke off at ", name),
                               absl::StatusCode::kAborted));
  // One that it has already is as good as stored.
  if (DICOM_SUCCESS_STATUS(status) || DICOM_WARNING_STATUS(status) ||
      status == STATUS_N_DuplicateSOPInstance) {
    return absl::OkStatus();
  }
  return {MayPass(status) ? absl::StatusCode::kAborted : absl::StatusCode::kFailedPrecondition,
          absl::StrFormat("the PACS refused %s with status %04X", name, status)};
}

}  // namespace

absl::Status SendResults(const Destination& pacs, const Results& results) {
  const auto tls = LoadTls(pacs.tls, pacs.host);
  if (!tls.ok()) {  // They are being renewed.
    return absl::UnavailableError(absl::StrCat("cannot reach the PACS: ", tls.status().message()));
  }
  DcmSCU client;
  client.setAETitle(pacs.own_title.c_str());
  client.setPeerAETitle(pacs.title.c_str());
  client.setPeerHostName(pacs.host.c_str());
  client.setPeerPort(pacs.port);
  client.setConnectionTimeout(kConnectTimeoutSeconds);
  client.setDIMSEBlockingMode(DIMSE_NONBLOCKING);
  client.setDIMSETimeout(kPeerTimeoutSeconds);

  OFList<OFString> syntaxes;
  syntaxes.push_back(UID_LittleEndianExplicitTransferSyntax);
  syntaxes.push_back(UID_LittleEndianImplicitTransferSyntax);
  // With Verification, a PACS that takes none of the results still associates, and so says that.
  for (const char* sop_class :
       {UID_VerificationSOPClass, UID_SecondaryCaptureImageStorage, UID_ComprehensiveSRStorage,
        UID_SegmentationStorage, UID_EncapsulatedPDFStorage}) {
    client.addPresentationContext(sop_class, syntaxes);
  }
  RETURN_IF_ERROR(Reach(client.initNetwork()));
  if (*tls != nullptr) RETURN_IF_ERROR(Reach(client.useSecureConnection(tls->get())));
  RETURN_IF_ERROR(Reach(client.negotiateAssociation()));

  absl::Status refusal;
  for (const v1::DicomObject& object : results) {
    DcmFileFormat file;
    RETURN_IF_ERROR(Parse(object.data(), file));
    absl::Status stored = Store(client, *file.getDataset());
    if (absl::IsAborted(stored)) return stored;
    refusal.Update(stored);
  }
  client.releaseAssociation();
  return refusal;
}

}  // namespace sonofold::pacs
