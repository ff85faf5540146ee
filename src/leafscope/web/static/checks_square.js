// One square of canopy on which dots are placed, by finger, mouse or keys. Places are photo pixels.

const SVG = "http://www.w3.org/2000/svg";
const DOT = 5.5;
const REACH = { touch: 13, mouse: 10 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const pathOf = (rings) => rings.map((ring) => `M${ring.join("L")}z`).join("");

export class SquareView {
  dots = [];
  #square = null;
  #cursor = [0, 0];

  /** `changed` gets the dots as they were before. `missed` is for a tap outside the frame. */
  constructor(svg, changed, missed) {
    Object.assign(this, { svg, changed, missed });
    svg.addEventListener("click", (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      svg.classList.remove("keyed");
      this.#toggle([x, y], REACH[event.pointerType] ?? REACH.touch);
    });
    svg.addEventListener("keydown", (event) => {
      if (!this.#square || event.ctrlKey || event.metaKey || event.altKey || !this.#press(event)) return;
      event.preventDefault();
      svg.classList.add("keyed");
      this.#draw();
    });
    new ResizeObserver(() => this.#draw()).observe(svg);
    visualViewport.addEventListener("resize", () => this.#draw());
  }

  show(square, picture) {
    const [left, top, right, bottom] = square.view;
    const [x1, y1, x2, y2] = square.picture;
    const corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
    this.svg.setAttribute("viewBox", `${left} ${top} ${right - left} ${bottom - top}`);
    this.#set("image", { href: picture, x: x1, y: y1, width: x2 - x1, height: y2 - y1 });
    this.#set(".edge", { d: pathOf(square.outline) });
    this.#set(".around", { d: pathOf([corners, ...square.outline]) });
    this.#square = square;
    this.#cursor = [(left + right) / 2, (top + bottom) / 2];
    this.setDots(square.dots);
  }

  /** Takes no more taps until the next square is shown. */
  close() {
    this.#square = null;
  }

  setDots(dots) {
    this.dots = dots;
    this.#draw();
  }

  /** Photo pixels in one pixel of the screen. Pinching makes dots and their reach finer. */
  get #pixel() {
    const [left, , right] = this.#square.view;
    return (right - left) / (this.svg.clientWidth || 1) / visualViewport.scale;
  }

  #toggle(place, reach) {
    if (!this.#square) return;
    const before = this.dots;
    const away = before.map(([x, y]) => Math.hypot(x - place[0], y - place[1]));
    const nearest = Math.min(...away);
    const [x, y] = place.map((value) => Math.round(value * 10) / 10);
    if (nearest <= reach * this.#pixel) this.setDots(before.filter((_, at) => at !== away.indexOf(nearest)));
    else if (this.#holds(x, y)) this.setDots([...before, [x, y]]);
    else return this.missed();
    this.changed(before);
  }

  /** As the server has it: the frame's right and lower edges belong to the next square. */
  #holds(x, y) {
    const frame = new Path2D(pathOf(this.#square.outline));
    return new OffscreenCanvas(1, 1).getContext("2d").isPointInPath(frame, x + 0.05, y + 0.05, "evenodd");
  }

  #press({ key, shiftKey }) {
    const [left, top, right, bottom] = this.#square.view;
    const hop = { n: 1, p: -1 }[key.toLowerCase()];
    if (key === " ") this.#toggle(this.#cursor, REACH.mouse);
    else if (hop) this.#hop(hop);
    else if (ARROWS[key]) {
      const step = (right - left) / (shiftKey ? 120 : 30);
      const [x, y] = this.#cursor.map((value, axis) => value + step * ARROWS[key][axis]);
      this.#cursor = [Math.min(Math.max(x, left), right), Math.min(Math.max(y, top), bottom)];
    } else return false;
    return true;
  }

  /** From the top down, so that after a removal the next dot still follows. */
  #hop(direction) {
    const order = (a, b) => direction * (a[1] - b[1] || a[0] - b[0]);
    const sorted = [...this.dots].sort(order);
    this.#cursor = sorted.find((dot) => order(dot, this.#cursor) > 0) ?? sorted[0] ?? this.#cursor;
  }

  #draw() {
    if (!this.#square) return;
    const pixel = this.#pixel;
    const circles = (dots, radius) => dots.map(([cx, cy]) => {
      const circle = document.createElementNS(SVG, "circle");
      Object.entries({ cx, cy, r: radius * pixel }).forEach((pair) => circle.setAttribute(...pair));
      return circle;
    });
    this.svg.querySelector(".dots").replaceChildren(...circles(this.dots, DOT));
    this.svg.querySelector(".outside").replaceChildren(...circles(this.#square.outside, DOT - 2));
    const [gap, arm] = [9 * pixel, 12 * pixel];
    const arms = Object.values(ARROWS).map(([x, y]) => `M${this.#cursor}m${x * gap} ${y * gap}l${x * arm} ${y * arm}`);
    this.#set(".cursor", { d: arms.join("") });
  }

  #set(selector, attributes) {
    Object.entries(attributes).forEach((pair) => this.svg.querySelector(selector).setAttribute(...pair));
  }
}
