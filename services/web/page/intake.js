// From files to examinations. A source is a file's `name`, and `read`, which gives it as a Blob.

import { Exam } from "./exam.js";
import { post, upload } from "./gateway.js";

const FILES_AT_ONCE = 3;
let unread = 0;

// Its images and reports. `spacing` is in millimetres, for a file that gives none.
export async function analyseFile(source, spacing) {
  const scale = spacing ? { "spacing.x_mm": spacing, "spacing.y_mm": spacing } : {};
  let exam;
  try {
    [exam] = (await upload("exam", await source.read(), { "extras.all_pictures": true, ...scale })).exams;
  } catch (error) {
    if (error.status === 401) throw error;
    const image = { id: `unread-${++unread}`, outcome: "OUTCOME_NOT_ASSESSED", not_assessed_reason: error.message };
    exam = { images: [image], earlier_reports: [] };
  }
  const images = (exam?.images ?? []).map((image) => ({ ...image, name: source.name, source, spacing }));
  return { images, reports: exam?.earlier_reports ?? [] };
}

// The server says which images belong together.
export async function openSources(sources, onProgress) {
  const queue = [...sources];
  const images = [];
  const reports = [];
  const takeTurns = async () => {
    while (queue.length) {
      const found = await analyseFile(queue.shift());
      images.push(...found.images);
      reports.push(...found.reports);
      onProgress(`Analysing: ${sources.length - queue.length} of ${sources.length} files`);
    }
  };
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, takeTurns));
  // For this one call a name only leads back to its file.
  const numbered = images.map((image, index) => ({ ...Exam.forSending(image), name: `${image.name}/${index}` }));
  const { exams } = await post("exam", { images: numbered, earlier_reports: reports });
  const original = ({ id, name }) => (name ? images[name.split("/").pop()] : { ...images.find((one) => one.id === id), name });
  return exams
    .filter((reply) => reply.images.length)
    .map((reply) => new Exam(reply, reply.images.map((image) => ({ ...original(image), id: image.id }))));
}
