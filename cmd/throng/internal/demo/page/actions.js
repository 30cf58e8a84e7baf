// The buttons that cause trouble.

import { find, show } from "./page.js";
import { showNotice } from "./trouble.js";

// In seconds.
const outcomeLife = 20;

/** @param {import("./avatar.js").Avatar} avatar */
export function bindActions(avatar) {
  bind("crowd", "whole", () => ({ on: !isPressed("crowd"), ...avatar.at }));
  bind("lag", "charts", () => ({ on: !isPressed("lag") }));
  bind("crash", "whole", () => ({}));
}

/** @param {import("./truth.js").Picture} picture */
export function showActions({ crowded, lagged, events, seconds }) {
  showToggle("crowd", crowded, crowded ? "End the crowd" : "Flash crowd");
  showToggle("lag", lagged, lagged ? "Remove the lag" : "Add lag");
  const recent = events.filter((entry) => entry.kind === "action" && seconds - entry.seconds < outcomeLife);
  show("outcome", recent.at(-1)?.text ?? "");
}

/** @param {string} name @param {string} effect The id of the part of the page that shows it. @param {() => object} details */
function bind(name, effect, details) {
  find(name, HTMLButtonElement).addEventListener("click", async () => {
    find(effect, HTMLElement).scrollIntoView({ block: "nearest" });
    const request = fetch(`actions/${name}`, { method: "POST", body: JSON.stringify(details()) });
    // The peer's status tells of a demo that has gone.
    const answer = await request.catch(() => undefined);
    if (answer && !answer.ok) showNotice(`Not done: ${await answer.text()}`);
  });
}

/** @param {string} name */
function isPressed(name) {
  return find(name, HTMLButtonElement).getAttribute("aria-pressed") === "true";
}

/** @param {string} name @param {boolean} pressed @param {string} label */
function showToggle(name, pressed, label) {
  find(name, HTMLButtonElement).setAttribute("aria-pressed", String(pressed));
  show(`${name}-label`, label);
}
