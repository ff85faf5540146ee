// Arithmetic on boxes, given as [x1, y1, x2, y2], and on points, given as [x, y].

const SAME_OBJECT = 0.6;

export const area = ([x1, y1, x2, y2]) => Math.max(0, x2 - x1) * Math.max(0, y2 - y1);
export const centre = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
export const holds = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;
export const within = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);

export function isSameObject(a, b) {
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared > SAME_OBJECT * (area(a) + area(b) - shared);
}

/** With its corners in order, inside the square, and to a tenth of a pixel. */
export function fitted([x1, y1, x2, y2], size) {
  const ordered = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  return ordered.map((value, side) => Math.round(10 * within(value, 0, size[side % 2])) / 10);
}

/** It stops at the square's edge, and keeps its size. */
export function moved(box, by, size) {
  const allowed = by.map((step, axis) => within(step, -box[axis], size[axis] - box[axis + 2]));
  return box.map((value, side) => value + allowed[side % 2]);
}

/** Each corner and edge, with the sides of the box that it moves. */
export function handlesOf([x1, y1, x2, y2]) {
  const [x, y] = centre([x1, y1, x2, y2]);
  return [
    { point: [x1, y1], sides: [0, 1], cursor: "nwse-resize" },
    { point: [x2, y1], sides: [2, 1], cursor: "nesw-resize" },
    { point: [x2, y2], sides: [2, 3], cursor: "nwse-resize" },
    { point: [x1, y2], sides: [0, 3], cursor: "nesw-resize" },
    { point: [x1, y], sides: [0], cursor: "ew-resize" },
    { point: [x2, y], sides: [2], cursor: "ew-resize" },
    { point: [x, y1], sides: [1], cursor: "ns-resize" },
    { point: [x, y2], sides: [3], cursor: "ns-resize" },
  ];
}

/** The smallest, so that a stem inside a bunch can be reached. */
export function labelAt(labels, point) {
  return labels.filter(({ box }) => holds(box, point)).sort((a, b) => area(a.box) - area(b.box))[0] ?? null;
}

/** People click the middle of what they mean. `benchmarks/teach_actions.py` follows this rule. */
export function bestCandidate(candidates, labels, point, name) {
  const worth = ({ box, score, class: own }) => {
    const off = centre(box).map((middle, axis) => (2 * (point[axis] - middle)) / (box[axis + 2] - box[axis]));
    return score * Math.exp(-2 * (off[0] ** 2 + off[1] ** 2)) * (own === name ? 2 : 1);
  };
  const under = candidates.filter(({ box }) => holds(box, point)).sort((a, b) => worth(b) - worth(a));
  return under.find(({ box }) => !labels.some((label) => isSameObject(label.box, box))) ?? null;
}
