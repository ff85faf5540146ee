// Making a project. What it is for decides the rest, until the user says otherwise.

import { ask, clearReport, report } from "../api.js";

const form = document.querySelector("#new-project");
const { elements } = form;
const purpose = () => form.querySelector('[name="job"]:checked').dataset;
let suggested = "";

function suggest() {
  if (elements.classes.value === suggested) elements.classes.value = purpose().classes;
  suggested = purpose().classes;
}

form.addEventListener("change", ({ target }) => target.name === "job" && suggest());
suggest();

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearReport();
  const { side, proposer } = purpose();
  const classes = elements.classes.value.split(/[,;，；、]/).filter((name) => name.trim());
  try {
    const json = { name: elements.name.value, classes, square_side: Number(side) || null, proposer: proposer || null };
    const { id } = await ask("POST", "/api/teach/projects", { json });
    const survey = Number(form.dataset.survey);
    if (survey) await ask("POST", `/api/teach/projects/${id}/photos`, { json: { survey } });
    location.assign(`/teach/${id}`);
  } catch (error) {
    report(error);
  }
});
