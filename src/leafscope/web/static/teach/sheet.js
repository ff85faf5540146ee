// One square's labels: their history, and keeping the server up to date with them.

import { ask, sleep } from "../api.js";
import { isSameObject } from "./geometry.js";

const RETRY_MILLISECONDS = 1500;

/** It sends `saving` at every change of its state, `conflict` after a merge, and `refused`. */
export class Sheet extends EventTarget {
  #past = [];
  #future = [];
  #agreed;
  #isSending = false;
  isSaved = true;
  isHeldUp = false;

  constructor(given) {
    super();
    Object.assign(this, given);
    this.#agreed = this.labels;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** With `joined`, it is undone together with the change before it. */
  change(labels, joined = false) {
    if (!joined) this.#past.push(this.labels);
    this.#future = [];
    this.#set(labels);
  }

  undo() {
    if (!this.canUndo) return;
    this.#future.push(this.labels);
    this.#set(this.#past.pop());
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.labels);
    this.#set(this.#future.pop());
  }

  finish() {
    this.#set(this.labels.map((label) => ({ ...label, proposed: false })), "finished");
  }

  skip() {
    this.#set(this.labels, "skipped");
  }

  #set(labels, state = this.state === "finished" ? "finished" : "begun") {
    Object.assign(this, { labels, state, isSaved: false });
    this.#tell("saving");
    if (!this.#isSending) this.#save();
  }

  async #save() {
    this.#isSending = true;
    try {
      while (!this.isSaved) await this.#send();
    } catch (error) {
      this.isSaved = error.status === 404;
      this.isHeldUp = !this.isSaved;
      this.#tell("refused", error);
    }
    this.#isSending = false;
    this.#tell("saving");
  }

  async #send() {
    const { labels, state, version } = this;
    try {
      const saved = await this.#persist("PUT", { json: { labels, state, version } });
      Object.assign(this, { version: saved.version, project: saved.project });
      this.#agreed = labels;
      this.isSaved = labels === this.labels && state === this.state;
    } catch (error) {
      if (error.status !== 409) throw error;
      this.#merge(await this.#persist("GET"));
      this.#tell("conflict", error);
    }
  }

  /** The very same request again, so that one which did arrive is not taken for another browser's. */
  async #persist(method, options) {
    for (;;) {
      try {
        const answer = await ask(method, `/api/teach/squares/${this.id}`, options);
        this.isHeldUp = false;
        return answer;
      } catch (error) {
        if (error.status < 500) throw error;
        this.isHeldUp = true;
        this.#tell("saving");
        await sleep(RETRY_MILLISECONDS);
      }
    }
  }

  /** All of the other browser's boxes stay, and the boxes drawn here on other objects join them. */
  #merge(theirs) {
    const isOn = (labels, { box }) => labels.some((label) => isSameObject(label.box, box));
    const drawn = this.labels.filter((label) => !isOn(this.#agreed, label) && !isOn(theirs.labels, label));
    Object.assign(this, theirs, { isSaved: true });
    this.#agreed = theirs.labels;
    this.#past = [];
    this.#future = [];
    if (drawn.length) this.change([...theirs.labels, ...drawn]);
  }

  #tell(kind, error) {
    this.dispatchEvent(new CustomEvent(kind, { detail: error }));
  }
}
