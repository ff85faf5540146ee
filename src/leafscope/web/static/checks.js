// Spot checks: one square after another, with every tap saved, until the server says to stop.

import { clearReport, persist, report, sleep } from "./api.js";
import { SquareView } from "./checks_square.js";

const $ = (selector) => document.querySelector(selector);
const survey = $("#checks").dataset.survey;
const address = `/api/surveys/${survey}/checks`;
const view = new SquareView($("#square"), changed, showHint);
const fetched = new Map();
let square = null;
let earlier = [];
let isBusy = false;
let saving = Promise.resolve();
let unsaved = 0;

/** In order, so that a slow tap cannot overwrite a later one. Each save carries all the dots. */
function save(confirmed = false) {
  const json = { dots: view.dots, confirmed };
  const path = `${address}/${square.id}`;
  unsaved++;
  saving = saving.catch(() => {}).then(() => persist("PUT", path, { json })).finally(() => unsaved--);
  return saving;
}

function load(id) {
  if (!fetched.has(id)) {
    const picture = Object.assign(new Image(), { src: `${address}/${id}/picture` });
    const both = persist("GET", `${address}/${id}`).then(async (response) => {
      await picture.decode().catch(() => persist("GET", picture.src));
      return [await response.json(), picture];
    });
    both.catch(() => fetched.delete(id));
    fetched.set(id, both);
  }
  return fetched.get(id);
}

async function advance(plot) {
  const response = await persist("GET", `/survey/${survey}/checks/standing`, { query: plot && { plot } });
  const standing = Object.assign(document.createElement("template"), { innerHTML: await response.text() });
  const { square: id, upcoming } = standing.content.querySelector("#current").dataset;
  const [shown, picture] = id ? await load(id) : [null];
  fetched.delete(id);
  $("#standing").replaceChildren(standing.content);
  $("#bench").hidden = !shown;
  square = shown;
  earlier = [];
  if (!square) return $("#current h2").focus();
  peek(false);
  view.show(square, picture.src);
  $("#square").focus({ preventScroll: true });
  upcoming.split(" ").filter(Boolean).forEach(load);
}

/** If the step fails, the square stays as it was, to be tried again. */
async function step(work) {
  if (isBusy) return;
  isBusy = true;
  clearReport();
  view.close();
  showButtons();
  try {
    await work();
  } catch (error) {
    report(error);
    $("#bench").hidden = !square;
    if (square) view.show({ ...square, dots: view.dots }, `${address}/${square.id}/picture`);
  }
  isBusy = false;
  showButtons();
}

function showButtons() {
  const label = $("#confirm span");
  const count = view.dots.length;
  $("#bench").ariaBusy = isBusy;
  $("#confirm").disabled = isBusy || !square;
  $("#undo").disabled = isBusy || !(earlier.length || $("#current")?.dataset.last);
  if (square) label.textContent = count === 1 ? label.dataset.one : label.dataset.many.replace("{count}", count);
}

function changed(before) {
  earlier.push(before);
  peek(false);
  showButtons();
  save().then(clearReport, report);
}

function confirmSquare() {
  if (square) step(() => save(true).then(() => advance()));
}

/** Takes back the last tap or, with none left, the last square. */
function undo() {
  const { last, lastPlot } = $("#current")?.dataset ?? {};
  if (isBusy) return;
  if (earlier.length) {
    view.setDots(earlier.pop());
    showButtons();
    save().then(clearReport, report);
  } else if (last) {
    step(() => persist("POST", `${address}/${last}/reopen`).then(() => advance(lastPlot)));
  }
}

function peek(isHiding) {
  $("#peek").ariaPressed = $("#square").classList.toggle("peeking", isHiding);
}

async function showHint() {
  $("#hint").hidden = false;
  await sleep(2500);
  $("#hint").hidden = true;
}

$("#confirm").addEventListener("click", confirmSquare);
$("#undo").addEventListener("click", undo);
$("#peek").addEventListener("click", () => peek());
$("#standing").addEventListener("click", ({ target }) => {
  if (target.id === "reopen") undo();
  else if (target.dataset.plot) step(() => advance(target.dataset.plot));
});
document.addEventListener("keydown", ({ key, target, repeat, altKey, ctrlKey, metaKey }) => {
  // A key that is held down must not confirm squares unseen.
  if (repeat || altKey) return;
  if (key === "Enter" && !target.closest("a, button")) confirmSquare();
  else if (key.toLowerCase() === "z") undo();
  else if (key.toLowerCase() === "h" && !ctrlKey && !metaKey) peek();
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

step(() => persist("POST", address).then(() => advance()));
