// The list of what has happened, with the latest first.

import { find, make } from "./page.js";

/** @typedef {import("./truth.js").Entry} Entry */

/** By their entries' times and numbers, since a restarted demo counts from 1 again. @type {Map<string, HTMLElement>} */
const lines = new Map();

/** Old lines are left in place, so that the browser keeps the one that is being read in sight. @param {import("./truth.js").Picture} picture */
export function showEvents({ events }) {
  const entries = new Map(events.map((entry) => [`${entry.seconds} ${entry.number}`, entry]));
  for (const [key, line] of lines) {
    if (entries.has(key)) continue;
    line.remove();
    lines.delete(key);
  }
  for (const [key, entry] of entries) {
    if (lines.has(key)) continue;
    const line = lineOf(entry);
    lines.set(key, line);
    find("events", HTMLOListElement).prepend(line);
  }
}

/** @param {Entry} entry */
function lineOf({ kind, text, seconds }) {
  const minute = Math.floor(seconds / 60);
  const second = String(Math.floor(seconds % 60)).padStart(2, "0");
  return make("li", "", make("i", `dot ${kind}`), make("bdi", "", text), make("small", "", `${minute}:${second}`));
}
