// Results in words. Everything from a file or the server goes in as text.

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

export function button(onclick, ...children) {
  return Object.assign(element("button", "", ...children), { onclick });
}

const VERDICTS = {
  VERDICT_POSSIBLY_MALIGNANT: ["malignant", "Possibly malignant"],
  VERDICT_POSSIBLY_BENIGN: ["benign", "Possibly benign"],
};

export const toneOf = (lesion) => VERDICTS[lesion.verdict]?.[0] ?? "unknown";
const verdictOf = (lesion) => VERDICTS[lesion.verdict]?.[1] ?? "Not assessed";
const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;

export const banner = (title, text) => element("section", "banner", element("h2", "", title), element("p", "", text));

// A few words for the list of files.
export function gist(reply) {
  if (reply.outcome === "OUTCOME_NO_LESION_FOUND") return "No lesion found";
  if (reply.outcome !== "OUTCOME_LESIONS_FOUND") return "Not assessed";
  const tones = reply.lesions.map(toneOf);
  if (tones.includes("malignant")) return "Possibly malignant";
  return tones.includes("unknown") ? "Not assessed" : "Possibly benign";
}

function sizeOf({ longest_axis: long, perpendicular_axis: across, cut_off: cutOff }) {
  const size =
    long.length_mm === undefined
      ? `${long.length_px.toFixed(0)} × ${across.length_px.toFixed(0)} pixels`
      : `${long.length_mm.toFixed(1)} × ${across.length_mm.toFixed(1)} mm`;
  return cutOff ? `At least ${size}` : size;
}

function card(lesion, index, threshold, action) {
  const { malignancy_score: score, fold_agreement: agreement, descriptors = {}, track } = lesion;
  const facts = [
    ["Score", score !== undefined && score.toFixed(3)],
    ["Threshold", score !== undefined && threshold.toFixed(3)],
    ["Size", sizeOf(lesion)],
    ["Frames", track && `${track.first_frame} to ${track.last_frame}`],
    ["Fold agreement", agreement !== undefined && `${Math.round(100 * agreement)}%`],
    ["Shape", descriptors.shape],
    ["Orientation", descriptors.orientation],
    ["Margin", descriptors.margin],
    ["Echo pattern", descriptors.echo_pattern],
    ["Posterior features", descriptors.posterior_features],
  ].filter(([, value]) => value);
  return element(
    "section",
    `card ${toneOf(lesion)}`,
    element("h2", "", `Lesion ${track?.id ?? index + 1}`),
    element("p", "verdict", verdictOf(lesion)),
    lesion.reason && element("p", "", sentence(lesion.reason)),
    element("dl", "", ...facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])),
    action(lesion),
  );
}

// `action` makes a lesion's button.
export function describe(reply, action) {
  const scored = reply.lesions.some((lesion) => lesion.malignancy_score !== undefined);
  const missing = reply.provenance.folds_missing.join(", ");
  const leftOut = [...new Set(reply.left_out.map((part) => sentence(part.reason)))].join(" ");
  return [
    reply.degraded && banner("Degraded result", `Folds that did not answer: ${missing}. Outlines may differ, and there is no verdict.`),
    !reply.lesions.length && banner(gist(reply), sentence(reply.reason)),
    reply.lesions.length && leftOut && banner("Not all of this was analysed", leftOut),
    ...reply.lesions.map((lesion, index) => card(lesion, index, reply.threshold, action)),
    scored && element("small", "", "The score runs from 0 to 1. It is neither a BI-RADS category nor this patient's risk. The descriptors are a draft, and often wrong."),
    reply.lesions.length && reply.no_spacing_reason && element("small", "", `No millimetres: ${reply.no_spacing_reason}.`),
  ].filter(Boolean);
}
