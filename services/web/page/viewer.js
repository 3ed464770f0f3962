// The canvas: a scan, what lies over it, and the pointer or keyboard cursor.

import { toneOf } from "./findings.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DRAFT_COLOUR = 0x6050e6f0;

export class Viewer {
  #canvas;
  #scene = null;
  #cursor = null; // In source pixels, while the keyboard moves it.
  #images = new Map();

  // `tool` gets press, drag and release, the first two with a place in source pixels.
  constructor(canvas, tool) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    canvas.onpointerdown = (event) => {
      const place = this.#placeOf(event);
      if (event.button !== 0 || !this.#holds(place)) return;
      this.#cursor = null;
      canvas.setPointerCapture(event.pointerId);
      tool.press(place);
    };
    canvas.onpointermove = (event) => tool.drag(this.#placeOf(event));
    canvas.onlostpointercapture = () => tool.release();
    canvas.onkeydown = (event) => this.#useKey(event, tool);
  }

  // A scene has the image's `size`, the `scan` as a URL, `lesions`, and perhaps `heat` or a `draft`.
  show(scene) {
    this.#scene = scene;
    this.#canvas.hidden = !scene;
    for (const url of this.#images.keys()) if (url !== scene?.scan && url !== scene?.heat) this.#images.delete(url);
    this.#draw();
  }

  #useKey(event, tool) {
    if (event.key !== "Enter" && !ARROWS[event.key]) return;
    event.preventDefault();
    const { width, height } = this.#scene.size;
    if (!this.#cursor || !this.#holds(this.#cursor)) this.#cursor = { x: width >> 1, y: height >> 1 };
    if (event.key === "Enter") {
      tool.press(this.#cursor);
      return tool.release();
    }
    const [x, y] = ARROWS[event.key].map((sign) => sign * (event.shiftKey ? 1 : 8));
    const moved = { x: this.#cursor.x + x, y: this.#cursor.y + y };
    if (this.#holds(moved)) this.#cursor = moved;
    this.#draw();
  }

  #holds({ x, y }) {
    return x >= 0 && y >= 0 && x <= this.#scene.size.width - 1 && y <= this.#scene.size.height - 1;
  }

  // From source pixels' centres to the canvas's CSS pixels.
  #fit() {
    const { width, height } = this.#scene.size;
    const { clientWidth, clientHeight } = this.#canvas;
    const scale = Math.min(clientWidth / width, clientHeight / height);
    return new DOMMatrix().translate(clientWidth / 2, clientHeight / 2).scale(scale).translate((1 - width) / 2, (1 - height) / 2);
  }

  #placeOf(event) {
    const { x, y } = this.#fit().inverse().transformPoint({ x: event.offsetX, y: event.offsetY });
    return { x, y };
  }

  #image(url) {
    if (!this.#images.has(url)) this.#images.set(url, Object.assign(new Image(), { onload: () => this.#draw(), src: url }));
    return this.#images.get(url);
  }

  #draw() {
    if (!this.#scene || !this.#canvas.clientWidth) return;
    const { size, scan, heat, lesions, draft } = this.#scene;
    this.#canvas.width = this.#canvas.clientWidth * devicePixelRatio;
    this.#canvas.height = this.#canvas.clientHeight * devicePixelRatio;
    const pen = this.#canvas.getContext("2d");
    const fit = this.#fit();
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(fit));
    const cover = (image) => pen.drawImage(image, -0.5, -0.5, size.width, size.height);
    if (!this.#image(scan).complete) return;
    pen.globalAlpha = heat ? 0.6 : 1;
    cover(this.#image(scan));
    pen.globalAlpha = 1;
    if (heat && this.#image(heat).complete) {
      pen.globalCompositeOperation = "screen";
      cover(tinted(this.#image(heat)));
      pen.globalCompositeOperation = "source-over";
    }
    const pixel = 1 / fit.a;
    if (draft) cover(draft.toCanvas(DRAFT_COLOUR, 0));
    else lesions.forEach((lesion, index) => drawLesion(pen, lesion, lesion.track?.id ?? index + 1, pixel));
    if (this.#cursor) {
      pen.fillStyle = "#fff";
      pen.fillRect(this.#cursor.x - 10 * pixel, this.#cursor.y - pixel, 20 * pixel, 2 * pixel);
      pen.fillRect(this.#cursor.x - pixel, this.#cursor.y - 10 * pixel, 2 * pixel, 20 * pixel);
    }
  }
}

function tinted(grey) {
  const canvas = new OffscreenCanvas(grey.width, grey.height);
  const pen = canvas.getContext("2d");
  pen.drawImage(grey, 0, 0);
  pen.globalCompositeOperation = "multiply";
  pen.fillStyle = "#ff40d0";
  pen.fillRect(0, 0, grey.width, grey.height);
  return canvas;
}

function drawLesion(pen, lesion, number, pixel) {
  const trace = (points) => {
    pen.beginPath();
    for (const { x, y } of points) pen.lineTo(x, y);
    pen.stroke();
  };
  pen.strokeStyle = pen.fillStyle = getComputedStyle(document.body).getPropertyValue(`--${toneOf(lesion)}`);
  pen.lineJoin = "round";
  pen.lineWidth = 2 * pixel;
  trace([...lesion.contour, lesion.contour[0]]);
  pen.lineWidth = pixel;
  pen.setLineDash([3 * pixel, 5 * pixel]);
  for (const axis of [lesion.longest_axis, lesion.perpendicular_axis]) trace([axis.start, axis.end]);
  pen.setLineDash([]);
  pen.font = `bold ${16 * pixel}px system-ui`;
  const label = [number, lesion.box.x, Math.max(lesion.box.y, 16 * pixel)];
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 4 * pixel });
  pen.strokeText(...label);
  pen.fillText(...label);
}
