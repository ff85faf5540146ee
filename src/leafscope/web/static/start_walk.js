// The form for a new walk: it uploads what is needed, then starts the walk.

import { ask } from "./api.js";
import { valuesOf } from "./forms.js";
import { clearChosen, form, part, runForm, sendChosen } from "./start_form.js";
import * as upload from "./upload.js";

function showFields() {
  const { from } = valuesOf(form);
  for (const each of form.querySelectorAll("[data-from]")) each.hidden = !each.dataset.from.includes(from);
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
  const extras = [...form.querySelectorAll("[data-upload]")].filter((input) => isShown(input) && input.files.length);
  if (from === "upload") await sendChosen(signal, advance);
  else upload.discard();
  const sent = [];
  for (const input of extras) sent.push((asked[`uploaded_${input.dataset.upload}`] = await upload.send(input.files[0], signal)));
  if (from === "upload" || extras.length) asked.upload = await upload.uploadId();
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
  clearChosen();
  part("under-way").hidden = false;
  part("under-way").scrollIntoView();
}

runForm(showFields, start);
