// Requests to the server, and telling the user when one fails.

const alert = document.querySelector("#alert");
const TRIES = 4;
const busy = new WeakSet();

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Resolves to the response, or throws an Error whose message is fit to show. */
export async function request(method, path, { query, json, file, signal } = {}) {
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  const headers = json ? { "content-type": "application/json" } : {};
  let response;
  try {
    response = await fetch(address, { method, headers, signal, body: file ?? JSON.stringify(json) });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw Object.assign(new Error(alert.dataset.unreachable), { mayPass: true });
  }
  if (response.ok) return response;
  // The page itself then asks for the token.
  if (response.status === 401) location.reload();
  const { detail, code } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { code, status: response.status, mayPass: response.status === 503 });
}

export const ask = async (...given) => (await request(...given)).json();

/** As `request`, but it outlasts a busy server or a hiccup of the Wi-Fi. */
export async function persist(...given) {
  for (let tried = 1; ; tried++) {
    try {
      return await request(...given);
    } catch (error) {
      if (!error.mayPass || tried === TRIES) throw error;
      await sleep(1000 * tried);
    }
  }
}

export const insist = async (...given) => (await persist(...given)).json();

/** Does what a button or a form asks for, and reports a failure. A second press meanwhile is ignored. */
export async function attempt(control, work) {
  if (busy.has(control)) return;
  busy.add(control);
  clearReport();
  await work().catch(report);
  busy.delete(control);
}

export function report(error) {
  if (error.name === "AbortError") return;
  alert.hidden = false;
  alert.querySelector("p").textContent = error.message;
  // The message must not cover the button that was pressed.
  document.documentElement.style.scrollPaddingTop = `${alert.offsetHeight + 16}px`;
  document.activeElement?.closest("button, input, select")?.scrollIntoView({ block: "nearest" });
}

export function clearReport() {
  alert.hidden = true;
  document.documentElement.style.scrollPaddingTop = "";
}

alert.querySelector("button").addEventListener("click", clearReport);
