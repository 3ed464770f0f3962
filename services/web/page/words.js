// The API's values in words.

export const SIDES = [["LATERALITY_UNSPECIFIED", ""], ["LATERALITY_RIGHT", "Right"], ["LATERALITY_LEFT", "Left"]];
export const PLANES = ["UNSPECIFIED", "RADIAL", "ANTIRADIAL", "TRANSVERSE", "SAGITTAL"].map((name, index) => [`PLANE_${name}`, index ? name.toLowerCase() : ""]);

const wordFor = (pairs, value) => pairs.find(([one]) => one === value)?.[1] ?? "";
export const join = (separator, ...parts) => parts.filter(Boolean).join(separator);
export const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;
export const dateText = (date = "") => date.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3");
export const clockText = ({ clock, half_past: half }) => (clock ? `${clock}:${half ? 30 : "00"}` : "");

export function nameText(name = "") {
  const script = ([family, ...rest]) => join(", ", family, join(" ", ...rest));
  return join(" / ", ...name.split("=").map((one) => script(one.split("^"))));
}

// The marks round a name keep one in Arabic or Hebrew from reordering what follows.
export function whoText({ patient = {}, study = {} }) {
  if (!patient.id && !patient.name) return join(" · ", "No patient is named", dateText(study.date));
  return join(" · ", `\u2068${nameText(patient.name)}\u2069`, patient.id, dateText(study.date));
}

// Of a place or a finding.
export function placeText(place = {}) {
  const distance = place.nipple_distance_mm !== undefined && `${place.nipple_distance_mm / 10} cm FN`;
  const side = wordFor(SIDES, place.laterality) || "Side unknown";
  return join(" ", side + (place.side_in_doubt ? " (?)" : ""), clockText(place), place.region, distance, wordFor(PLANES, place.plane));
}

export function sizeText(size) {
  const lengths = [size.longest_mm, size.perpendicular_mm, size.orthogonal_mm].filter(Boolean);
  return `${size.cut_off ? "at least " : ""}${lengths.map((mm) => mm.toFixed(1)).join(" × ")} mm`;
}

export function lesionSizeText({ longest_axis: long, perpendicular_axis: across, cut_off: cutOff }) {
  if (long.length_mm) return sizeText({ longest_mm: long.length_mm, perpendicular_mm: across.length_mm, cut_off: cutOff });
  return `${cutOff ? "at least " : ""}${long.length_px.toFixed(0)} × ${across.length_px.toFixed(0)} pixels`;
}

// A class of the style sheet, by the reader's category or else the verdict.
export function toneOf({ category, verdict }) {
  if (category) return { 0: "unknown", 2: "benign", 3: "benign" }[category] ?? "malignant";
  return { VERDICT_POSSIBLY_MALIGNANT: "malignant", VERDICT_POSSIBLY_BENIGN: "benign" }[verdict] ?? "unknown";
}
