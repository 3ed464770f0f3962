// The desk: which examinations are open, what each pane shows, and the turns that work takes.

import { $, refill } from "./dom.js";
import { download } from "./downloads.js";
import { report } from "./findings.js";
import { checkAccess } from "./gateway.js";
import { analyseFile, openSources } from "./intake.js";
import { fetchKeyPictures, remeasure } from "./outlining.js";
import { Pane } from "./pane.js";
import { thumbnails } from "./thumbnails.js";
import { dateText, join, whoText } from "./words.js";
import { filesOfStudy, findStudies, startWorklist } from "./worklist.js";

const HINTS = {
  agreement: "Brighter where more folds marked a lesion. Folds err alike, so this is no chance of being right.",
  saliency: "Brighter where a pixel sways the score, either way. It is no outline of disease.",
};

const exams = [];
const options = () => ({ operating_point: $("operating-point").value });
let user = "";
let pending = 0;
let turn = Promise.resolve();
let trouble = "";
let active = null;

const desk = {
  exam: null, // Null while the worklist shows.

  // Tasks take turns, so a late answer never replaces a newer one.
  work(task) {
    if (!pending++) trouble = "";
    document.body.ariaBusy = true;
    turn = turn.then(task).catch((error) => (trouble = error.message)).then(() => {
      if (!--pending) render();
    });
  },

  // `prepare` gives the change, as Exam.edit takes it.
  edit(exam, prepare) {
    desk.work(async () => exam.edit(await prepare(), options()));
  },

  activate(pane) {
    active = pane;
    for (const one of panes) one.node.classList.toggle("active", one === pane);
  },

  isOnShow: (image) => panes.some((pane) => pane.image === image && !pane.node.hidden),

  show(exam, image, frame) {
    active.show(exam, image, frame);
    render();
  },

  // Its key view, and beside that the same in the prior, or else its view in another plane.
  showFinding({ views, comparison }) {
    const { exam } = desk;
    const earlier = comparison && exam.prior?.reply.findings[comparison.number - 1].views[0];
    const others = views.filter((view) => view.image_id !== views[0].image_id);
    const second = earlier ?? others.find((view) => view.plane !== views[0].plane) ?? others[0];
    const owner = earlier ? exam.prior : exam;
    panes[0].show(exam, exam.image(views[0].image_id), views[0].lesion.frame);
    panes[1].show(owner, second ? owner.image(second.image_id) : null, second?.lesion.frame);
    render();
  },

  // The patient's earlier studies, be they open or in the PACS.
  priorsOf({ reply: { patient, study }, listed = [] }) {
    const when = ({ date, time }) => date + time;
    const earlier = [...exams.map(({ reply }) => reply), ...listed].filter(
      (one) => patient?.id && one.patient?.id === patient.id && one.study.uid !== study.uid && when(one.study) <= when(study),
    );
    return [...new Map(earlier.map((one) => [one.study.uid, one.study])).values()];
  },

  compare(exam, uid) {
    desk.work(async () => {
      exam.prior = uid ? (await examsOfStudy(uid)).find(({ reply }) => reply.patient.id === exam.reply.patient.id) : null;
      await exam.step(0, options()).catch((error) => {
        exam.prior = null;
        throw error;
      });
      if (exam === desk.exam) choose(exam);
    });
  },

  setScale(exam, image, caliper) {
    desk.work(async () => {
      const [start, end] = caliper?.points ?? [];
      const pixels = caliper && Math.hypot(end.x - start.x, end.y - start.y);
      if (!pixels) throw new Error("First lay a caliper along a known length, such as the scale beside the scan.");
      const answer = prompt("How long is the last caliper, in millimetres?");
      if (answer === null) return;
      const spacing = Number(answer.replace(",", ".")) / pixels;
      if (!(spacing >= 0.001 && spacing <= 10)) throw new Error("That is no length that a scan could have.");
      const [scaled] = (await analyseFile(image.source, spacing)).images;
      if (!scaled.record?.result) throw new Error(scaled.not_assessed_reason);
      Object.assign(image, { spacing, record: scaled.record });
      await exam.edit(await remeasure(exam, [image]), options());
    });
  },
};

const panes = [new Pane(desk), new Pane(desk)];
$("panes").append(...panes.map((pane) => pane.node));

function render() {
  const { exam } = desk;
  document.body.ariaBusy = pending > 0;
  $("worklist").hidden = Boolean(exam);
  for (const part of document.querySelectorAll("nav, main, aside")) part.hidden = !exam;
  $("opened").hidden = exams.length < (exam ? 2 : 1);
  $("opened").replaceChildren(...exams.map((one) => new Option(whoText(one.reply) + (one.unsaved ? " (not signed)" : ""))));
  $("opened").selectedIndex = exams.indexOf(exam);
  const { patient, study } = exam?.reply ?? {};
  $("patient").textContent = exam ? join(" · ", whoText(exam.reply), patient?.birth_date && `born ${dateText(patient.birth_date)}`, study?.accession_number) : "";
  $("hint").textContent = trouble || (exam && HINTS[$("layer").value]) || "";
  $("hint").className = trouble ? "caution" : "";
  panes[1].node.hidden = !$("two-panes").checked || (exam?.images.length === 1 && !exam.prior);
  if (panes[1].node.hidden) desk.activate(panes[0]);
  for (const pane of panes) pane.render();
  if (!exam) return;
  $("undo").disabled = !exam.canStep(-1);
  $("redo").disabled = !exam.canStep(1);
  $("sign").disabled = Boolean(exam.signature);
  $("sign").textContent = exam.fromPacs ? "Sign and send to the PACS" : "Sign";
  refill($("thumbnails"), ...thumbnails(desk, exam), ...(exam.prior ? thumbnails(desk, exam.prior, "Prior") : []));
  if (!pending) refill($("findings"), ...report(desk));
}

// Nothing of the patient before stays in sight.
function choose(exam) {
  desk.exam = exam;
  $("findings").replaceChildren();
  panes.forEach((pane, index) => pane.show(exam, exam?.images[index] ?? null));
  desk.activate(panes[0]);
  if (exam?.reply.findings.length) desk.showFinding(exam.reply.findings[0]);
  render();
}

async function open(sources) {
  const opened = await openSources(sources, (words) => ($("hint").textContent = words));
  if (!opened.length) throw new Error("There is no image among these files.");
  for (const exam of opened) await exam.begin(options());
  exams.push(...opened);
  return opened;
}

// From the PACS, unless they are open already.
async function examsOfStudy(uid) {
  const known = exams.filter(({ reply }) => reply.study?.uid === uid);
  if (known.length) return known;
  const opened = await open(await filesOfStudy(uid));
  for (const exam of opened) {
    exam.fromPacs = true;
    if (exam.reply.patient?.id) exam.listed = await findStudies({ id: exam.reply.patient.id });
  }
  return opened;
}

function openFiles(files) {
  const sources = [...files].map((file) => ({ name: file.name, read: () => file }));
  desk.work(async () => {
    await checkAccess();
    choose((await open(sources)).at(-1));
  });
}

function openStudy(uid) {
  desk.work(async () => {
    // More of it may have come, or another reader may have signed it.
    const stale = exams.filter((one) => one.fromPacs && one.reply.study?.uid === uid && !one.unsaved);
    for (const one of stale) exams.splice(exams.indexOf(one), 1);
    choose((await examsOfStudy(uid))[0]);
  });
}

async function showUser() {
  user = (await checkAccess()).caller;
  $("user").textContent = user && `Signed in as ${user}.`;
}

// `task` gets the examination that is on show now.
const onExam = (task) => (event) => {
  const { exam } = desk;
  if (exam) desk.work(() => task(exam, event));
};

$("open").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => {
  openFiles(target.files);
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) openFiles(event.dataTransfer.files);
};
$("show-worklist").onclick = () => choose(null);
$("opened").onchange = ({ target }) => choose(exams[target.selectedIndex]);
$("layer").onchange = $("two-panes").onchange = render;
$("operating-point").onchange = () => desk.work(() => Promise.all(exams.map((exam) => exam.step(0, options()))));
$("undo").onclick = onExam((exam) => exam.step(-1, options()));
$("redo").onclick = onExam((exam) => exam.step(1, options()));
document.onkeydown = (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z" || event.target.matches("textarea, [type=number]")) return;
  $(event.shiftKey ? "redo" : "undo").click();
};
$("sign").onclick = onExam(async (exam) => {
  await showUser(); // It may be another by now.
  const reader = user || prompt("Your name, as the report is to show it:");
  if (reader === null) return;
  await fetchKeyPictures(exam);
  await exam.sign(reader, options());
});
for (const one of $("downloads").elements) one.onclick = onExam((exam) => download(one.value, exam, active, options()));
window.onbeforeunload = (event) => {
  const typing = document.activeElement.matches("textarea") && document.activeElement.value !== document.activeElement.dataset.saved;
  if (typing || exams.some((exam) => exam.unsaved)) event.preventDefault();
};
desk.work(async () => {
  await showUser();
  await startWorklist(openStudy);
});
