// One opened file, and what the gateway has said of it.

import { analyse, analyseClip, MAX_IMAGE_BYTES } from "./gateway.js";
import { Mask } from "./mask.js";

export class Study {
  clip = null; // A cine loop's summary and frames.
  frame = 0; // The one on show; 0 for a still image.
  error = "";
  pending = 0;
  size = null;
  scan = ""; // A still image, as a base64 PNG.
  #edits = new Map(); // The reader's own outlines, by frame.
  #replies = new Map(); // By frame, with what each one answers.
  #clipPoint = "";

  constructor(file) {
    this.file = file;
  }

  get edit() {
    return this.#edits.get(this.frame);
  }

  // The reply on the frame on show, only if it is for the present outlines and operating point.
  reply(point) {
    const kept = this.#replies.get(this.frame);
    return kept?.point === point && kept.edit === this.edit ? kept.reply : null;
  }

  summary(point) {
    return this.#clipPoint === point ? this.clip : null;
  }

  lesions(point) {
    const ofClip = this.edit ? null : this.clip?.frames[this.frame - 1];
    return (this.reply(point) ?? ofClip)?.lesions ?? [];
  }

  // A copy of the present outlines, to change and give to setEdit.
  draft(point) {
    return new Mask(this.size, this.edit ? [{ mask: this.edit }] : this.lesions(point));
  }

  // Null goes back to the automatic outlines.
  setEdit(mask) {
    mask ? this.#edits.set(this.frame, mask.encode()) : this.#edits.delete(this.frame);
  }

  // Asks for whatever the frame on show lacks.
  async refresh(point, layer) {
    if (this.clip && !this.summary(point)) await this.#loadClip(point);
    const needsPicture = layer === "saliency" || layer === "agreement";
    if (this.clip && !this.edit && !needsPicture) return;
    if (this.reply(point) && (layer !== "saliency" || this.#replies.get(this.frame).saliency)) return;
    if (!this.clip && this.file.size > MAX_IMAGE_BYTES) return this.#loadClip(point);
    const { frame, edit } = this;
    const saliency = layer === "saliency";
    try {
      const reply = await this.classify(point, { scan: !this.size, vote_map: true, saliency });
      if (edit === this.#edits.get(frame)) this.#replies.set(frame, { reply, point, edit, saliency });
      this.size = reply.mask;
      this.scan ||= reply.pictures?.scan_png;
    } catch (error) {
      if (this.clip || !error.message.includes("is a clip of")) throw error;
      await this.#loadClip(point);
    }
  }

  classify(point, extras) {
    return analyse("classify", this.file, this.frame, { operating_point: point, mask: this.edit, extras });
  }

  classifyClip(point, extras) {
    const options = Object.keys(extras).map((name) => [`extras.${name}`, true]);
    return analyseClip(this.file, [["operating_point", point], ...options]);
  }

  // Outlines the lesion at `place`, in place of any that it overlaps.
  async outlineAt(place, point) {
    const { frame, edit } = this;
    const mask = this.draft(point);
    const present = this.lesions(point);
    const found = await analyse("segment", this.file, frame, { point: place });
    if (frame !== this.frame || edit !== this.edit) return "";
    if (!found.lesions.length) return `No outline: ${found.reason}.`;
    const fresh = new Mask(this.size, found.lesions);
    for (const lesion of present) if (fresh.touches(lesion.mask)) mask.fill(lesion.mask, 0);
    mask.fill(found.mask, 1);
    this.setEdit(mask);
    return "";
  }

  async #loadClip(point) {
    this.clip = await this.classifyClip(point, { scan: true });
    this.#clipPoint = point;
    this.size = this.clip.mask;
    this.frame ||= this.clip.frame;
  }
}
