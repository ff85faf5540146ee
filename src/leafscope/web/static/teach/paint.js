// Drawing the editor's boxes. A proposal is dashed until a person has checked it.

import { styleOf } from "../boxes.js";
import { handlesOf } from "./geometry.js";

const MOST_CAPTIONS = 40;
const HANDLE = 4.5;

export const colourOf = (names, name) => styleOf(Math.max(0, names.indexOf(name))).colour;

export function paint(editor) {
  const { stage, sheet, selected, draft, hovered, ghost, aim } = editor;
  const [width, height] = stage.room;
  const pixels = stage.room.map((side) => Math.round(side * devicePixelRatio));
  if (stage.canvas.width !== pixels[0] || stage.canvas.height !== pixels[1]) [stage.canvas.width, stage.canvas.height] = pixels;
  const pen = stage.canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  if (!sheet) return;
  const rectangle = (box) => {
    const [x1, y1, x2, y2] = stage.toScreen(box);
    return [x1, y1, x2 - x1, y2 - y1];
  };
  pen.fillStyle = "#121a16b8";
  pen.fillRect(0, 0, width, height);
  pen.clearRect(...rectangle([0, 0, ...sheet.size]));
  if (editor.isPeeking) return;

  const shown = [...sheet.labels.filter((label) => label !== selected), draft ?? selected].filter(Boolean);
  const names = editor.project.classes;
  const hasCaptions = names.length > 1 && shown.length <= MOST_CAPTIONS;
  for (const label of shown) {
    const isLit = [selected, hovered, draft].includes(label);
    outline(pen, rectangle(label.box), colourOf(names, label.class), label.proposed ? [7, 5] : [], isLit);
  }
  for (const label of shown) {
    if (hasCaptions || (names.length > 1 && [selected, hovered].includes(label))) {
      caption(pen, rectangle(label.box), colourOf(names, label.class), editor.shownName(label.class));
    }
  }
  if (ghost && !draft) outline(pen, rectangle(ghost.box), "#ffffff", [3, 4], false);
  if (selected) handles(pen, handlesOf(stage.toScreen((draft ?? selected).box)));
  else if (aim) crosshair(pen, stage.toScreen(aim), rectangle([0, 0, ...sheet.size]));
}

/** A dark line underneath keeps it visible on any leaf. It has no fill, which would tint the leaf. */
function outline(pen, rectangle, colour, dashes, isLit) {
  pen.setLineDash(dashes);
  for (const [style, lineWidth] of [["#0009", isLit ? 5.5 : 4], [colour, isLit ? 3.5 : 2]]) {
    Object.assign(pen, { strokeStyle: style, lineWidth, lineJoin: "round" });
    pen.strokeRect(...rectangle);
  }
  pen.setLineDash([]);
}

function caption(pen, [x, y], colour, text) {
  pen.font = "600 12px system-ui, sans-serif";
  const top = Math.max(0, y - 18);
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x - 1, top, pen.measureText(text).width + 10, 18, [4, 4, 0, 0]);
  pen.fill();
  pen.fillStyle = "#000";
  pen.fillText(text, x + 4, top + 13);
}

function handles(pen, all) {
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 1.5 });
  for (const { point } of all) {
    pen.beginPath();
    pen.arc(...point, HANDLE, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
}

/** Its lines show where a box's edges would fall, before the first corner is set. */
function crosshair(pen, [x, y], [left, top, width, height]) {
  for (const [style, offset] of [["#0007", 0], ["#fff9", -1]]) {
    pen.fillStyle = style;
    if (y >= top && y <= top + height) pen.fillRect(left, y + offset, width, 1);
    if (x >= left && x <= left + width) pen.fillRect(x + offset, top, 1, height);
  }
}
