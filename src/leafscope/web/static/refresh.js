// Keeps each element with data-refresh up to date, without disturbing focus or open details.

import { sleep } from "./api.js";

const PATIENCE = 8000;
const unreachable = new Set();

function morph(shown, wanted) {
  const children = [...wanted.childNodes];
  const ids = new Set(children.map((child) => child.id));
  for (const old of [...shown.children]) if (old.id && !ids.has(old.id)) old.remove();
  const byId = new Map([...shown.children].map((old) => [old.id, old]));
  let place = shown.firstChild;
  for (const child of children) {
    // Dropping what lies before a known element spares it a move, which would take its focus.
    const known = child.id && byId.get(child.id);
    while (known && place && place !== known && !place.id) {
      const stale = place;
      place = place.nextSibling;
      stale.remove();
    }
    const old = known || (place && !place.id && !child.id && place.nodeName === child.nodeName && place);
    if (old && old === place) place = place.nextSibling;
    else shown.insertBefore(old || child, place);
    if (old) update(old, child);
  }
  while (place) {
    const stale = place;
    place = place.nextSibling;
    stale.remove();
  }
}

function update(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = wanted.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morph(old, wanted);
}

async function follow(region) {
  let last = null;
  for (;;) {
    await sleep(Number(region.dataset.every));
    if (document.hidden) continue;
    try {
      const response = await fetch(region.dataset.refresh, { signal: AbortSignal.timeout(PATIENCE) });
      if (response.status === 401) location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const html = await response.text();
      if (html !== last) {
        morph(region, Object.assign(document.createElement("template"), { innerHTML: html }).content);
      }
      last = html;
      unreachable.delete(region);
    } catch {
      unreachable.add(region);
    }
    document.querySelector("#offline").hidden = !unreachable.size;
    document.body.classList.toggle("offline", unreachable.size > 0);
  }
}

document.querySelectorAll("[data-refresh]").forEach(follow);
