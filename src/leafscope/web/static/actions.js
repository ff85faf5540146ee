// Buttons with data-post, and forms with data-send, call the API.

import { clearReport, report, request } from "./api.js";
import { valuesOf } from "./forms.js";

function act(...given) {
  clearReport();
  request(...given).catch(report);
}

document.addEventListener("click", ({ target }) => {
  const { post, confirm: question } = target.closest("[data-post]")?.dataset ?? {};
  if (post && (!question || confirm(question))) act("POST", post);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.send) return;
  event.preventDefault();
  act(form.dataset.send, form.getAttribute("action"), { json: valuesOf(form) });
});
