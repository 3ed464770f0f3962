// The reader's outlines. Each function gives a change for Exam.edit, or throws why there is none.

import { analyse } from "./gateway.js";
import { Mask } from "./mask.js";

export const sizeOf = (image) => image.record?.result?.mask;
export const frameCount = (image) => image.record?.result?.frame_count ?? 1;

export async function ask(method, image, frame, request) {
  const spacing = image.spacing && { x_mm: image.spacing, y_mm: image.spacing };
  return analyse(method, await image.source.read(), { frame, spacing }, request);
}

// Fetches the pictures that documents need, as far as the records lack them.
export async function fetchKeyPictures(exam) {
  for (const { image_id: id, lesion } of exam.reply.findings.flatMap(({ views }) => views)) {
    const image = exam.image(id);
    if (image.record.pictures[lesion.frame]) continue;
    const reply = await ask("segment", image, lesion.frame, { mask: lesion.mask, extras: { scan: true, colour: true } });
    image.record.pictures[lesion.frame] = reply.pictures.scan_png;
  }
}

// The findings' outlines in one frame, each with its `finding`, `view` and `mask`.
export function outlinesIn(exam, image, frame) {
  const views = exam.viewsOf(image.id);
  const own = views.filter(({ view }) => view.lesion.frame === frame).map((one) => ({ ...one, mask: one.view.lesion.mask }));
  const tracked = image.record.outlines.filter((outline) => outline.frame === frame).flatMap(({ track, mask }) => {
    const ofTrack = ({ view }) => view.lesion.track?.id === track;
    return own.some(ofTrack) ? [] : views.filter(ofTrack).slice(0, 1).map((one) => ({ ...one, mask, tracked: true }));
  });
  return [...own, ...tracked];
}

const sameView = (one, other) => one.image_id === other.image_id && JSON.stringify(one.lesion.mask) === JSON.stringify(other.lesion.mask) && one.lesion.frame === other.lesion.frame;

export function removeView(reading, view) {
  for (const finding of reading.findings) finding.views = finding.views.filter((one) => !sameView(one, view));
}

// Of several parts, only the largest is a lesion: the rest are crumbs that a brush has left.
async function score(image, frame, mask) {
  const [lesion] = (await ask("classify", image, frame, { mask: mask.encode() })).lesions;
  return lesion;
}

// Puts `lesion` in place of the `outlines`, or in a finding of its own if there are none. One in
// another frame of a cine is a further view, so that the earlier frame keeps its outline.
function placing(image, outlines, lesion) {
  return (reading) => {
    const [first] = outlines;
    const { laterality, clock, half_past, nipple_distance_mm, region, plane } = image.places[lesion?.scan_area] ?? {};
    const finding = first ? reading.findings[first.finding.number - 1] : { laterality, clock, half_past, nipple_distance_mm, region, views: [] };
    for (const { view, tracked } of outlines) if (!tracked) removeView(reading, view);
    if (!first) reading.findings.push(finding);
    if (lesion) finding.views.push({ image_id: image.id, plane: first?.view.plane ?? plane, lesion: { ...lesion, track: first?.view.lesion.track } });
  };
}

const touchedBy = (mask, exam, image, frame) => outlinesIn(exam, image, frame).filter((outline) => mask.touches(outline.mask));

export async function outlineAt(exam, image, frame, point) {
  const { lesions, reason } = await ask("classify", image, frame, { point });
  if (!lesions.length) throw new Error(`No outline: ${reason}.`);
  return placing(image, touchedBy(new Mask(sizeOf(image), lesions), exam, image, frame), lesions[0]);
}

const MIN_DRAWN_PIXELS = 100;

export async function drawOutline(exam, image, frame, points) {
  const mask = Mask.within(sizeOf(image), points);
  if (mask.area() < MIN_DRAWN_PIXELS) throw new Error("Drag all the way round the lesion to draw it.");
  return placing(image, touchedBy(mask, exam, image, frame), await score(image, frame, mask));
}

// `stroke` is a Mask of where the brush went. It changes only an outline that it touches.
export async function brush(exam, image, frame, stroke, adding) {
  const touched = touchedBy(stroke, exam, image, frame).slice(0, adding ? undefined : 1);
  if (!touched.length) throw new Error("The brush changes an outline that it touches. For a new lesion, use Draw or Outline by click.");
  const mask = new Mask(sizeOf(image), touched);
  mask.fill(stroke.encode(), adding ? 1 : 0);
  return placing(image, touched, await score(image, frame, mask));
}

// After an image has got a scale, its outlines need their millimetres.
export async function remeasure(exam, images) {
  const changes = [];
  for (const image of images) {
    for (const outline of exam.viewsOf(image.id)) {
      const { lesion } = outline.view;
      changes.push(placing(image, [outline], await score(image, lesion.frame, new Mask(sizeOf(image), [lesion]))));
    }
  }
  return (reading) => changes.forEach((change) => change(reading));
}
