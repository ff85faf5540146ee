// Zooming and panning over a large photo, by mouse, touch or keyboard.

import { request } from "./api.js";
import { drawBoxes } from "./boxes.js";

const MOST_ZOOM = 8;
const STEP = 1.5;
const SMALLEST_LEVEL = 1024;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": STEP, "=": STEP, in: STEP, "-": 1 / STEP, out: 1 / STEP, 0: 0, fit: 0 };

/** The picture at full size, half size and so on: a frame never shrinks 20 megapixels. */
async function levelsOf(address) {
  const levels = [await createImageBitmap(await (await request("GET", address)).blob())];
  for (let last = levels[0]; Math.min(last.width, last.height) > SMALLEST_LEVEL; last = levels.at(-1)) {
    const half = { resizeWidth: last.width >> 1, resizeHeight: last.height >> 1, resizeQuality: "medium" };
    levels.push(await createImageBitmap(last, half));
  }
  return levels;
}

export class Viewer {
  #canvas;
  #zoomLabel;
  #address = null;
  #levels = [];
  #size = { width: 1, height: 1 };
  #view = { scale: 0, x: 0, y: 0 };
  #isFitted = true;
  #detections = [];
  #names = [];
  #titles = [];
  #pointers = new Map();
  #isDue = false;

  constructor(root) {
    const canvas = (this.#canvas = root.querySelector("canvas"));
    this.#zoomLabel = root.querySelector("output");
    new ResizeObserver(() => this.#zoom(this.#isFitted ? 0 : 1)).observe(canvas);
    for (const button of root.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.#zoom(ZOOMS[button.dataset.zoom]));
    }
    canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    canvas.addEventListener("dblclick", (event) => this.#zoom(2, event.offsetX, event.offsetY));
    canvas.addEventListener("keydown", (event) => this.#onKey(event));
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    canvas.addEventListener("pointermove", (event) => this.#onDrag(event));
    canvas.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
  }

  /** `width` and `height` are the photo's own, which its boxes are measured in. */
  async open(address, { width, height }) {
    if (address === this.#address) return;
    for (const level of this.#levels.splice(0)) level.close();
    this.#address = address;
    this.#size = { width, height };
    this.#canvas.setAttribute("aria-busy", "true");
    this.#zoom(0);
    const levels = await levelsOf(address).catch((error) => {
      // So that it is asked for again.
      if (address === this.#address) this.#address = null;
      throw error;
    });
    if (address !== this.#address) return levels.forEach((level) => level.close());
    this.#levels = levels;
    this.#canvas.setAttribute("aria-busy", "false");
    this.#redraw();
  }

  /** `titles` are the names as they are to be written. */
  show(detections, names, titles = names) {
    this.#titles = titles;
    this.#detections = detections;
    this.#names = names;
    this.#redraw();
  }

  #onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a trackpad comes as small steps of the wheel, with Ctrl.
    const rate = event.ctrlKey ? 0.01 : 0.002;
    this.#zoom(Math.exp(-pixels * rate), event.offsetX, event.offsetY);
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) this.#move(...ARROWS[event.key].map((way) => 80 * way));
    else if (event.key in ZOOMS) this.#zoom(ZOOMS[event.key]);
    else return;
    event.preventDefault();
  }

  #onDrag({ pointerId, offsetX: x, offsetY: y }) {
    const before = this.#pointers.get(pointerId);
    if (!before) return;
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    this.#pointers.set(pointerId, [x, y]);
    const fingers = this.#pointers.size;
    this.#move((x - before[0]) / fingers, (y - before[1]) / fingers);
    if (!other) return;
    const apart = (point) => Math.max(1, Math.hypot(point[0] - other[0], point[1] - other[1]));
    this.#zoom(apart([x, y]) / apart(before), (x + other[0]) / 2, (y + other[1]) / 2);
  }

  /** The point at `x`, `y` stays where it is. A factor of 0 fits the photo. */
  #zoom(factor, x = this.#canvas.clientWidth / 2, y = this.#canvas.clientHeight / 2) {
    const { clientWidth, clientHeight } = this.#canvas;
    if (!clientWidth) return;
    const view = this.#view;
    const fit = Math.min(clientWidth / this.#size.width, clientHeight / this.#size.height);
    const scale = Math.max(fit, Math.min(view.scale * factor, MOST_ZOOM));
    const growth = scale / (view.scale || scale);
    this.#isFitted = scale === fit;
    view.scale = scale;
    this.#zoomLabel.textContent = `${Math.round(100 * scale)}%`;
    this.#move((view.x - x) * (growth - 1), (view.y - y) * (growth - 1));
  }

  #move(across, down) {
    const view = this.#view;
    const held = (place, spare) => (spare > 0 ? spare / 2 : Math.min(0, Math.max(spare, place)));
    view.x = held(view.x + across, this.#canvas.clientWidth - this.#size.width * view.scale);
    view.y = held(view.y + down, this.#canvas.clientHeight - this.#size.height * view.scale);
    this.#redraw();
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const canvas = this.#canvas;
    const { clientWidth, clientHeight } = canvas;
    const [width, height] = [clientWidth, clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, clientWidth, clientHeight);
    const { scale, x, y } = this.#view;
    const across = this.#size.width * scale;
    const level = this.#levels.findLast((each) => each.width >= across * devicePixelRatio) ?? this.#levels[0];
    if (level) pen.drawImage(level, x, y, across, this.#size.height * scale);
    drawBoxes(pen, this.#detections, this.#names, this.#view, clientWidth, clientHeight, this.#titles);
  }
}
