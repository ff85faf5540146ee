// The form that plans a flight, and the route beside it.

import { ask, clearReport, report, request } from "./api.js";
import { valuesOf } from "./forms.js";
import { withProgress } from "./progress.js";
import { send, uploadId } from "./upload.js";

const form = document.querySelector("#new-plan");
const [boundary, elevation, plan] = ["#boundary", "#elevation", "#plan"].map((id) => document.querySelector(id));
const fields = form.querySelector("fieldset");
const { plot, flat, take_off: takeOff } = form.elements;

async function attempt(work) {
  clearReport();
  // The files must be those of the settings that are shown.
  fields.disabled = true;
  try {
    await withProgress(form.dataset.working, work);
  } catch (error) {
    report(error);
  }
  fields.disabled = false;
}

async function listPlots(signal) {
  plot.length = 1;
  if (!boundary.files[0]) return;
  const name = await send(boundary.files[0], signal);
  const { names } = await ask("GET", `/api/uploads/${await uploadId()}/plots`, { query: { name }, signal });
  for (const each of names) plot.add(new Option(each, each));
}

async function planRoute(values, signal) {
  plan.inert = true;
  const json = { ...values, boundary: await send(boundary.files[0], signal) };
  if (elevation.files[0]) json.elevation = await send(elevation.files[0], signal);
  const response = await request("POST", `/survey/plan/${await uploadId()}`, { json, signal });
  plan.innerHTML = await response.text();
  plan.inert = false;
  plan.scrollIntoView({ block: "nearest" });
}

boundary.addEventListener("change", () => attempt(listPlots));
elevation.addEventListener("change", () => (flat.checked = false));
flat.addEventListener("change", () => (elevation.value = ""));
form.addEventListener("input", () => (plan.inert = true));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const values = valuesOf(form);
  attempt((signal) => planRoute(values, signal));
});

plan.addEventListener("click", ({ target, clientX, clientY }) => {
  const map = target.closest(".route");
  if (!map) return;
  const [west, north, east, south] = map.dataset.corners.split(",").map(Number);
  const { left, top, width, height } = map.getBoundingClientRect();
  const latitude = north + ((south - north) * (clientY - top)) / height;
  const longitude = west + ((east - west) * (clientX - left)) / width;
  takeOff.value = `${latitude.toFixed(6)}, ${longitude.toFixed(6)}`;
  form.requestSubmit();
});
