// Buttons with data-post or data-delete, and forms with data-send, call the API.
// With data-then, the browser then goes to that address, or loads the page again if it is empty.

import { attempt, request } from "./api.js";
import { valuesOf } from "./forms.js";

function act(control, ...given) {
  const { then } = control.dataset;
  attempt(control, async () => {
    await request(...given);
    if (then) location.assign(then);
    else if (then === "") location.reload();
  });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-post], [data-delete]");
  const asked = button?.dataset;
  if (!asked || (asked.confirm && !confirm(asked.confirm))) return;
  act(button, asked.post ? "POST" : "DELETE", asked.post ?? asked.delete);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.send) return;
  event.preventDefault();
  act(form, form.dataset.send, form.getAttribute("action"), { json: valuesOf(form) });
});
