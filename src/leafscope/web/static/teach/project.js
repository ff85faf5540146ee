// A project's page: adding photos, its settings, and its export.

import { ask, clearReport, report } from "../api.js";
import { kindsOf, onFiles, showPassedOver } from "../files.js";
import { valuesOf } from "../forms.js";
import { followTask, withProgress } from "../progress.js";
import { discard, forget, send, uploadId } from "../upload.js";

const root = document.querySelector("#project");
const project = `/api/teach/projects/${root.dataset.project}`;
const { sending, adding, packing } = root.dataset;
const classFolders = document.querySelector("#class-folders");
const AT_ONCE = 3;
let queue = Promise.resolve();
let waiting = 0;

/** Photos that are dropped while others are on their way wait their turn. */
function inTurn(work, then = () => location.replace(location.pathname)) {
  clearReport();
  waiting++;
  queue = queue.then(work).then(() => --waiting || then(), (error) => {
    waiting--;
    report(error);
  });
}

function follow(label, { id }) {
  document.querySelector("#progress").parentElement.scrollIntoView({ block: "nearest" });
  return withProgress(label, (signal, advance) => followTask(id, signal, advance));
}

async function add(source) {
  await follow(adding, await ask("POST", `${project}/photos`, { json: { ...source, class_folders: classFolders.checked } }));
}

async function upload(files) {
  const upload = await uploadId();
  const left = [...files];
  try {
    await withProgress(sending, async (signal, advance) => {
      const sendMore = async () => {
        while (left.length) {
          advance(files.length - left.length, files.length);
          await send(left.shift(), signal);
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, sendMore));
    });
  } catch (error) {
    left.length = 0;
    discard();
    throw error;
  }
  forget();
  await add({ upload });
}

onFiles(document.querySelector("#files"), (files, others) => {
  showPassedOver(kindsOf(others));
  if (!files.length) return;
  // The page loads again once the files are added.
  if (others.length) sessionStorage.teachPassedOver = kindsOf(others);
  inTurn(() => upload(files));
});

showPassedOver(sessionStorage.teachPassedOver ?? "");
delete sessionStorage.teachPassedOver;

document.querySelector("#sources")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const source = JSON.parse(event.target.elements.source.value);
  inTurn(() => add(source));
});

document.querySelector("#square-side").addEventListener("change", ({ target }) => {
  const json = { square_side: Number(target.value) || null };
  inTurn(async () => follow(adding, await ask("POST", `${project}/squares`, { json })));
});

document.querySelector("#proposer").addEventListener("change", ({ target }) => {
  inTurn(() => ask("PATCH", project, { json: { proposer: target.value || null } }));
});

document.querySelector("#export").addEventListener("submit", (event) => {
  event.preventDefault();
  const pack = async () => {
    const isDone = await follow(packing, await ask("POST", `${project}/export`, { json: valuesOf(event.target) }));
    if (isDone) location.assign(`${project}/export`);
  };
  inTurn(pack, () => {});
});

if (root.dataset.task) inTurn(() => follow(adding, { id: root.dataset.task }));
