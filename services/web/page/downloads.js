// Saving the results that are on show.

import { Mask } from "./mask.js";

const DICOM_ENDINGS = {
  DICOM_KIND_SECONDARY_CAPTURE: "sc",
  DICOM_KIND_STRUCTURED_REPORT: "sr",
  DICOM_KIND_SEGMENTATION: "seg",
};

function save(study, ending, content) {
  const href = URL.createObjectURL(new Blob([content]));
  const download = `${study.file.name.replace(/\.[a-z]+$/i, "")}.${ending}`;
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export function saveJson(study, reply) {
  const withoutPictures = (key, value) => (key === "pictures" || key === "preview_jpeg" ? undefined : value);
  save(study, "json", JSON.stringify(reply, withoutPictures, 1));
}

export async function saveMask(study, point) {
  const picture = new Mask(study.size, study.lesions(point)).toCanvas(0xffffffff, 0xff000000);
  save(study, "mask.png", await picture.convertToBlob());
}

// Returns what to tell the reader.
export async function saveDicom(study, point) {
  const extras = { secondary_capture: true, structured_report: true, segmentation: true };
  const reply = await (study.reply(point) ? study.classify(point, extras) : study.classifyClip(point, extras));
  reply.dicom_objects.forEach(({ kind, data }, index) => {
    const ending = DICOM_ENDINGS[kind] + (index > 0 && DICOM_ENDINGS[kind] === "sc" ? `-${index + 1}` : "");
    save(study, `${ending}.dcm`, Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)));
  });
  return reply.dicom_objects.length ? "" : "DICOM results need a DICOM image that has its UIDs.";
}
