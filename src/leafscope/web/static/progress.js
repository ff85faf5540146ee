// The page's progress bar, with its Cancel button.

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
