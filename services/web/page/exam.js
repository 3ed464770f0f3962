// One opened examination: its images, the reader's edits, and what the server makes of both.

import { post } from "./gateway.js";

export class Exam {
  prior = null; // Another Exam.
  fromPacs = false;
  warning = "";
  signed = null; // The reply that bears the signature, if it was given here.
  #history; // Readings, as in the API. Null is the software's own result.
  #step = 0;
  #saved; // The reading that is signed, or else null.

  // Each of `images` is as in the API, with its `source` and any `spacing`.
  constructor(reply, images) {
    this.reply = reply;
    this.images = images;
    this.reports = reply.earlier_reports;
    this.#saved = this.reports.findLast((report) => report.reading)?.reading ?? null;
    this.#history = [this.#saved];
  }

  // With only the pictures of `frames`.
  static forSending({ source, spacing, previews, record, ...image }, frames = []) {
    const pictures = Object.fromEntries(frames.map((frame) => [frame, record.pictures[frame]]));
    return { ...image, record: record && { ...record, pictures, outlines: frames.length ? record.outlines : [] } };
  }

  get #reading() {
    return this.#history[this.#step];
  }

  get unsaved() {
    return this.#reading !== this.#saved;
  }

  // Who signed what is on show, and when. Null if no one did, or an image has come since.
  get signature() {
    const covered = this.images.every(({ id }) => this.#saved?.image_ids.includes(id));
    return !this.unsaved && covered ? this.#saved : null;
  }

  canStep(by) {
    return this.#step + by >= 0 && this.#step + by < this.#history.length;
  }

  image(id) {
    return this.images.find((one) => one.id === id);
  }

  // Every finding's views of an image, each with its finding.
  viewsOf(id) {
    return this.reply.findings.flatMap((finding) => finding.views.filter((view) => view.image_id === id).map((view) => ({ finding, view })));
  }

  // What is on show, as a reading.
  draft() {
    const { normal_image_ids = [], category = "", comment = "" } = this.#reading ?? {};
    const image_ids = this.images.map(({ id }) => id);
    return structuredClone({ findings: this.reply.findings, image_ids, normal_image_ids, category, comment });
  }

  // `change` gets a draft to change. One that the server refuses is not kept.
  async edit(change, options) {
    const reading = this.draft();
    change(reading);
    reading.findings = reading.findings.filter(({ views }) => views.length);
    const shown = new Set(reading.findings.flatMap(({ views }) => views.map((view) => view.image_id)));
    reading.normal_image_ids = reading.normal_image_ids.filter((id) => !shown.has(id));
    if (reading.findings.length) reading.category = ""; // It follows from theirs.
    this.reply = await this.#ask("exam", { ...options, reading });
    this.#history.splice(++this.#step, Infinity, reading);
  }

  // Shows the signed reading, if there is one. Says why if it no longer fits the images.
  async begin(options) {
    try {
      await this.step(0, options);
    } catch (error) {
      if (!this.#saved || error.status !== 400) throw error;
      this.#history = [(this.#saved = null)];
      this.warning = `The signed reading does not fit these images, and is not shown. ${error.message}`;
      await this.step(0, options);
    }
  }

  // Undoes for -1, redoes for 1, and only asks again for 0.
  async step(by, options) {
    if (!this.canStep(by)) return;
    this.reply = await this.#ask("exam", { ...options, reading: this.#history[this.#step + by] });
    this.#step += by;
  }

  // The reply with its documents. They are preliminary unless they were signed here.
  async documents(options) {
    if (this.signed && this.signature) return this.signed;
    return this.#ask("exam", { ...options, reading: this.#reading, extras: ALL_DOCUMENTS }, true);
  }

  async sign(reader, options) {
    const reading = { ...this.draft(), reader };
    const path = this.fromPacs ? "pacs/sign" : "exam";
    this.reply = this.signed = await this.#ask(path, { ...options, reading, sign: true, extras: ALL_DOCUMENTS }, true);
    this.#saved = this.#history[this.#step] = { ...reading, reader: this.reply.reading.reader, signed_at: this.reply.reading.signed_at };
    const files = this.reply.dicom_objects.filter(({ kind }) => /REPORT|PDF/.test(kind)).map(({ data }) => ({ data }));
    // The next signature is to replace this one.
    if (files.length) this.reports = (await post("exam", { files, earlier_reports: this.reports })).exams[0].earlier_reports;
  }

  async #ask(path, options, withPictures = false) {
    const framesOf = (id) => (withPictures ? this.viewsOf(id).map(({ view }) => view.lesion.frame) : []);
    const { patient, study, findings } = this.prior?.reply ?? {};
    const priors = this.prior ? [{ patient, study, findings: findings.map((finding) => ({ ...finding, views: [] })) }] : [];
    const { exams } = await post(path, {
      options: { ...options, priors },
      images: this.images.map((image) => Exam.forSending(image, framesOf(image.id))),
      earlier_reports: this.reports.map(({ reading, ...report }) => report),
    });
    return exams[0];
  }
}

const ALL_DOCUMENTS = { pdf: true, fhir: true, dicom_pdf: true, structured_report: true, secondary_capture: true, segmentation: true };
