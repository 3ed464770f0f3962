// An outline being edited: a byte for each pixel of the source image.

export class Mask {
  constructor({ width, height }, lesions = []) {
    this.width = width;
    this.height = height;
    this.pixels = new Uint8Array(width * height);
    for (const lesion of lesions) this.fill(lesion.mask, 1);
  }

  // The inside of a polygon.
  static within(size, points) {
    const mask = new Mask(size);
    const pen = new OffscreenCanvas(size.width, size.height).getContext("2d");
    for (const { x, y } of points) pen.lineTo(x + 0.5, y + 0.5);
    pen.fill();
    const { data } = pen.getImageData(0, 0, size.width, size.height);
    mask.pixels = mask.pixels.map((_, index) => data[4 * index + 3] >> 7);
    return mask;
  }

  area() {
    return this.pixels.reduce((sum, pixel) => sum + pixel, 0);
  }

  // Sets what the API's run-length mask marks to `value`.
  fill(coded, value) {
    for (const [start, end] of marked(coded)) this.pixels.fill(value, start, end);
  }

  touches(coded) {
    return marked(coded).some(([start, end]) => this.pixels.subarray(start, end).includes(1));
  }

  stroke(from, to, radius, value) {
    const steps = Math.ceil(Math.hypot(to.x - from.x, to.y - from.y)) || 1;
    for (let step = 0; step <= steps; step++) {
      const x = from.x + ((to.x - from.x) * step) / steps;
      const y = Math.round(from.y + ((to.y - from.y) * step) / steps);
      for (let row = Math.max(0, y - radius); row <= Math.min(this.height - 1, y + radius); row++) {
        const reach = Math.sqrt(radius ** 2 - (row - y) ** 2);
        const at = (column) => row * this.width + Math.max(0, Math.min(this.width, Math.round(column)));
        this.pixels.fill(value, at(x - reach), at(x + reach + 1));
      }
    }
  }

  encode() {
    const runs = [];
    for (let start = 0; start < this.pixels.length; ) {
      const found = this.pixels.indexOf(1 - (runs.length % 2), start);
      const end = found < 0 ? this.pixels.length : found;
      runs.push(end - start);
      start = end;
    }
    return { width: this.width, height: this.height, runs };
  }

  // The colours are RGBA as little-endian words.
  toCanvas(inside, outside) {
    const canvas = new OffscreenCanvas(this.width, this.height);
    const words = Uint32Array.from(this.pixels, (pixel) => (pixel ? inside : outside));
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(words.buffer), this.width), 0, 0);
    return canvas;
  }
}

function marked({ runs }) {
  let end = 0;
  return runs.map((run) => [end, (end += run)]).filter((_, index) => index % 2 === 1);
}
