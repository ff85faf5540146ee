// The editor's keyboard. Everything that a mouse does can be done here too.

import { centre, moved, within } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// In pixels of the screen, for a press and for a key that is held.
const BOX_STEPS = [2, 6];
const AIM_STEPS = [10, 16];
const ZOOM_STEP = 1.5;

/** `commands` are those of the page's buttons, by their `data-do`. */
export function listenToKeys(editor, commands) {
  const { stage } = editor;
  const aim = () => editor.aim ?? stage.toSquare(stage.room.map((side) => side / 2));

  function arrow(way, { shiftKey, repeat }) {
    const { selected, sheet } = editor;
    const by = way.map((each) => (each * (selected ? BOX_STEPS : AIM_STEPS)[Number(repeat)]) / stage.scale);
    if (!selected) editor.aim = aim().map((value, axis) => within(value + by[axis] * (shiftKey ? 5 : 1), 0, sheet.size[axis]));
    else {
      const [x1, y1, x2, y2] = selected.box;
      editor.alter({ box: shiftKey ? [x1, y1, x2 + by[0], y2 + by[1]] : moved(selected.box, by, sheet.size) }, repeat);
      editor.aim = centre(editor.selected.box);
    }
    stage.reveal(editor.aim);
  }

  const once = {
    enter: commands.finish,
    s: commands.skip,
    b: commands.back,
    delete: commands.remove,
    backspace: commands.remove,
    x: commands.remove,
    d: commands["remove-proposals"],
    escape: () => editor.select(null),
    " ": ({ shiftKey }) => editor.click(aim(), shiftKey) || editor.addUsual(aim()),
    a: () => editor.addUsual(aim()),
    h: () => peek(true),
    0: commands.fit,
  };
  const repeating = {
    n: () => editor.step(1),
    p: () => editor.step(-1),
    c: () => {
      const names = editor.project.classes;
      if (names.length) editor.choose(names[(names.indexOf(editor.selected?.class ?? editor.name) + 1) % names.length]);
    },
    "+": () => stage.zoom(ZOOM_STEP, stage.toScreen(aim())),
    "=": () => stage.zoom(ZOOM_STEP, stage.toScreen(aim())),
    "-": () => stage.zoom(1 / ZOOM_STEP, stage.toScreen(aim())),
  };

  function peek(isPeeking) {
    editor.isPeeking = isPeeking;
    editor.redraw();
  }

  function actionFor(event) {
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) return { z: event.shiftKey ? commands.redo : commands.undo, y: commands.redo }[key];
    const name = editor.project.classes[Number(key) - 1];
    if (name) return () => editor.choose(name);
    if (event.key in ARROWS) return () => arrow(ARROWS[event.key], event);
    return repeating[key] ?? (once[key] && (event.repeat ? () => {} : once[key]));
  }

  document.addEventListener("keydown", (event) => {
    const isPressingButton = [" ", "Enter"].includes(event.key) && event.target.closest("button, a, summary");
    if (!editor.sheet || event.altKey || isPressingButton || event.target.closest("input, select")) return;
    const action = actionFor(event);
    if (!action) return;
    if (event.key !== "Escape") event.preventDefault(); // Escape also closes the help.
    action(event);
  });
  document.addEventListener("keyup", ({ key }) => key.toLowerCase() === "h" && peek(false));
  addEventListener("blur", () => peek(false));
}
