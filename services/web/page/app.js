// Joins the controls to the studies, and shows the one that is chosen.

import { saveDicom, saveJson, saveMask } from "./downloads.js";
import { banner, button, describe, element, gist } from "./findings.js";
import { checkAccess } from "./gateway.js";
import { Study } from "./study.js";
import { Viewer } from "./viewer.js";

const HINTS = {
  outlines: "Click inside a lesion to outline it. From the keyboard: arrow keys on the scan, then Enter.",
  agreement: "Brighter where more folds marked a lesion. Folds err alike, so this is no chance of being right.",
  saliency: "Brighter where a pixel sways the score, either way. It is no outline of disease.",
};

const $ = (id) => document.getElementById(id);
const chosen = (name) => document.querySelector(`[name=${name}]:checked`).value;
const point = () => $("operating-point").value;

const studies = [];
let study = null;
let stroke = null; // While the brush is down: the draft, and its last place.
let notice = "";

const viewer = new Viewer($("canvas"), {
  press(place) {
    if (study.pending) return;
    if (chosen("tool") === "click") return work(study, (one) => one.outlineAt(place, point()));
    stroke = { draft: study.draft(point()), last: place };
    this.drag(place);
  },
  drag(place) {
    if (!stroke) return;
    stroke.draft.stroke(stroke.last, place, $("brush").valueAsNumber, chosen("tool") === "add" ? 1 : 0);
    stroke.last = place;
    viewer.show(scene());
  },
  release() {
    if (stroke) setEdit(stroke.draft);
  },
});

function setEdit(mask) {
  stroke = null;
  study.setEdit(mask);
  work(study);
}

// Runs `task`, which may return a notice, and then brings the study up to date. A study's tasks
// take turns, so a late answer never replaces a newer one.
function work(one, task = () => "") {
  one.pending++;
  one.turn = Promise.resolve(one.turn).then(async () => {
    one.error = notice = "";
    try {
      notice = (await task(one)) ?? "";
      await one.refresh(point(), one === study ? chosen("layer") : "outlines");
    } catch (error) {
      one.error = error.message;
    }
    one.pending--;
    render();
  });
  render();
  return one.turn;
}

function scene() {
  if (!study?.size) return null;
  const png = (base64) => base64 && `data:image/png;base64,${base64}`;
  const pictures = study.reply(point())?.pictures;
  const layer = chosen("layer");
  const frame = study.clip?.frames[study.frame - 1];
  const unscored = study.edit && !study.reply(point());
  return {
    size: study.size,
    scan: frame ? `data:image/jpeg;base64,${frame.preview_jpeg}` : png(study.scan),
    heat: png({ agreement: pictures?.vote_map_png, saliency: pictures?.saliency_png }[layer]),
    lesions: layer === "scan" ? [] : study.lesions(point()).map(withVerdictOfClip),
    draft: stroke?.draft ?? (unscored && study.draft(point())),
  };
}

// Only a clip's summary gives verdicts.
function withVerdictOfClip(lesion) {
  const whole = lesion.track && study.summary(point())?.lesions.find(({ track }) => track.id === lesion.track.id);
  return whole ? { ...lesion, verdict: whole.verdict } : lesion;
}

function findings() {
  const reply = study.reply(point());
  const summary = !study.edit && study.summary(point());
  const reject = (lesion) =>
    button(() => {
      const mask = study.draft(point());
      mask.fill(lesion.mask, 0);
      setEdit(mask);
      $("canvas").focus();
    }, "Reject outline");
  const goTo = (lesion) => button(() => showFrame(lesion.frame), `Show frame ${lesion.frame}, where it is largest`);
  const title = study.edit ? "Your outlines" : "Automatic outlines";
  const parts = [
    study.error && banner("No result", study.error),
    study.error && button(() => work(study), "Try again"),
    study.pending && element("p", "", "Analysing…"),
  ];
  if (reply) parts.push(element("small", "", study.clip ? `${title}, of this frame alone` : title), ...describe(reply, reject));
  else if (summary) parts.push(element("small", "", `${title}, over the whole clip`), ...describe(summary, goTo));
  return parts.filter(Boolean);
}

const shownReply = (one) => one.reply(point()) ?? (one.edit ? null : one.summary(point()));

function render() {
  studies.forEach((one, index) => {
    const entry = $("files").children[index].firstChild;
    const reply = one.summary(point()) ?? one.reply(point());
    entry.ariaCurrent = one === study;
    entry.lastChild.textContent = reply ? gist(reply) : one.error ? "No result" : one.pending ? "Analysing…" : "";
  });
  viewer.show(scene());
  $("welcome").hidden = Boolean(study);
  $("toolbar").hidden = !study?.size;
  $("scrubber").hidden = !study?.clip;
  $("downloads").hidden = !study || !shownReply(study);
  $("reset").disabled = !study?.edit;
  $("hint").textContent = study?.size ? notice || (HINTS[chosen("layer")] ?? " ") : "";
  $("findings").replaceChildren(...(study ? findings() : []));
  $("findings").ariaBusy = Boolean(study?.pending);
  if (!study?.clip) return;
  Object.assign($("frame"), { max: study.clip.frame_count, value: study.frame });
  $("frame-label").textContent = `Frame ${study.frame} of ${study.clip.frame_count}`;
}

function showFrame(frame) {
  study.frame = frame;
  work(study);
}

function choose(one) {
  study = one;
  work(one);
}

async function open(files) {
  const added = [...files].map((file) => new Study(file));
  for (const one of added) {
    studies.push(one);
    $("files").append(element("li", "", button(() => choose(one), one.file.name, element("small", ""))));
  }
  study = added[0] ?? study;
  for (const one of added) await work(one);
}

$("open").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => {
  open(target.files);
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files);
};
for (const control of document.querySelectorAll("[name=layer], #operating-point")) {
  control.onchange = () => study && work(study);
}
$("frame").oninput = ({ target }) => showFrame(target.valueAsNumber);
$("reset").onclick = () => setEdit(null);
$("save-json").onclick = () => saveJson(study, shownReply(study));
$("save-mask").onclick = () => saveMask(study, point());
$("save-dicom").onclick = () => work(study, (one) => saveDicom(one, point()));
checkAccess().catch((error) => $("findings").append(banner("No connection", error.message)));
