#include "tools/support/dataset/manifest.h"

#include "common/imaging/codec.h"
#include "tests/util/testing.h"
#include "tools/support/dataset/bootstrap.h"
#include "tools/support/dataset/csv.h"

namespace sonofold {
namespace {

const std::string kHeader = "image,mask,patient,label\n";

absl::StatusOr<std::vector<std::string>> Read(const std::string& text) {
  const Scratch scratch;
  ASSIGN_OR_RETURN(const std::vector<Case> cases, ReadManifest(scratch.Write("m.csv", text)));
  std::vector<std::string> rows;
  rows.reserve(cases.size());
  for (const Case& entry : cases) {
    rows.push_back(absl::StrCat(entry.image.lexically_relative(scratch / "").string(), "|",
                                entry.mask.filename().string(), "|", entry.patient, "|",
                                static_cast<int>(entry.label)));
  }
  return rows;
}

TEST(Manifest, SpreadsheetHabitsChangeNothing) {
  for (const char* text : {
           "image,mask,patient,label\na/1.png,m.png,p1,malignant\n2.png,,p2,normal\n",
           "\xEF\xBB\xBFimage,mask,patient,label\r\na/1.png,m.png,p1,malignant\r\n2.png,,p2,normal",
           "image;mask;patient;label;mm\ra/1.png;m.png;p1;malignant;0,07\r2.png;;p2;normal;\r",
           "Label\tPATIENT\tImage\tMask\nMalignant\tP1\ta\\1.png\tm.png\nNORMAL\tp2\t2.png\n",
           "Our cases,,,\n\nimage, mask, patient, label\n,,,\n a/1.png ,m.png,p1,malignant,\n"
           "2.png,,p2,normal\n\n",
           "\"image\",mask,patient,label,note\n\"a/1.png\",m.png,p1,malignant,\"5\"\", or\n6\"\n"
           "2.png,\"\",p2,normal,\n",
       }) {
    const auto rows = Read(text);
    ASSERT_THAT(rows, IsOk()) << text;
    EXPECT_THAT(*rows, ElementsAre("a/1.png|m.png|p1|2", "2.png||p2|0")) << text;
  }
}

TEST(Manifest, AHospitalsOwnHeadersAndWordsAreUnderstood) {
  const Scratch scratch;
  for (const auto& [header, cancer, other] :
       std::vector<std::array<std::string, 3>>{{"Pathology", "M", "b"},
                                               {"Malignant", "1", "0"},
                                               {"Cancer?", "Yes", "No"},
                                               {"Benign", "0", "1.0"},
                                               {"Result (0=benign; 1=malignant)", "1", "0"},
                                               {"Result (malignant=0 benign=1)", "0", "1"}}) {
    const std::vector<Case> cases =
        ReadManifest(scratch.Write("m.csv", absl::StrCat("Patient ID,File name,BI-RADS,Set,",
                                                         header, "\nAb-007,1.png,4 B,Training,",
                                                         cancer, "\n8,2.png,IVb,Testing,", other,
                                                         "\n9,3.png,III,test,", other)))
            .value();
    EXPECT_EQ(cases[0].label, Label::kMalignant) << header;
    EXPECT_EQ(cases[1].label, Label::kBenign) << header;
    EXPECT_EQ(cases[0].patient_as_typed, "Ab-007");
    EXPECT_THAT((std::array{cases[0].notes.at(kBirads), cases[1].notes.at(kBirads),
                            cases[2].notes.at(kBirads)}),
                ElementsAre("4b", "4b", "3"));
    EXPECT_THAT((std::array{cases[0].split, cases[1].split}), ElementsAre("train", "test"));
  }
  const auto path = scratch.Write("m.csv", "File,Nr,Pathology,Result\n1.png,7,cyst,B\n");
  EXPECT_EQ(ReadManifest(path, {"patient=Nr", "label=result"}).value()[0].label, Label::kBenign);
}

TEST(Manifest, ASizeMayHaveACommaAndItsUnit) {
  EXPECT_EQ(NumberIn("12,5 mm"), 12.5);
  EXPECT_TRUE(std::isnan(NumberIn("1.2 cm")));
}

TEST(Bootstrap, SevenInSevenIsNotCertain) {
  ByPatient<double> patients;
  for (int i = 0; i < 7; ++i) patients[absl::StrCat(i)] = {1};
  const auto interval =
      Bootstrap(patients, [](const auto& drawn) { return std::optional(std::ranges::min(drawn)); });
  EXPECT_NEAR(interval->low, 0.590, 0.001);
}

TEST(Manifest, MistakesNameTheLineAndTheCause) {
  EXPECT_THAT(Read(""), IsInvalid("no header row"));
  EXPECT_THAT(Read(kHeader), IsInvalid("no images"));
  EXPECT_THAT(Read("image,mask,label\n"),
              IsInvalid("line 1: no column is plainly the patient; say which with --column"));
  EXPECT_THAT(Read(kHeader + "\na,m,p,cyst\n"), IsInvalid("line 3: the label is 'cyst'"));
  EXPECT_THAT(Read(kHeader + "a,m,,benign\n"), IsInvalid("line 2: the patient is missing"));
  EXPECT_THAT(Read(kHeader + "a,,p,1\n"), IsInvalid("does not say what '1' means"));
  EXPECT_THAT(Read("File,MRN,Pathology,Result\n"),
              IsInvalid("'Pathology' and 'Result' could both be the label"));
  EXPECT_THAT(Read(kHeader + "a,,M\xFC"
                             "ller,benign\n"),
              IsInvalid("save it as CSV UTF-8"));
  EXPECT_THAT(Read("PK\3\4"), IsInvalid("it is a workbook"));
  EXPECT_THAT(Read(kHeader + "a,m,p,1,benign\n"), IsInvalid("line 2: more cells"));
  EXPECT_THAT(Read(kHeader + "\"a,m,p,benign\n"), IsInvalid("line 2: a quotation mark"));
  EXPECT_THAT(Read(kHeader + "a,m,p,benign\n./a,m,q,benign\n"), IsInvalid("already listed, at"));
  EXPECT_THAT(Read("image,mask,patient,label,split\na,m,p,benign,train\nb,m,P,benign,test\n"),
              IsInvalid("line 3: the patient is in two splits"));
}

TEST(Manifest, AMaskMustFitItsImageAndItsLabel) {
  const Scratch scratch;
  const Case entry{.mask = scratch.Write("m.png", EncodePng(cv::Mat::zeros(3, 4, CV_8U))),
                   .label = Label::kBenign};
  EXPECT_THAT(ReadTrueMask(entry, {5, 6}), IsInvalid("4 x 3 pixels, but the image is 5 x 6"));
  EXPECT_THAT(ReadTrueMask(entry, {4, 3}), IsInvalid("the mask is empty"));
}

TEST(CsvText, StaysTextInASpreadsheet) {
  EXPECT_EQ(CsvText("a,\"b\""), R"("a,""b""")");
  EXPECT_EQ(CsvText("=1+1"), R"("'=1+1")");
}

}  // namespace
}  // namespace sonofold
