// The picking plan's form, and printing the plan.

import { attempt, request } from "./api.js";
import { valuesOf } from "./forms.js";

const form = document.querySelector("#plan-form");

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const sized = [...form.querySelectorAll("[data-plot]")].filter((field) => field.value);
  const hectares = Object.fromEntries(sized.map((field) => [field.dataset.plot, field.valueAsNumber]));
  const typed = valuesOf(form);
  attempt(form, async () => {
    await request("PUT", form.action, { json: { ...typed, canopy_share: typed.canopy_share / 100, hectares } });
    location.assign(location.pathname);
  });
});

document.querySelector("#print")?.addEventListener("click", () => print());
