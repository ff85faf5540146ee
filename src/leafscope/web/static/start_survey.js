// The form for a new survey: it uploads what is needed, then starts the survey.

import { ask } from "./api.js";
import { valuesOf } from "./forms.js";
import { form, part, runForm, sendChosen } from "./start_form.js";
import * as upload from "./upload.js";

function showFields() {
  const isUpload = valuesOf(form).from === "upload";
  part("from-upload").hidden = !isUpload;
  part("from-folder").hidden = isUpload;
  for (const way of form.querySelectorAll("[data-way]")) {
    way.hidden = way.querySelector("input").disabled = way.dataset.way !== part("way").value;
  }
}

async function start(signal, advance) {
  const { from, folder, plots, ...asked } = valuesOf(form);
  const [boundaries] = plots === "upload" ? part("boundaries").files : [];
  if (plots === "upload" && !boundaries) throw new Error(form.dataset.noBoundaries);
  if (plots?.startsWith("survey:")) asked.plots_of = Number(plots.slice("survey:".length));
  else if (!boundaries) asked.plots = plots;
  if (from === "upload") await sendChosen(signal, advance);
  else Object.assign(asked, { folder, watch: from === "watch" });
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

part("boundaries").addEventListener("change", ({ target }) => {
  form.elements.plots.value = target.files.length ? "upload" : "";
});
runForm(showFields, start);
