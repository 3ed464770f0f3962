// Saving the examination that is on show.

import { Mask } from "./mask.js";
import { fetchKeyPictures, outlinesIn, sizeOf } from "./outlining.js";

const DICOM_ENDINGS = {
  DICOM_KIND_SECONDARY_CAPTURE: "sc",
  DICOM_KIND_STRUCTURED_REPORT: "sr",
  DICOM_KIND_SEGMENTATION: "seg",
  DICOM_KIND_PDF: "pdf",
};

const bytesOf = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

function save({ reply: { study } }, ending, content) {
  const href = URL.createObjectURL(new Blob([content]));
  const stem = [study?.date, study?.accession_number].filter(Boolean).join("-") || "exam";
  Object.assign(document.createElement("a"), { href, download: `${stem}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// `kind` is a button's value. A mask is of the image in `pane`.
export async function download(kind, exam, pane, options) {
  if (kind === "mask") {
    const mask = new Mask(sizeOf(pane.image), outlinesIn(pane.exam, pane.image, pane.frame));
    return save(pane.exam, `image-${pane.exam.images.indexOf(pane.image) + 1}.mask.png`, await mask.toCanvas(0xffffffff, 0xff000000).convertToBlob());
  }
  if (kind === "json") return save(exam, "json", JSON.stringify({ ...exam.reply, pdf: undefined, fhir_json: undefined, dicom_objects: undefined }, null, 1));
  await fetchKeyPictures(exam);
  const { pdf, fhir_json: fhir, dicom_objects: objects } = await exam.documents(options);
  if (kind === "pdf") return save(exam, "pdf", bytesOf(pdf));
  if (kind === "fhir") return save(exam, "fhir.json", fhir);
  if (!objects.length) throw new Error("DICOM results need DICOM images that have their UIDs.");
  for (const [index, object] of objects.entries()) {
    save(exam, `${index + 1}.${DICOM_ENDINGS[object.kind]}.dcm`, bytesOf(object.data));
    await new Promise((resolve) => setTimeout(resolve, 150)); // Browsers drop a burst of downloads.
  }
}
