// The form for a new walk: it uploads what is needed, then starts the walk.

import { ask, clearReport, report } from "./api.js";
import { kindsOf, onFiles } from "./files.js";
import { valuesOf } from "./forms.js";
import { withProgress } from "./progress.js";
import * as upload from "./upload.js";

const form = document.querySelector("#new-walk");
const words = form.dataset;
const part = (id) => form.querySelector(`#${id}`);
const chosen = new Map();

function show() {
  const { from } = valuesOf(form);
  for (const each of form.querySelectorAll("[data-from]")) each.hidden = !each.dataset.from.includes(from);
  const megabytes = Math.ceil([...chosen.values()].reduce((sum, file) => sum + file.size, 0) / 1e6);
  part("chosen").textContent = chosen.size ? `${words.chosen} ${chosen.size} (${megabytes} MB)` : "";
  part("clear").hidden = !chosen.size;
}

function add(files, others) {
  if (part("start").disabled) return;
  for (const file of files) {
    const key = `${file.relativePath} ${file.size}`;
    if (!chosen.has(key)) chosen.set(key, file);
  }
  part("passed-over").hidden = !others.length;
  part("passed-over").querySelector("b").textContent = kindsOf(others);
  form.querySelector("[value=upload]").checked = true;
  show();
}

function clear() {
  chosen.clear();
  upload.discard();
  part("passed-over").hidden = true;
  show();
}

function typedThresholds() {
  const rows = [...form.querySelectorAll("[data-disease]")].map((row) => {
    const cells = [...row.querySelectorAll("[data-column]")].filter((cell) => cell.value);
    return { disease: row.dataset.disease, ...Object.fromEntries(cells.map((cell) => [cell.dataset.column, cell.value])) };
  });
  return rows.filter((row) => row.treat || row.watch);
}

async function start(signal, advance) {
  const isShown = (field) => !field.closest("[hidden]");
  const values = Object.entries(valuesOf(form)).filter(([name]) => isShown(form.querySelector(`[name=${name}]`)));
  const { from, healthy, ...asked } = Object.fromEntries(values);
  const pictures = from === "upload" ? [...chosen.values()] : [];
  const extras = [...form.querySelectorAll("[data-upload]")].filter((input) => isShown(input) && input.files.length);
  const tooLarge = pictures.find((file) => file.size > Number(words.mostBytes));
  if (tooLarge) throw new Error(`${words.tooLarge} ${tooLarge.name}`);
  if (from === "upload" && !pictures.length) throw new Error(words.nothing);
  if (from !== "upload") upload.discard();
  for (const [done, file] of pictures.entries()) {
    advance(done, pictures.length);
    await upload.send(file, signal);
  }
  const sent = [];
  for (const input of extras) sent.push((asked[`uploaded_${input.dataset.upload}`] = await upload.send(input.files[0], signal)));
  if (pictures.length || extras.length) asked.upload = await upload.uploadId();
  if (healthy) asked.healthy = [healthy];
  if (!asked.uploaded_thresholds) asked.table = typedThresholds().filter((row) => row.disease !== healthy);
  signal.throwIfAborted();
  try {
    await ask("POST", "/api/scout/start", { json: asked });
  } catch (error) {
    // A refused file must not be kept with the walk that follows.
    await Promise.allSettled(sent.map(upload.remove));
    throw error;
  }
  upload.forget();
  clear();
  const walk = document.querySelector("#under-way");
  walk.hidden = false;
  walk.scrollIntoView();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearReport();
  part("start").disabled = true;
  await withProgress(words.uploading, start).catch(report);
  part("start").disabled = false;
});
form.addEventListener("change", show);
part("clear").addEventListener("click", clear);
addEventListener("pageshow", show);
onFiles(part("files"), add);
show();
