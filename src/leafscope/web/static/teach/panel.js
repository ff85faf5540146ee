// What stands around the stage: the classes, the buttons, the map of squares and the tally.

import { colourOf } from "./paint.js";

const SVG = "http://www.w3.org/2000/svg";
const find = (selector) => document.querySelector(selector);

export function showPanel(editor) {
  const { sheet, project, selected } = editor;
  if (!sheet) return;
  showClasses(editor);
  showMap(sheet);
  find("#name").textContent = sheet.name;
  find("#finished").textContent = project.squares.finished;
  find("#left").textContent = project.squares.new + project.squares.begun;
  const proposals = sheet.labels.filter((label) => label.proposed).length;
  find("#proposals").hidden = !proposals;
  find("#advice").hidden = proposals > 0;
  for (const tag of document.querySelectorAll("[data-state]")) tag.hidden = tag.dataset.state !== sheet.state;
  const possible = { undo: sheet.canUndo, redo: sheet.canRedo, remove: selected };
  for (const [name, isPossible] of Object.entries(possible)) find(`[data-do="${name}"]`).disabled = !isPossible;
  find("#spoken").textContent = selected ? `${editor.shownName(selected.class)} ${selected.box.map(Math.round).join(", ")}` : "";
}

export function showSaving(sheets) {
  const now = sheets.some((sheet) => sheet.isHeldUp) ? "held-up" : sheets.every((sheet) => sheet.isSaved) ? "saved" : "saving";
  for (const note of document.querySelectorAll("[data-saving]")) note.hidden = note.dataset.saving !== now;
}

/** The buttons are kept where they can be, so that the one with the focus does not lose it. */
function showClasses({ project, sheet, selected, name: chosen, shownName }) {
  const list = find("#classes");
  while (list.children.length > project.classes.length) list.lastElementChild.remove();
  project.classes.forEach((name, index) => {
    const button = list.children[index] ?? list.appendChild(find("#class-button").content.firstElementChild.cloneNode(true));
    const [key, text, total, count] = button.children;
    button.dataset.class = name;
    button.setAttribute("aria-pressed", name === (selected?.class ?? chosen));
    key.textContent = index < 9 ? index + 1 : "";
    key.style.background = colourOf(project.classes, name);
    text.textContent = shownName(name);
    total.textContent = project.boxes[name] ? list.dataset.total.replace("#", project.boxes[name]) : "";
    count.textContent = sheet.labels.filter((label) => label.class === name).length;
  });
}

function showMap({ id, neighbours }) {
  const map = find("#map");
  map.parentElement.hidden = neighbours.length < 2;
  if (map.dataset.square === String(id)) return;
  map.dataset.square = id;
  map.setAttribute("viewBox", `0 0 ${neighbours.at(-1).corners.slice(2).join(" ")}`);
  map.replaceChildren(...neighbours.map(({ id: own, corners: [x, y, right, bottom], state }) => {
    const square = document.createElementNS(SVG, "rect");
    const facts = { x, y, width: right - x, height: bottom - y, class: own === id ? "here" : state, "data-open": own };
    for (const [name, value] of Object.entries(facts)) square.setAttribute(name, value);
    return square;
  }));
}
