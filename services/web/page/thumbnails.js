// An examination's images, grouped by finding.

import { button, element } from "./dom.js";
import { frameCount } from "./outlining.js";
import { dateText, join, placeText, toneOf } from "./words.js";

const pictures = new WeakMap();

function picture(image) {
  const png = Object.values(image.record?.pictures ?? {})[0];
  if (png && !pictures.has(image)) {
    const bytes = Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0));
    pictures.set(image, URL.createObjectURL(new Blob([bytes], { type: "image/png" })));
  }
  return png && Object.assign(new Image(), { src: pictures.get(image), alt: "" });
}

export function thumbnails(desk, exam, title = "") {
  const thumbnail = (image, frame) => {
    const words = join(" ", `${exam.images.indexOf(image) + 1}`, frameCount(image) > 1 && "cine", image.name);
    const one = button(() => desk.show(exam, image, frame), picture(image), element("small", "", words));
    return Object.assign(one, { className: "thumbnail", title: image.name, ariaCurrent: desk.isOnShow(image) });
  };
  const group = (heading, tone, items) => items.length && element("section", `group ${tone}`, element("h2", "", heading), ...items);
  const normal = exam.reply.reading?.normal_image_ids ?? [];
  const rest = exam.images.filter(({ id }) => !exam.viewsOf(id).length);
  const isGap = (image) => image.not_assessed_reason && !normal.includes(image.id);
  return [
    title && element("h2", "prior", `${title} ${dateText(exam.reply.study?.date)}`),
    ...exam.reply.findings.map((finding) =>
      group(`${finding.number}: ${placeText(finding)}`, toneOf(finding), finding.views.map((view) => thumbnail(exam.image(view.image_id), view.lesion.frame))),
    ),
    group("Not assessed", "unknown", rest.filter(isGap).map((image) => thumbnail(image))),
    group("No finding", "plain", rest.filter((image) => !isGap(image)).map((image) => thumbnail(image))),
  ];
}
