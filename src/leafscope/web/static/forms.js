// Reading what the user has entered or dropped.

/** The fields that are filled in, each in its own type. */
export function valuesOf(form) {
  const values = {};
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (field.value === "" || (field.type === "radio" && !field.checked)) continue;
    else values[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return values;
}

/** Hands over files that are chosen with `input`, or dropped anywhere on the page. */
export function onFiles(input, take) {
  // Cards that have been in a Mac hold a hidden twin of every photo.
  const give = (files) => take([...files].filter((file) => !file.name.startsWith(".")));
  const isForAnother = ({ target }) => target !== input && target.type === "file";
  const mark = (isOver) => document.body.classList.toggle("dragging", isOver);
  input.addEventListener("change", () => {
    give(input.files);
    input.value = "";
  });
  document.addEventListener("dragover", (event) => {
    if (isForAnother(event)) return;
    event.preventDefault();
    mark(true);
  });
  document.addEventListener("dragleave", () => mark(false));
  document.addEventListener("drop", (event) => {
    mark(false);
    if (isForAnother(event)) return;
    event.preventDefault();
    give(event.dataTransfer.files);
  });
}
