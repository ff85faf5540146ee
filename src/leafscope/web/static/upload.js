// The files that this page has sent. The server forgets them when the page is left.

import { insist } from "./api.js";

let id = null;
const names = new Map();

export async function uploadId() {
  id ??= (await insist("POST", "/api/uploads")).id;
  return id;
}

/** Sends a file, unless it has been sent, and gives its name on the server. */
export async function send(file, signal) {
  if (!names.has(file)) {
    const path = `/api/uploads/${await uploadId()}/files`;
    const sent = await insist("POST", path, { query: { name: file.name }, file, signal });
    names.set(file, sent.name);
  }
  return names.get(file);
}

/** For when a survey has taken the files. */
export function forget() {
  id = null;
  names.clear();
}

export function discard() {
  if (id) fetch(`/api/uploads/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  forget();
}

// A page that the browser keeps for the Back button still needs its files.
addEventListener("pagehide", ({ persisted }) => persisted || discard());
