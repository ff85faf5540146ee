// The form for a new survey: it uploads what is needed, then starts the survey.

import { ask, clearReport, report } from "./api.js";
import { onFiles, valuesOf } from "./forms.js";
import { withProgress } from "./progress.js";
import * as upload from "./upload.js";

const form = document.querySelector("#new-survey");
const words = form.dataset;
const part = (id) => form.querySelector(`#${id}`);
let photos = [];

const bytesOf = (files) => files.reduce((sum, file) => sum + file.size, 0);

function showSource() {
  const isUpload = valuesOf(form).from === "upload";
  part("from-upload").hidden = !isUpload;
  part("from-folder").hidden = isUpload;
}

function choose(files) {
  if (part("start").disabled) return;
  const suffixes = part("files").accept.split(",");
  photos = files.filter((file) => suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix)));
  upload.discard();
  part("chosen").textContent = `${words.chosen} ${photos.length} (${Math.ceil(bytesOf(photos) / 1e6)} MB)`;
  form.querySelector("[value=upload]").checked = true;
  showSource();
}

async function start(signal, advance) {
  const { from, folder, ...asked } = valuesOf(form);
  const [boundaries] = part("boundaries").files;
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
  if (boundaries) asked.uploaded_plots = await upload.send(boundaries, signal);
  if (boundaries || from === "upload") asked.upload = await upload.uploadId();
  signal.throwIfAborted();
  const survey = await ask("POST", "/api/surveys", { json: asked });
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
form.addEventListener("change", showSource);
addEventListener("pageshow", showSource);
onFiles(part("files"), choose);
