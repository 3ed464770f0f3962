// A canvas: a scan with its zoom and window, what lies over it, and the pointer or keyboard cursor.

import { Mask } from "./mask.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STROKE_COLOUR = 0x6050e6f0;
const MAX_ZOOM = 16;

export class Viewer {
  #canvas;
  #scene = null;
  #cursor = null; // In source pixels, while the keyboard moves it.
  #images = new Map();
  #view = null; // From source pixels' centres to CSS pixels. Null while it fits the scene's focus.
  #window = { brightness: 1, contrast: 1 };

  // `tool` gets press, drag and release, the first two with a place in source pixels. Where press
  // returns "pan" or "window", the drag does that instead.
  constructor(canvas, tool) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    let mode = "";
    canvas.onpointerdown = (event) => {
      if (!this.#scene) return;
      this.#cursor = null;
      canvas.setPointerCapture(event.pointerId);
      mode = ["", "pan", "window"][event.button] || (tool.press(this.#placeOf(event)) ?? "tool");
    };
    canvas.onpointermove = (event) => {
      if (mode === "tool") tool.drag(this.#placeOf(event));
      if (mode === "pan") this.#move(new DOMMatrix().translate(event.movementX, event.movementY));
      if (mode === "window") this.#changeWindow(event);
    };
    canvas.onlostpointercapture = () => {
      if (mode === "tool") tool.release();
      mode = "";
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY / 600), event.offsetX, event.offsetY);
    };
    canvas.onkeydown = (event) => this.#scene && this.#useKey(event, tool);
  }

  // A scene has the image's `size`, pixel `aspect` and `focus` box, the `scan` as a URL, `outlines`
  // and `lines`, and perhaps `heat` as a URL or a `stroke` as a Mask.
  show(scene) {
    this.#scene = scene;
    for (const url of this.#images.keys()) if (url !== scene?.scan && url !== scene?.heat) this.#images.delete(url);
    this.#draw();
  }

  reset() {
    this.#view = null;
    this.#window = { brightness: 1, contrast: 1 };
    this.#draw();
  }

  #move(change) {
    this.#view = change.multiply(this.#transform());
    this.#draw();
  }

  #zoom(factor, x, y) {
    const zoom = this.#scene && (this.#transform().a * factor) / this.#fit().a;
    if (zoom > 0.2 && zoom < MAX_ZOOM) this.#move(new DOMMatrix().scale(factor, factor, 1, x, y));
  }

  #changeWindow({ movementX, movementY }) {
    const changed = (value, by) => Math.min(4, Math.max(0.25, value * Math.exp(by / 300)));
    this.#window = { contrast: changed(this.#window.contrast, movementX), brightness: changed(this.#window.brightness, -movementY) };
    this.#draw();
  }

  #useKey(event, tool) {
    const zoom = { "+": 1.25, "-": 0.8 }[event.key];
    if (zoom) return this.#zoom(zoom, this.#canvas.clientWidth / 2, this.#canvas.clientHeight / 2);
    if (event.key !== "Enter" && !ARROWS[event.key]) return;
    event.preventDefault();
    const { width, height } = this.#scene.size;
    const { x, y } = this.#cursor ?? { x: width >> 1, y: height >> 1 };
    const [right, down] = (ARROWS[event.key] ?? [0, 0]).map((sign) => sign * (event.shiftKey ? 1 : 8));
    this.#cursor = { x: Math.min(width - 1, Math.max(0, x + right)), y: Math.min(height - 1, Math.max(0, y + down)) };
    if (event.key === "Enter" && !tool.press(this.#cursor)) tool.release();
    this.#draw();
  }

  #fit() {
    const { focus, aspect } = this.#scene;
    const { clientWidth, clientHeight } = this.#canvas;
    const scale = Math.min(clientWidth / focus.width, clientHeight / (focus.height * aspect));
    const middle = [focus.x + (focus.width - 1) / 2, focus.y + (focus.height - 1) / 2];
    return new DOMMatrix().translate(clientWidth / 2, clientHeight / 2).scale(scale, scale * aspect).translate(-middle[0], -middle[1]);
  }

  #transform() {
    return this.#view ?? this.#fit();
  }

  #placeOf(event) {
    const { x, y } = this.#transform().inverse().transformPoint({ x: event.offsetX, y: event.offsetY });
    return { x, y };
  }

  #image(url) {
    if (!this.#images.has(url)) this.#images.set(url, Object.assign(new Image(), { onload: () => this.#draw(), src: url }));
    return this.#images.get(url);
  }

  #draw() {
    const { clientWidth, clientHeight } = this.#canvas;
    // A cine's last frame stays until the next is decoded, but never another image's.
    if (this.#scene?.playing && !this.#image(this.#scene.scan).complete) return;
    Object.assign(this.#canvas, { width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio });
    if (!this.#scene || !clientWidth || !this.#image(this.#scene.scan).complete) return;
    const { size, scan, heat, outlines, lines, stroke } = this.#scene;
    const pen = this.#canvas.getContext("2d");
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(this.#transform()));
    const cover = (image) => pen.drawImage(image, -0.5, -0.5, size.width, size.height);
    pen.filter = `brightness(${this.#window.brightness * (heat ? 0.6 : 1)}) contrast(${this.#window.contrast})`;
    cover(this.#image(scan));
    pen.filter = "none";
    if (heat && this.#image(heat).complete) {
      pen.globalCompositeOperation = "screen";
      cover(tinted(this.#image(heat)));
      pen.globalCompositeOperation = "source-over";
    }
    if (stroke) cover(stroke.toCanvas(STROKE_COLOUR, 0));
    const pixel = 1 / this.#transform().a;
    for (const outline of outlines) drawOutline(pen, outline, pixel, cover);
    pen.strokeStyle = pen.fillStyle = "#fff";
    for (const { points, label } of lines) {
      trace(pen, points, 1.5 * pixel);
      if (label) write(pen, label, points.at(-1), pixel);
    }
    if (this.#cursor) {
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

function trace(pen, points, lineWidth) {
  Object.assign(pen, { lineWidth, lineJoin: "round" });
  pen.beginPath();
  for (const { x, y } of points) pen.lineTo(x, y);
  pen.stroke();
}

function write(pen, text, { x, y }, pixel) {
  pen.save();
  Object.assign(pen, { font: `bold ${15 * pixel}px system-ui`, strokeStyle: "#000", lineWidth: 4 * pixel });
  pen.strokeText(text, x, Math.max(y - 4 * pixel, 16 * pixel));
  pen.fillText(text, x, Math.max(y - 4 * pixel, 16 * pixel));
  pen.restore();
}

// It has a `tone` and a `label`, and a `lesion` or else only a `mask`.
function drawOutline(pen, { tone, label, lesion, mask }, pixel, cover) {
  const colour = getComputedStyle(document.body).getPropertyValue(`--${tone}`);
  if (!lesion) {
    const [red, green, blue] = colour.match(/\w\w/g).map((digits) => parseInt(digits, 16));
    return cover(new Mask(mask, [{ mask }]).toCanvas(0x40000000 + (blue << 16) + (green << 8) + red, 0));
  }
  pen.strokeStyle = pen.fillStyle = colour;
  trace(pen, [...lesion.contour, lesion.contour[0]], 2 * pixel);
  pen.setLineDash([3 * pixel, 5 * pixel]);
  for (const axis of [lesion.longest_axis, lesion.perpendicular_axis]) trace(pen, [axis.start, axis.end], pixel);
  pen.setLineDash([]);
  write(pen, label, lesion.box, pixel);
}
