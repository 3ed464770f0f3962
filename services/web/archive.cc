#include "services/web/archive.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/serving/call.h"

namespace sonofold::web {
namespace {

constexpr size_t kMaxListBytes = 16 << 20;
constexpr size_t kMaxInstanceBytes = 256 << 20;
constexpr const char* kMaxStudies = "200";
const std::pair<std::string, std::string> kAcceptJson = {"Accept", "application/dicom+json"};

// As a part of a path.
absl::StatusOr<std::string> Step(const char* level, const std::string& uid) {
  if (uid.empty() || uid.size() > 64 || !absl::ascii_isdigit(uid[0]) ||
      uid.find_first_not_of("0123456789.") != std::string::npos) {
    return Invalid("that is not a UID");
  }
  return absl::StrCat("/", level, "/", uid);
}

// The content of a multipart body's only part.
absl::StatusOr<std::string> OnlyPart(std::string body) {
  const size_t start = body.find("\r\n\r\n");
  const size_t end = body.rfind("\r\n--");
  if (start == std::string::npos || end == std::string::npos || end < start + 4) {
    return absl::UnavailableError("the PACS sent no file");
  }
  body.resize(end);
  body.erase(0, start + 4);
  return body;
}

}  // namespace

void Archive::AddFlags(CommandLine& command) {
  command.Setting("--dicomweb", &url,
                  "The PACS's DICOMweb root, from which the page opens studies");
  command.Setting("--dicomweb-ca", &authority, "PEM; whom its certificate must come from");
  command.Setting("--dicomweb-authorization-file", &authorization_file,
                  "Holds the Authorization header for it, such as Basic or Bearer and a secret");
}

absl::Status Archive::Check(bool insecure) const {
  if (url.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Address address, About("--dicomweb", AddressOfUrl(url)));
  return About("--dicomweb", CheckAddress(address.Text(), insecure || url.starts_with("https:")));
}

absl::StatusOr<std::string> Archive::FindStudies(
    const std::multimap<std::string, std::string>& search) const {
  static const std::map<std::string, std::string> kAttributes = {{"name", "PatientName"},
                                                                 {"id", "PatientID"},
                                                                 {"accession", "AccessionNumber"},
                                                                 {"date", "StudyDate"}};
  HttpCall call{.query = {{"ModalitiesInStudy", "US"},
                          {"includefield", "StudyDescription"},
                          {"limit", kMaxStudies}},
                .headers = {kAcceptJson},
                .max_reply_bytes = kMaxListBytes};
  for (const auto& [name, value] : search) {
    if (!kAttributes.contains(name)) return Invalid("search by name, id, accession or date");
    if (!value.empty()) call.query.emplace(kAttributes.at(name), value);
  }
  ASSIGN_OR_RETURN(const HttpResponse found, Ask("/studies", call));
  return found.body.empty() ? "[]" : found.body;
}

absl::StatusOr<std::string> Archive::ListInstances(const std::string& study) const {
  ASSIGN_OR_RETURN(const std::string path, Step("studies", study));
  const HttpCall call{.headers = {kAcceptJson}, .max_reply_bytes = kMaxListBytes};
  ASSIGN_OR_RETURN(const HttpResponse found, Ask(path + "/instances", call));
  return found.body.empty() ? "[]" : found.body;
}

absl::StatusOr<std::string> Archive::Retrieve(const std::string& study, const std::string& series,
                                              const std::string& instance) const {
  std::string path;
  for (const auto& step :
       {Step("studies", study), Step("series", series), Step("instances", instance)}) {
    RETURN_IF_ERROR(step.status());
    path += *step;
  }
  const HttpCall call{
      .headers = {{"Accept", R"(multipart/related; type="application/dicom"; transfer-syntax=*)"}},
      .max_reply_bytes = kMaxInstanceBytes};
  ASSIGN_OR_RETURN(HttpResponse found, Ask(path, call));
  return OnlyPart(std::move(found.body));
}

absl::Status Archive::Store(
    const google::protobuf::RepeatedPtrField<v1::DicomObject>& objects) const {
  for (const v1::DicomObject& object : objects) {
    const std::string boundary = RequestId();
    const HttpCall call{
        .headers = {kAcceptJson},
        .type = absl::StrCat(R"(multipart/related; type="application/dicom"; boundary=)", boundary),
        .body = absl::StrCat("--", boundary, "\r\nContent-Type: application/dicom\r\n\r\n",
                             object.data(), "\r\n--", boundary, "--\r\n")};
    RETURN_IF_ERROR(Ask("/studies", call).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<HttpResponse> Archive::Ask(const std::string& path, HttpCall call) const {
  call.url = absl::StrCat(absl::StripSuffix(url, "/"), path);
  call.authority = authority;
  call.timeout = absl::Minutes(2);
  if (!authorization_file.empty()) {
    const absl::StatusOr<std::string> secret = ReadTextFile(authorization_file);
    if (!secret.ok()) return absl::UnavailableError("cannot read the credentials for the PACS");
    call.headers["Authorization"] = absl::StripAsciiWhitespace(*secret);
  }
  ASSIGN_OR_RETURN(HttpResponse answer, About("cannot reach the PACS", Fetch(call)));
  if (answer.status / 100 == 2) return answer;
  return absl::UnavailableError(absl::StrCat("the PACS answered with status ", answer.status));
}

}  // namespace sonofold::web
