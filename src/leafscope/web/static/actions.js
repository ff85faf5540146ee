// Buttons with data-post or data-delete, and forms with data-send, call the API.
// With data-then, the browser then goes to that address, or loads the page again if it is empty.

import { clearReport, report, request } from "./api.js";
import { valuesOf } from "./forms.js";

async function act({ then }, ...given) {
  clearReport();
  try {
    await request(...given);
  } catch (error) {
    return report(error);
  }
  if (then) location.assign(then);
  else if (then === "") location.reload();
}

document.addEventListener("click", ({ target }) => {
  const asked = target.closest("[data-post], [data-delete]")?.dataset;
  if (!asked || (asked.confirm && !confirm(asked.confirm))) return;
  act(asked, asked.post ? "POST" : "DELETE", asked.post ?? asked.delete);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.send) return;
  event.preventDefault();
  act(form.dataset, form.dataset.send, form.getAttribute("action"), { json: valuesOf(form) });
});
