// Making a project. What it is for decides the rest, until the user says otherwise.

import { ask, attempt } from "../api.js";

const form = document.querySelector("#new-project");
const { elements } = form;
const purpose = () => form.querySelector('[name="job"]:checked').dataset;
const namesIn = (text) => text.split(/[,;，；、]/).map((name) => name.trim()).filter(Boolean);
let suggested = "";

function suggest() {
  if (elements.classes.value === suggested) elements.classes.value = purpose().classes;
  suggested = purpose().classes;
}

form.addEventListener("change", ({ target }) => target.name === "job" && suggest());
suggest();

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { side, proposer } = purpose();
  const classes = namesIn(elements.classes.value);
  // A model of shoots would propose nonsense for apples.
  const isAkin = namesIn(suggested).some((name) => classes.includes(name));
  attempt(form, async () => {
    const json = { name: elements.name.value, classes, square_side: Number(side) || null, proposer: (isAkin && proposer) || null };
    const { id } = await ask("POST", "/api/teach/projects", { json });
    const survey = Number(form.dataset.survey);
    if (survey) await ask("POST", `/api/teach/projects/${id}/photos`, { json: { survey } });
    location.assign(`/teach/${id}`);
  });
});
