// Going on with a survey. A finished one goes on as a new survey, which has a page of its own.

import { ask, attempt } from "./api.js";

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-resume]");
  if (button) attempt(button, async () => location.assign(`/survey/${(await ask("POST", button.dataset.resume)).id}`));
});
