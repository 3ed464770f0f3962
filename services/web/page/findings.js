// The report as a form.

import { banner, button, choice, element, field } from "./dom.js";
import { frameCount, removeView } from "./outlining.js";
import { clockText, dateText, join, lesionSizeText, placeText, PLANES, sentence, SIDES, sizeText, toneOf } from "./words.js";

const CATEGORIES = ["", "0", "2", "3", "4A", "4B", "4C", "5", "6"];
const CLOCKS = ["", ...Array.from({ length: 24 }, (_, index) => clockText({ clock: (index >> 1) + 1, half_past: index % 2 }))];
const REGIONS = ["", "retroareolar", "axillary tail", "axilla", ...["upper outer", "upper inner", "lower outer", "lower inner"].map((name) => `${name} quadrant`)];
const DESCRIPTORS = [
  ["shape", "Shape", ["oval", "round", "irregular"]],
  ["orientation", "Orientation", ["parallel", "not parallel"]],
  ["margin", "Margin", ["circumscribed", "not circumscribed", "indistinct", "angular", "microlobulated", "spiculated"]],
  ["echo_pattern", "Echo pattern", ["anechoic", "hyperechoic", "complex cystic and solid", "hypoechoic", "isoechoic", "heterogeneous"]],
  ["posterior_features", "Posterior features", ["none", "enhancement", "shadowing", "combined"]],
];
const VERDICTS = { VERDICT_POSSIBLY_MALIGNANT: "possibly malignant", VERDICT_POSSIBLY_BENIGN: "possibly benign" };

const textBox = (name, value, onchange) => field(name, Object.assign(element("textarea", ""), { value, rows: 2 }), onchange);

function changeText({ comparison }, prior) {
  if (!comparison) return `Not matched in the prior of ${dateText(prior.date)}`;
  const signed = (value, digits) => `${value >= 0 ? "+" : ""}${value.toFixed(digits)}`;
  const change = comparison.change_mm !== undefined && `${signed(comparison.change_mm, 1)} mm (${signed(comparison.change_percent, 0)}%)`;
  return join(", ", `Finding ${comparison.number} on ${dateText(prior.date)}`, comparison.size && sizeText(comparison.size), change);
}

function viewRow(desk, finding, view, index, edit) {
  const { exam } = desk;
  const image = exam.image(view.image_id);
  const name = join(" ", `Image ${exam.images.indexOf(image) + 1}`, frameCount(image) > 1 && `frame ${view.lesion.frame}`);
  const split = (own, reading) => {
    removeView(reading, view);
    reading.findings.push({ ...own, views: [view], tracking_uid: "", descriptors: null, category: "", comment: "" });
  };
  return element(
    "li",
    "",
    button(() => desk.show(exam, image, view.lesion.frame), name),
    choice("Plane", view.plane, PLANES, (plane) => edit((own) => (own.views[index].plane = plane))),
    finding.views.length > 1 && button(() => edit(split), "Split off"),
    button(() => edit((_, reading) => removeView(reading, view)), "Reject"),
  );
}

function card(desk, finding) {
  const { exam } = desk;
  // By its UID, since an edit that is still on its way may renumber the findings.
  const find = (reading, { tracking_uid: uid }) => reading.findings.find((one) => one.tracking_uid === uid);
  const edit = (change) => desk.edit(exam, () => (reading) => change(find(reading, finding), reading));
  const set = (name) => (value) => edit((own) => (own[name] = value));
  const setClock = (text) => edit((own) => Object.assign(own, { clock: text ? parseInt(text) : null, half_past: text.endsWith("30") }));
  const distance = Object.assign(element("input", ""), { type: "number", min: 0, max: 30, step: "any", value: (finding.nipple_distance_mm ?? NaN) / 10 || "" });
  const others = exam.reply.findings.filter((other) => other !== finding);
  const joinWith = (number) => edit((own, reading) => own.views.push(...find(reading, exam.reply.findings[number - 1]).views.splice(0)));
  const { malignancy_score: score, size, views } = finding;
  const suggestion = score === undefined ? "Not assessed" : `Suggested ${finding.suggested_category}`;
  return element(
    "section",
    `card ${toneOf(finding)}`,
    element("h2", "", button(() => desk.showFinding(finding), `Finding ${finding.number}`), ` ${placeText(finding)}`),
    element("p", "verdict", finding.category ? `BI-RADS ${finding.category}` : suggestion),
    element("p", "", join(". ", finding.category && suggestion, score !== undefined && `Score ${score.toFixed(3)}, ${VERDICTS[finding.verdict]}`)),
    element("p", "", size ? `${sizeText(size)}, centre ${size.depth_mm.toFixed(1)} mm deep` : lesionSizeText(views[0].lesion)),
    exam.reply.prior && element("p", "", changeText(finding, exam.reply.prior)),
    ...finding.cautions.map((caution) => element("p", "caution", sentence(caution))),
    element(
      "div",
      "fields",
      choice("Category", finding.category, CATEGORIES, set("category")),
      choice("Side", finding.laterality, SIDES, set("laterality")),
      choice("Clock", clockText(finding), CLOCKS, setClock),
      field("From nipple, cm", distance, (cm) => set("nipple_distance_mm")(cm === "" ? null : 10 * cm)),
      choice("Region", finding.region, REGIONS, set("region")),
      ...DESCRIPTORS.map(([key, name, terms]) =>
        choice(name, finding.descriptors?.[key] ?? "", ["", ...terms], (term) => edit((own) => (own.descriptors = { ...own.descriptors, [key]: term }))),
      ),
      others.length && choice("Join with", "", ["", ...others.map(({ number }) => [String(number), `Finding ${number}`])], joinWith),
    ),
    textBox("Comment", finding.comment, set("comment")),
    element("ul", "views", ...views.map((view, index) => viewRow(desk, finding, view, index, edit))),
  );
}

function statusText({ signature, unsaved }) {
  if (signature) return `Signed by ${signature.reader}, ${new Date(signature.signed_at).toLocaleString()}`;
  return unsaved ? "Preliminary: your changes are not signed" : "Preliminary: not signed";
}

export function report(desk) {
  const { exam } = desk;
  const { findings, reading = {}, summary, unmatched_prior_findings: unmatched } = exam.reply;
  const set = (name) => (value) => desk.edit(exam, () => (draft) => (draft[name] = value));
  const gaps = exam.images.filter((image) => image.not_assessed_reason && !image.other_kind && !reading.normal_image_ids?.includes(image.id));
  const gapText = (image) => `Image ${exam.images.indexOf(image) + 1}: ${sentence(image.not_assessed_reason)}`;
  const priors = desk.priorsOf(exam);
  return [
    element("p", exam.signature ? "status signed" : "status", statusText(exam)),
    exam.warning && banner("An earlier report", exam.warning),
    gaps.length && banner(`Not assessed: ${gaps.length} of ${exam.images.length} images`, gaps.map(gapText).join(" ")),
    priors.length && choice("Compare with", exam.prior?.reply.study.uid ?? "", ["", ...priors.map(({ uid, date }) => [uid, dateText(date) || uid])], (uid) => desk.compare(exam, uid)),
    ...findings.map((finding) => card(desk, finding)),
    ...unmatched.map((finding) => banner(`Prior finding ${finding.number} has no match`, placeText(finding))),
    !findings.length && element("p", "", summary),
    findings.length ? reading.category && element("p", "verdict", `Overall: BI-RADS ${reading.category}`) : choice("Overall category", reading.category ?? "", ["", "0", "1", "2"], set("category")),
    textBox("Impression", reading.comment ?? "", set("comment")),
    findings.length && element("small", "", "A score is not this patient's risk, and a suggestion is no diagnosis. The descriptors are a draft, and often wrong."),
  ];
}
