// Try photos: sends each photo, shows its boxes, and filters them with the slider.

import { ask, clearReport, insist, report, sleep } from "./api.js";
import { styleOf } from "./boxes.js";
import { onFiles } from "./forms.js";
import { withProgress } from "./progress.js";
import { send, uploadId } from "./upload.js";
import { Viewer } from "./viewer.js";

const part = (id) => document.getElementById(id);
const words = part("trial").dataset;
const model = document.querySelector("[name=model]");
const viewer = new Viewer(document.querySelector(".viewer"));

/** Each has its `file`, its `button` and, by model, its `outcomes`: a result or an `error`. */
const photos = [];
let selected = null;
/** Null until the slider is moved: then each model has its own. */
let chosenConfidence = null;
let isBusy = false;

const outcomeOf = (photo) => photo?.outcomes.get(model.value);
const confidenceOf = (result) => chosenConfidence ?? result.confidence;
const kept = (result) => result.detections.filter((found) => found.score >= confidenceOf(result));
const results = () => photos.map(outcomeOf).filter((outcome) => outcome?.detections);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function draw() {
  for (const photo of photos) {
    const outcome = outcomeOf(photo);
    photo.button.lastChild.textContent = !outcome ? words.waiting : outcome.error ? words.failed : kept(outcome).length;
    photo.button.setAttribute("aria-current", photo === selected);
  }
  const outcome = outcomeOf(selected);
  part("nothing").hidden = Boolean(outcome);
  part("failure").hidden = !outcome?.error;
  part("failure").querySelector("span").textContent = outcome?.error ?? "";
  part("result").hidden = !outcome?.detections;
  part("download").hidden = !results().length;
  part("download").disabled = isBusy;
  part("resume").hidden = isBusy || photos.every((photo) => outcomeOf(photo) && !outcomeOf(photo).mayPass);
  if (outcome?.detections) drawResult(outcome);
}

function drawResult(result) {
  const shown = kept(result);
  part("simulated").hidden = !result.simulated;
  part("photo-name").textContent = result.image;
  part("confidence").value = confidenceOf(result);
  part("confidence-value").textContent = confidenceOf(result).toFixed(2);
  const counts = result.names.map((name, index) => {
    const swatch = element("i");
    const { colour, line } = styleOf(index);
    Object.assign(swatch.style, { borderColor: colour, borderStyle: line });
    const count = shown.filter((found) => found.class === name).length;
    return element("li", swatch, element("b", count), element("span", name));
  });
  part("counts").replaceChildren(...counts);
  viewer.show(shown, result.names);
  viewer.open(result.picture, result).catch(report);
}

async function detect(photo, signal) {
  const used = model.value;
  try {
    const name = await send(photo.file, signal);
    const path = `/api/uploads/${await uploadId()}`;
    const result = await insist("POST", `${path}/detections`, { query: { name, model: used }, signal });
    photo.outcomes.set(used, { ...result, picture: `${path}/picture?${new URLSearchParams({ name })}` });
  } catch (error) {
    signal.throwIfAborted();
    photo.outcomes.set(used, { error: error.message, mayPass: error.mayPass });
  }
}

async function detectWaiting(signal, advance) {
  for (let photo; (photo = [selected, ...photos].find((each) => each && !outcomeOf(each))); ) {
    advance(photos.filter(outcomeOf).length, photos.length);
    await detect(photo, signal);
    draw();
  }
}

async function download(signal, advance) {
  const path = `/api/uploads/${await uploadId()}/results`;
  const query = { model: model.value, confidence: confidenceOf(results()[0]) };
  let task = await ask("POST", path, { query });
  while (task.state === "running") {
    if (task.total) advance(task.done, task.total);
    await sleep(300);
    task = await (signal.aborted ? ask("POST", `/api/tasks/${task.id}/cancel`) : ask("GET", `/api/tasks/${task.id}`));
  }
  if (task.trouble) throw new Error(task.trouble);
  if (!signal.aborted) Object.assign(element("a"), { href: path, download: "" }).click();
}

async function run(label, work) {
  draw();
  if (isBusy) return;
  isBusy = true;
  clearReport();
  draw();
  await withProgress(label, work).catch(report);
  isBusy = false;
  draw();
}

function add(files) {
  const added = files.map((file) => {
    const photo = { file, outcomes: new Map(), button: element("button", element("span", file.name), element("b")) };
    photo.button.addEventListener("click", () => {
      selected = photo;
      draw();
    });
    return photo;
  });
  photos.push(...added);
  part("photo-list").append(...added.map((photo) => element("li", photo.button)));
  selected = added[0] ?? selected;
  run(words.detecting, detectWaiting);
}

function setConfidence(value) {
  chosenConfidence = value;
  draw();
}

onFiles(part("files"), add);
model.addEventListener("change", () => {
  chosenConfidence = null;
  run(words.detecting, detectWaiting);
});
part("resume").addEventListener("click", () => {
  for (const photo of photos) if (outcomeOf(photo)?.mayPass) photo.outcomes.delete(model.value);
  run(words.detecting, detectWaiting);
});
part("download").addEventListener("click", () => run(words.packing, download));
part("confidence").addEventListener("input", ({ target }) => setConfidence(target.valueAsNumber));
part("usual").addEventListener("click", () => setConfidence(null));
