// The form for a new survey: it uploads what is needed, then starts the survey.

import { ask, clearReport, report } from "./api.js";
import { kindsOf, onFiles } from "./files.js";
import { valuesOf } from "./forms.js";
import { withProgress } from "./progress.js";
import * as upload from "./upload.js";

const form = document.querySelector("#new-survey");
const words = form.dataset;
const part = (id) => form.querySelector(`#${id}`);
const chosen = new Map();
const passedOver = new Map();

const bytesOf = (files) => files.reduce((sum, file) => sum + file.size, 0);
const identity = (file) => [file.relativePath, file.size, file.lastModified].join();
const accepts = (input, file) => input.accept.split(",").some((suffix) => file.name.toLowerCase().endsWith(suffix));

function show() {
  const isUpload = valuesOf(form).from === "upload";
  part("from-upload").hidden = !isUpload;
  part("from-folder").hidden = isUpload;
  for (const way of form.querySelectorAll("[data-way]")) {
    way.hidden = way.querySelector("input").disabled = way.dataset.way !== part("way").value;
  }
  const photos = [...chosen.values()];
  part("chosen").parentElement.hidden = !photos.length && !passedOver.size;
  part("chosen").textContent = `${words.chosen} ${photos.length} (${Math.ceil(bytesOf(photos) / 1e6)} MB)`;
  part("passed-over").hidden = !passedOver.size;
  part("passed-over").querySelector("b").textContent = kindsOf(passedOver.values());
}

/** Adds to what was chosen before. */
function choose(files, others) {
  if (part("start").disabled) return;
  for (const file of [...files, ...others]) {
    (accepts(part("files"), file) ? chosen : passedOver).set(identity(file), chosen.get(identity(file)) ?? file);
  }
  form.querySelector("[name=from][value=upload]").checked = true;
  show();
}

function clear() {
  if (part("start").disabled) return;
  chosen.clear();
  passedOver.clear();
  upload.discard();
  show();
}

async function start(signal, advance) {
  const { from, folder, plots, ...asked } = valuesOf(form);
  const [boundaries] = plots === "upload" ? part("boundaries").files : [];
  if (plots === "upload" && !boundaries) throw new Error(words.noBoundaries);
  if (plots?.startsWith("survey:")) asked.plots_of = Number(plots.slice("survey:".length));
  else if (!boundaries) asked.plots = plots;
  const photos = [...chosen.values()];
  if (from === "upload") {
    if (!photos.length) throw new Error(words.noPhotos);
    if (photos.length > Number(words.mostFiles) || bytesOf(photos) > Number(words.mostBytes)) {
      throw new Error(words.tooMuch);
    }
    for (const [done, photo] of photos.entries()) {
      advance(done, photos.length);
      await upload.send(photo, signal);
    }
  } else {
    Object.assign(asked, { folder, watch: from === "watch" });
  }
  // A copy is sent each time, since the server keeps no file that it has refused.
  if (boundaries) asked.uploaded_plots = await upload.send(new File([boundaries], boundaries.name), signal);
  if (boundaries || from === "upload") asked.upload = await upload.uploadId();
  signal.throwIfAborted();
  const survey = await ask("POST", "/api/surveys", { json: asked }).catch(async (refusal) => {
    if (boundaries) await upload.remove(asked.uploaded_plots).catch(() => {});
    throw refusal;
  });
  if (from === "upload") upload.forget();
  location.assign(`/survey/${survey.id}`);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearReport();
  part("start").disabled = true;
  await withProgress(words.uploading, start).catch(report);
  part("start").disabled = false;
});
part("boundaries").addEventListener("change", ({ target }) => {
  form.elements.plots.value = target.files.length ? "upload" : "";
});
part("clear").addEventListener("click", clear);
form.addEventListener("change", show);
addEventListener("pageshow", show);
show();
onFiles(part("files"), choose);
