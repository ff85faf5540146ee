// Going on with a survey. A finished one goes on as a new survey, which has a page of its own.

import { ask, clearReport, report } from "./api.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-resume]");
  if (!button) return;
  clearReport();
  button.disabled = true;
  await ask("POST", button.dataset.resume).then(({ id }) => location.assign(`/survey/${id}`), report);
  button.disabled = false;
});
