// Shows a job's newest frame. Each is asked for only when the last has been drawn.

import { sleep } from "./api.js";

const PATIENCE = 8000;
const PAUSE = 400;

async function drawNext(canvas) {
  const address = new URL(canvas.dataset.live, location);
  if (canvas.dataset.frame) address.searchParams.set("after", canvas.dataset.frame);
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE) });
  if (response.status !== 200) return false;
  const picture = await createImageBitmap(await response.blob());
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  canvas.dataset.frame = response.headers.get("x-frame");
  return true;
}

async function follow(canvas) {
  for (;;) {
    const isDrawn = !document.hidden && (await drawNext(canvas).catch(() => false));
    if (!isDrawn) await sleep(PAUSE);
  }
}

document.querySelectorAll("[data-live]").forEach(follow);
