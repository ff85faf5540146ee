// The files that this page has sent. The server forgets them when the page is left, unless it is kept.

import { insist, request } from "./api.js";

let id = null;
let isKept = false;
const names = new Map();

export async function uploadId() {
  id ??= (await insist("POST", "/api/uploads")).id;
  return id;
}

/** Lets the upload outlive this page, and goes on with an earlier one if its id is given. */
export function keep(earlier = null) {
  id = earlier;
  isKept = true;
}

/** Sends a file, unless it has been sent, and gives its name on the server, folders included. */
export async function send(file, signal) {
  if (!names.has(file)) {
    const path = `/api/uploads/${await uploadId()}/files`;
    const folder = (file.relativePath ?? "").split("/").slice(0, -1).join("/");
    const sent = await insist("POST", path, { query: { name: file.name, folder }, file, signal });
    names.set(file, sent.name);
  }
  return names.get(file);
}

/** Takes back a file that has been sent, by its name on the server. */
export async function remove(name) {
  for (const [file, known] of names) if (known === name) names.delete(file);
  await request("DELETE", `/api/uploads/${await uploadId()}/files`, { query: { name } });
}

/** For when a job has taken the files. */
export function forget() {
  id = null;
  names.clear();
}

export function discard() {
  if (id) fetch(`/api/uploads/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});
  forget();
}

// A page that the browser keeps for the Back button still needs its files.
addEventListener("pagehide", ({ persisted }) => persisted || isKept || discard());
