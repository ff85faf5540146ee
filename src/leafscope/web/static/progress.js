// The page's progress bar, with its Cancel button.
import { ask, insist, sleep } from "./api.js";

const box = document.querySelector("#progress");

/** Shows the bar while `work(signal, advance)` runs. Cancel aborts the signal. */
export async function withProgress(label, work) {
  const controller = new AbortController();
  const bar = box.querySelector("progress");
  const text = box.querySelector("span");
  const advance = (done, total) => {
    text.textContent = `${label} ${Math.min(done + 1, total)} / ${total}`;
    if (total > 1) Object.assign(bar, { max: total, value: done });
  };
  text.textContent = label;
  bar.removeAttribute("value");
  box.querySelector("button").onclick = () => controller.abort();
  box.hidden = false;
  try {
    return await work(controller.signal, advance);
  } finally {
    box.hidden = true;
  }
}

/** Waits for a task of the server's to end, and says whether it ran to its end. The signal cancels it. */
export async function followTask(id, signal, advance) {
  for (;;) {
    const task = await (signal.aborted ? ask("POST", `/api/tasks/${id}/cancel`) : insist("GET", `/api/tasks/${id}`));
    if (task.state === "failed") throw new Error(task.trouble);
    if (task.state !== "running") return task.state === "done" && !signal.aborted;
    if (task.total) advance(task.done, task.total);
    await sleep(300);
  }
}
