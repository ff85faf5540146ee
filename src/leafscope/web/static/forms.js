// Reading what the user has entered.

/** The fields that are filled in, each in its own type. */
export function valuesOf(form) {
  const values = {};
  for (const field of form.querySelectorAll("[name]")) {
    if (field.matches(":disabled")) continue;
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (field.value === "" || (field.type === "radio" && !field.checked)) continue;
    else values[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return values;
}
