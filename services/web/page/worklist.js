// The PACS: its studies, and their files.

import { $, button, element } from "./dom.js";
import { call, send } from "./gateway.js";
import { dateText, nameText } from "./words.js";

const MAX_STUDIES = 200;

function text(attributes, tag) {
  const value = attributes[tag]?.Value?.[0] ?? "";
  return typeof value === "object" ? [value.Alphabetic, value.Ideographic, value.Phonetic].join("=") : String(value);
}

// Newest first. `search` may have a name, id, accession and date.
export async function findStudies(search) {
  const found = (await call(`pacs/studies?${new URLSearchParams(search)}`)).map((one) => ({
    patient: { name: text(one, "00100010"), id: text(one, "00100020"), birth_date: text(one, "00100030") },
    study: { uid: text(one, "0020000D"), date: text(one, "00080020"), time: text(one, "00080030"), accession_number: text(one, "00080050"), description: text(one, "00081030") },
  }));
  const when = ({ study }) => study.date + study.time;
  return found.sort((one, other) => when(other).localeCompare(when(one)));
}

// Sources, as intake.js takes them.
export async function filesOfStudy(study) {
  return (await call(`pacs/instances?${new URLSearchParams({ study })}`)).map((one) => {
    const query = new URLSearchParams({ study, series: text(one, "0020000E"), instance: text(one, "00080018") });
    return { name: "", read: async () => (await send(`pacs/instance?${query}`)).blob() };
  });
}

// `open` gets a study's UID. Without a PACS, only the place to drop files shows.
export async function startWorklist(open) {
  const form = $("search");
  const show = async () => {
    const { name, id, accession, from, to } = Object.fromEntries(new FormData(form));
    const date = from || to ? `${from.replaceAll("-", "")}-${to.replaceAll("-", "")}` : "";
    try {
      const found = await findStudies({ name: name && `*${name.trim().replace(/[ ,]+/g, "*")}*`, id: id.trim(), accession: accession.trim(), date });
      const row = ({ patient, study }) => {
        const cells = [nameText(patient.name), patient.id, dateText(patient.birth_date), dateText(study.date), study.accession_number, study.description];
        return element("tr", "", ...[...cells, button(() => open(study.uid), "Open")].map((cell) => element("td", "", cell)));
      };
      $("studies").tBodies[0].replaceChildren(...found.map(row));
      $("studies").hidden = form.hidden = false;
      const cut = found.length >= MAX_STUDIES ? `These are only ${MAX_STUDIES} of the studies. Narrow the search.` : "";
      $("worklist-note").textContent = found.length ? cut : "No study matches.";
    } catch (error) {
      form.hidden = [403, 404].includes(error.status);
      $("worklist-note").textContent = error.status === 404 ? "" : error.message;
    }
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    show();
  };
  await show();
}
