// One image on show, with its cine controls and the reader's tools.

import { $ } from "./dom.js";
import { upload } from "./gateway.js";
import { Mask } from "./mask.js";
import { ask, brush, drawOutline, frameCount, outlineAt, outlinesIn, removeView, sizeOf } from "./outlining.js";
import { Viewer } from "./viewer.js";
import { join, placeText, sentence, toneOf, whoText } from "./words.js";

const FRAMES_A_SECOND = 20;
const png = (base64) => base64 && `data:image/png;base64,${base64}`;
const tool = () => document.querySelector("[name=tool]:checked").value;

export class Pane {
  exam = null;
  image = null;
  frame = 1;
  #desk;
  #viewer;
  #gesture = null; // While the pointer is down: the tool, its points, and a brush's stroke.
  #calipers = [];
  #heat = {}; // The picture of a layer, and what it is of.
  #player = 0;

  // `desk` is what app.js offers.
  constructor(desk) {
    this.#desk = desk;
    this.node = $("pane").content.firstElementChild.cloneNode(true);
    this.#viewer = new Viewer(this.#part("canvas"), { press: (place) => this.#press(place), drag: (place) => this.#drag(place), release: () => this.#release() });
    this.node.onpointerdown = this.node.onfocusin = () => desk.activate(this);
    this.#part(".fit").onclick = () => {
      this.#calipers = [];
      this.#viewer.reset();
      this.render();
    };
    this.#part(".frame").oninput = ({ target }) => this.#goTo(target.valueAsNumber);
    this.#part(".play").onclick = () => (this.#player ? this.#pause() : this.#play());
    this.#part(".normal input").onchange = ({ target }) => this.#markNormal(target.checked);
    this.#part(".scale").onclick = () => desk.setScale(this.exam, this.image, this.#calipers.at(-1));
  }

  show(exam, image, frame = image?.record?.result?.frame ?? 1) {
    const other = image !== this.image;
    Object.assign(this, { exam, image, frame });
    if (other) this.#calipers = [];
    if (other) this.#viewer.reset();
    this.#pause();
  }

  render() {
    const { exam, image, frame } = this;
    const frames = image ? frameCount(image) : 1;
    const ours = exam === this.#desk.exam;
    this.#part(".caption").textContent = image ? join(" · ", !ours && "PRIOR", whoText(exam.reply), this.#placesText(), `Image ${exam.images.indexOf(image) + 1}`) : "";
    this.#part(".trouble").textContent = image?.not_assessed_reason ? `Not assessed. ${sentence(image.not_assessed_reason)}` : "";
    this.#part(".controls").hidden = !image;
    this.#part(".cine").hidden = frames === 1;
    Object.assign(this.#part(".frame"), { max: frames, value: frame });
    this.#part("output").textContent = `Frame ${frame} of ${frames}`;
    this.#part(".play").textContent = this.#player ? "Pause" : "Play";
    this.#part(".normal").hidden = !ours;
    this.#part(".normal input").checked = Boolean(exam?.reply.reading?.normal_image_ids.includes(image?.id));
    this.#part(".scale").hidden = !ours || !(image?.spacing || image?.record?.result?.no_spacing_reason);
    this.#viewer.show(image && sizeOf(image) ? this.#scene() : null);
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  // A finding's place may be the reader's, where the image has none.
  #placesText() {
    const known = this.image.places?.some(({ laterality }) => laterality !== "LATERALITY_UNSPECIFIED");
    const places = known ? this.image.places : this.exam.viewsOf(this.image.id).map(({ finding }) => finding);
    return [...new Set(places.map(placeText))].join(" | ") || placeText();
  }

  #spacingAt({ x, y }) {
    const { scan_areas: areas } = this.image.record.result;
    const inside = (box) => x >= box.x && y >= box.y && x < box.x + box.width && y < box.y + box.height;
    const spacing = this.image.record.spacings[areas.findIndex(inside)];
    return spacing?.x_mm ? spacing : null;
  }

  #measure([start, end]) {
    const [one, other] = [this.#spacingAt(start), this.#spacingAt(end)];
    const [across, down] = [end.x - start.x, end.y - start.y];
    if (one && one === other) return `${Math.hypot(across * one.x_mm, down * one.y_mm).toFixed(1)} mm`;
    return `${Math.hypot(across, down).toFixed(0)} px`;
  }

  #scene() {
    const { exam, image, frame } = this;
    const size = sizeOf(image);
    const { pictures, result, spacings } = image.record;
    const preview = image.previews?.[frame - 1] && `data:image/jpeg;base64,${image.previews[frame - 1]}`;
    const scan = (this.#player && preview) || png(pictures[frame]) || preview;
    if (!scan) this.#fetchPreviews();
    const outlines = outlinesIn(exam, image, frame).map(({ finding, view, mask, tracked }) => ({ tone: toneOf(finding), label: finding.number, mask, lesion: !tracked && view.lesion }));
    const drawn = ["draw", "caliper"].includes(this.#gesture?.tool) ? [this.#gesture] : [];
    const lines = [...this.#calipers.filter((line) => line.frame === frame), ...drawn];
    return scan && {
      size,
      scan,
      aspect: spacings[0]?.x_mm ? spacings[0].y_mm / spacings[0].x_mm : 1,
      focus: around([...result.scan_areas, ...result.left_out.map(({ box }) => box).filter(Boolean)], size),
      playing: Boolean(this.#player),
      heat: this.#layerPicture(outlines),
      outlines: $("layer").value === "scan" ? [] : outlines,
      lines: lines.map(({ tool: kind, points }) => ({ points, label: kind === "caliper" && this.#measure(points) })),
      stroke: this.#gesture?.stroke,
    };
  }

  #layerPicture(outlines) {
    const { image, frame } = this;
    const layer = $("layer").value;
    if (this.#player || !["agreement", "saliency"].includes(layer)) return null;
    const mask = layer === "saliency" ? new Mask(sizeOf(image), outlines).encode() : undefined;
    const key = JSON.stringify([frame, layer, mask]);
    if (this.#heat.key === key && this.#heat.image === image) return this.#heat.url;
    const heat = (this.#heat = { key, image });
    this.#desk.work(async () => {
      const { pictures } = await ask("classify", image, frame, { mask, extras: { vote_map: !mask, saliency: Boolean(mask) } });
      heat.url = png(pictures?.saliency_png || pictures?.vote_map_png);
    });
    return null;
  }

  #fetchPreviews() {
    const { image } = this;
    if (image.previews) return;
    image.previews = [];
    this.#desk.work(async () => {
      const clip = await upload("clip", await image.source.read(), { "extras.scan": true, "extras.colour": true, outline_only: true, method: "METHOD_VOTE", "vote.folds": 0 });
      image.previews = clip.frames.map((one) => one.preview_jpeg);
    });
  }

  #goTo(frame) {
    this.frame = frame;
    this.render();
  }

  #play() {
    this.#fetchPreviews();
    this.#player = setInterval(() => this.image.previews.length && this.#goTo((this.frame % frameCount(this.image)) + 1), 1000 / FRAMES_A_SECOND);
    this.render();
  }

  #pause() {
    clearInterval(this.#player);
    this.#player = 0;
    this.render();
  }

  #markNormal(normal) {
    const { exam, image } = this;
    this.#desk.edit(exam, () => (reading) => {
      reading.normal_image_ids = reading.normal_image_ids.filter((id) => id !== image.id);
      if (!normal) return;
      reading.normal_image_ids.push(image.id);
      for (const { view } of exam.viewsOf(image.id)) removeView(reading, view);
    });
  }

  #press(place) {
    const kind = tool();
    if (kind === "pan" || kind === "window") return kind;
    if (kind !== "caliper" && this.exam !== this.#desk.exam) return "pan"; // A prior is only to look at.
    this.#pause();
    this.#gesture = { tool: kind, points: [place], stroke: ["add", "erase"].includes(kind) && new Mask(sizeOf(this.image)) };
    this.#drag(place);
  }

  #drag(place) {
    const { tool: kind, points, stroke } = this.#gesture;
    if (stroke) stroke.stroke(points.at(-1), place, $("brush").valueAsNumber, 1);
    points[kind === "caliper" ? 1 : points.length] = place;
    this.render();
  }

  #release() {
    const { exam, image, frame } = this;
    const { tool: kind, points, stroke } = this.#gesture;
    this.#gesture = null;
    if (kind === "caliper") this.#calipers.push({ tool: kind, points, frame });
    if (kind === "click") this.#desk.edit(exam, () => outlineAt(exam, image, frame, points[0]));
    if (kind === "draw") this.#desk.edit(exam, () => drawOutline(exam, image, frame, points));
    if (stroke) this.#desk.edit(exam, () => brush(exam, image, frame, stroke, kind === "add"));
    this.render();
  }
}

// The box round all of them, so that a small scan on a large screen still fills the viewer.
function around(boxes, { width, height }) {
  if (!boxes.length) return { x: 0, y: 0, width, height };
  const [x, y] = ["x", "y"].map((edge) => Math.min(...boxes.map((box) => box[edge])));
  return { x, y, width: Math.max(...boxes.map((box) => box.x + box.width)) - x, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}
